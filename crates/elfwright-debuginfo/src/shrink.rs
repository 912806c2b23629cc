//! Shrinking the DWARF of files, in place or to a named output.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use elfwright_elf::Elf;
use elfwright_shrink::Savings;

use crate::build::Build;
use crate::contents::Compress;
use crate::rewrite::{Converted, Edit, Reach, Rewrite, RewriteOptions};
use crate::shrunk_dwarf::{Shrinkage, Unshrunk, shrink_dwarf};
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
/// folded in, and stay where they are. DWARF that is [faulty](Unshrunk::Faulty) is an error.
pub fn shrink(
    paths: &[PathBuf],
    options: &ShrinkOptions,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Shrunk, Error, Unshrunk>> {
    let output = options.output.as_deref();
    let rewrite_options = RewriteOptions { output, force: options.force, reach: Reach::Full };
    shrink_each(Rewrite::of(paths, rewrite_options), options.compress, progress)
}

pub(crate) fn shrink_each(
    files: Rewrite,
    compress: Option<Compress>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Shrunk, Error, Unshrunk>> {
    let shrinkages = Mutex::new(HashMap::new());
    let edit = |elf: &mut Elf, build: &Build| {
        let (edit, shrinkage) = edit(elf, build, compress)?;
        let mut shrinkages = shrinkages.lock().expect("nothing panics while it is held");
        shrinkages.insert(elf.path().to_owned(), shrinkage);
        Ok(edit)
    };
    let reports = files.run(&edit, progress);

    let mut shrinkages = shrinkages.into_inner().expect("nothing panics while it is held");
    let complete = |Report { path, result }| {
        let shrinkage = shrinkages.remove(&path);
        Report { path, result: result.map(|outcome| with_shrinkage(outcome, shrinkage)) }
    };
    reports.into_iter().map(complete).collect()
}

fn edit(elf: &mut Elf, build: &Build, compress: Option<Compress>) -> Result<(Edit, Shrinkage)> {
    let may_grow = compress.is_some_and(|compress| compress.recodes(elf));
    let (savings, folded_in) = match shrink_dwarf(elf, build) {
        Ok(done) => done,
        Err(Unshrunk::Faulty(why)) => return Err(Problem::CannotShrink(why).at(elf.path())),
        Err(Unshrunk::Skipped(why)) => {
            return Ok((Edit::Declined(why), Err(Unshrunk::Skipped(why))));
        }
        Err(why) => return Ok((Edit::Declined(Skip::NotUnderstood), Err(why))),
    };
    if let Some(compress) = compress {
        compress.apply(elf, |section| section.is_dwarf());
    }
    let edit =
        if may_grow { Edit::Made } else { Edit::IfNoLargerThan(elf.original().len() + folded_in) };
    Ok((edit, Ok(savings)))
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
