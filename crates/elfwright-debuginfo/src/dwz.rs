//! Shrinking by the rules of dwz: which files it refuses, and which it may write.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use elfwright_elf::{ByteOrder, Elf, Printable};
use elfwright_locate::{Inode, SharedLink, has_dwarf};
use elfwright_shrink::LinkStyle;

use crate::batch::Job;
use crate::contents::is_shrunk_mark;
use crate::entry_count::entries_exceed;
use crate::rewrite::{Edit, Reach, Rewrite, RewriteOptions};
use crate::sharing::{IfTaken, NotShared, Sharing, Wanted, is_in_one_folder};
use crate::shrink::{Shrunk, shrink_each, to_be_shrunk};
use crate::{Error, Problem, Report, Result, Unshrunk};

/// What dwz's flags say.
#[derive(Clone, Debug, Default)]
pub struct DwzOptions {
    /// `-o`. It is a copy if the input would not get smaller, since dwz may gain a few bytes where
    /// we do not. For any other input that is not shrunk, it is not written.
    pub output: Option<PathBuf>,
    /// `-L`: a file with more entries than this is refused.
    pub max_entries: Option<u64>,
    /// `-m`.
    pub multifile: Option<Multifile>,
}

/// The shared file, and which files may have a part in it.
#[derive(Clone, Debug)]
pub struct Multifile {
    /// Where it goes.
    pub path: PathBuf,
    /// What the links to it say. `None` is `-r`: its path from each file's folder.
    pub link_path: Option<PathBuf>,
    /// `-5`, or GNU's.
    pub style: LinkStyle,
    /// `-l`: a file with more entries than this is shrunk by itself.
    pub max_entries: Option<u64>,
    /// `-p`: so is one whose pointers do not have this many bytes.
    pub pointer_size: Option<u64>,
    /// `-e`: and one of another byte order.
    pub byte_order: Option<ByteOrder>,
}

/// What came of [`dwz`].
#[derive(Debug)]
pub struct DwzRun {
    /// One for each file.
    pub reports: Vec<Report<Shrunk, Error, Unshrunk>>,
    /// Why there is no new shared file, if one was asked for.
    pub not_shared: Option<NotShared>,
}

/// Shrinks the files at `paths` as [`shrink`](crate::shrink()) does, but changes no others. A file is
/// refused if it is not ELF, is an object, or refers to a shared file already.
///
/// Fails if the shared file cannot be written. No file has changed then.
pub fn dwz(paths: &[PathBuf], options: &DwzOptions) -> Result<DwzRun> {
    let (mut admitted, mut may_share, mut reports) = (Vec::new(), HashSet::new(), Vec::new());
    for path in paths {
        match admit(path, options) {
            Ok(admission) => {
                admitted.push(path.clone());
                may_share.extend(Inode::at(path).filter(|_| admission == Admission::MayShare));
            }
            Err(error) => reports.push(Report { path: path.clone(), result: Err(error) }),
        }
    }
    let output = options.output.as_deref().filter(|_| !admitted.is_empty());
    let files =
        Rewrite::of(&admitted, RewriteOptions { output, force: false, reach: Reach::EditedFiles });
    let sharing = options.multifile.as_ref().map(|it| it.make(&files, &may_share)).transpose()?;
    let not_shared = sharing.as_ref().and_then(|sharing| sharing.as_ref().err().copied());
    reports.extend(shrink_each(files, &finish, sharing.and_then(Result::ok), &|_| ()));
    Ok(DwzRun { reports, not_shared })
}

/// dwz runs before a package is stripped, and GNU's strip would leave our mark in the program. It
/// asks only that the DWARF gets smaller, which for compressed sections says too little.
fn finish(elf: &mut Elf, original: &Elf, size_before: u64) -> Result<Edit> {
    elf.remove_sections(|_, section| is_shrunk_mark(section))?;
    let is_compressed = original.sections().any(|(_, section)| section.content.format().is_some());
    Ok(if is_compressed { Edit::IfNoLargerThan(size_before) } else { Edit::Made })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Admission {
    MayShare,
    Alone,
}

fn admit(path: &Path, options: &DwzOptions) -> Result<Admission> {
    let elf = Elf::open(path)?;
    if elf.is_relocatable() && !elf.is_kernel_module() {
        return Err(Problem::StillToBeLinked.at(path));
    }
    // Stripping leaves the link behind.
    if let Some((_, link)) = elf.sections().find(|(_, section)| SharedLink::is_section(section))
        && has_dwarf(&elf)
    {
        return Err(Problem::AlreadyShared(Printable(&link.name).to_string()).at(path));
    }
    let exceeds = entries_exceed(&elf);
    if let Some(limit) = options.max_entries.filter(|&limit| exceeds(limit)) {
        return Err(Problem::TooManyEntries(limit).at(path));
    }
    let encoding = elf.header().encoding;
    let may_share = options.multifile.as_ref().is_some_and(|multifile| {
        multifile.pointer_size.is_none_or(|size| size == encoding.word_size())
            && multifile.byte_order.is_none_or(|order| order == encoding.byte_order)
            && !multifile.max_entries.is_some_and(&exceeds)
    });
    Ok(if may_share { Admission::MayShare } else { Admission::Alone })
}

impl Multifile {
    fn make(
        &self,
        files: &Rewrite,
        may_share: &HashSet<Inode>,
    ) -> Result<Result<Sharing, NotShared>> {
        if may_share.len() < 2 {
            return Ok(Err(NotShared::TooFewFiles));
        }
        let wanted = Wanted {
            path: &self.path,
            link_path: self.link_path.as_deref(),
            style: self.style,
            tree: None,
            compression: None,
            if_taken: IfTaken::DoNotShare,
        };
        let dwarf_of = |job: &Job| {
            let takes_part = may_share.contains(&Inode::of(job.input.metadata()))
                && (self.link_path.is_some() || is_in_one_folder(job.found));
            to_be_shrunk(job, false).filter(|_| takes_part)
        };
        wanted.make(&files.listing.files, &files.ties, &dwarf_of, &|_| ())
    }
}
