//! Shrinking the DWARF of files, in place or to a named output.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use elfwright_elf::Elf;
use elfwright_shrink::Savings;

use crate::batch::Job;
use crate::build::Build;
use crate::contents::Compress;
use crate::rewrite::{Converted, Edit, Reach, Rewrite, RewriteOptions};
use crate::sharing::{Sharing, Wanted, in_pass, is_in_one_folder};
use crate::shrunk_dwarf::{Share, Shrinkage, Unshrunk, shrink_dwarf};
use crate::{Error, Outcome, Problem, Progress, Report, Result, Skip};

/// The choices in shrinking. The default works in place.
#[derive(Clone, Debug, Default)]
pub struct ShrinkOptions {
    /// Where the result goes, if not in place. The input must then be one file.
    pub output: Option<PathBuf>,
    /// How to store the DWARF. With `None`, each section keeps its format.
    pub compress: Option<Compress>,
    /// Change signed files too, dropping the signature.
    pub force: bool,
    /// Where to put what several files have in common. It has no effect with an `output`.
    pub shared: Option<PathBuf>,
    /// The build ID tree that is to have an entry for that file.
    pub debug_dir: Option<PathBuf>,
}

/// One file that was shrunk.
#[derive(Debug)]
pub struct Shrunk {
    /// What became of the file.
    pub file: Converted,
    /// What became of its DWARF. `None` if the file stays, and only a stale link to it was mended.
    pub dwarf: Option<Savings>,
}

/// Shrinks the files that `paths` name or hold, in parallel, and reports on each in path order.
///
/// Each file keeps its CRC-32, so every debug link to it stays right. Its `.dwo` and `.dwp` files are
/// folded in, and stay where they are. DWARF that is [faulty](Unshrunk::Faulty) is an error. If the
/// shared file cannot be written, that is the only report, and no file has changed.
pub fn shrink(
    paths: &[PathBuf],
    options: &ShrinkOptions,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Shrunk, Error, Unshrunk>> {
    let output = options.output.as_deref();
    let rewrite_options = RewriteOptions { output, force: options.force, reach: Reach::Full };
    let files = Rewrite::of(paths, rewrite_options);
    let finish = |elf: &mut Elf, original: &Elf, size_before| {
        if let Some(compress) = options.compress {
            compress.apply(elf, |section| section.is_dwarf());
        }
        let may_grow = options.compress.is_some_and(|compress| compress.recodes(original));
        Ok(if may_grow { Edit::Made } else { Edit::IfNoLargerThan(size_before) })
    };
    let Some(path) = options.shared.as_deref().filter(|_| output.is_none()) else {
        return shrink_each(files, &finish, None, progress);
    };
    let wanted = Wanted::at(path, options.debug_dir.as_deref(), options.compress);
    let dwarf_of =
        |job: &Job| to_be_shrunk(job, options.force).filter(|_| is_in_one_folder(job.found));
    match wanted.make(&files.listing.files, &files.ties, &dwarf_of, &|it| progress(in_pass(0, it)))
    {
        Ok(sharing) => shrink_each(files, &finish, sharing.ok(), &|it| progress(in_pass(1, it))),
        Err(error) => vec![Report { path: path.to_owned(), result: Err(error) }],
    }
}

/// The input of `job`, unless it is of a kind that stays as it is.
pub(crate) fn to_be_shrunk(job: &Job, force: bool) -> Option<Elf> {
    match job.read() {
        Ok(Outcome::Done(elf)) if force || !elf.is_signed() => Some(elf),
        _ => None,
    }
}

/// The last edit to a shrunk model. It is also given the original, and the size of that together
/// with the split files that were folded in.
pub(crate) type Finish<'a> = &'a (dyn Fn(&mut Elf, &Elf, u64) -> Result<Edit> + Sync);

pub(crate) fn shrink_each(
    files: Rewrite,
    finish: Finish,
    sharing: Option<Sharing>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Shrunk, Error, Unshrunk>> {
    let shrinkages = Mutex::new(HashMap::new());
    let edit = |elf: &mut Elf, build: &Build| {
        let share = sharing.as_ref().and_then(|sharing| sharing.share(elf.path(), elf.path()));
        let (edit, shrinkage) = edit(elf, build, share, finish)?;
        let shared = sharing.as_ref().and_then(|sharing| sharing.file_for(elf));
        let mut shrinkages = shrinkages.lock().expect("nothing panics while it is held");
        shrinkages.insert(elf.path().to_owned(), (shrinkage, shared));
        Ok(edit)
    };
    let reports = files.run(&edit, progress);

    let mut shrinkages = shrinkages.into_inner().expect("nothing panics while it is held");
    let complete = |Report { path, mut result }: Report<Converted>| {
        let (shrinkage, shared) = shrinkages.remove(&path).unzip();
        if let Ok(Outcome::Done(file)) = &mut result {
            file.carried.shared = shared.flatten();
        }
        Report { path, result: result.map(|outcome| with_shrinkage(outcome, shrinkage)) }
    };
    reports.into_iter().map(complete).collect()
}

fn edit(
    elf: &mut Elf,
    build: &Build,
    share: Option<Share>,
    finish: Finish,
) -> Result<(Edit, Shrinkage)> {
    let (savings, folded_in) = match shrink_dwarf(elf, build, share) {
        Ok(done) => done,
        Err(Unshrunk::Faulty(why)) => return Err(Problem::CannotShrink(why).at(elf.path())),
        Err(Unshrunk::Skipped(why)) => {
            return Ok((Edit::Declined(why), Err(Unshrunk::Skipped(why))));
        }
        Err(why) => return Ok((Edit::Declined(Skip::NotUnderstood), Err(why))),
    };
    let original = build.program();
    Ok((finish(elf, original, original.original().len() + folded_in)?, Ok(savings)))
}

fn with_shrinkage(
    outcome: Outcome<Converted>,
    shrinkage: Option<Shrinkage>,
) -> Outcome<Shrunk, Unshrunk> {
    match (outcome, shrinkage) {
        (Outcome::Done(file), shrinkage) => {
            Outcome::Done(Shrunk { file, dwarf: shrinkage.and_then(Result::ok) })
        }
        (Outcome::Skipped(Skip::NotUnderstood), Some(Err(why))) => Outcome::Skipped(why),
        (Outcome::Skipped(why), _) => Outcome::Skipped(Unshrunk::Skipped(why)),
    }
}
