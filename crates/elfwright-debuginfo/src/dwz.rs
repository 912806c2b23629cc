//! Shrinking by the rules of dwz: which files it refuses, and which it may write.

use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Printable};
use elfwright_locate::{SharedLink, has_dwarf};

use crate::entry_count::entries_exceed;
use crate::rewrite::{Reach, Rewrite, RewriteOptions};
use crate::shrink::{Shrunk, shrink_each};
use crate::{Error, Problem, Report, Result, Unshrunk};

/// What dwz's flags say.
#[derive(Clone, Debug, Default)]
pub struct DwzOptions {
    /// `-o`. It is written only if the input is shrunk.
    pub output: Option<PathBuf>,
    /// `-L`: a file with more entries than this is refused.
    pub max_entries: Option<u64>,
}

/// Shrinks the files at `paths` as [`shrink`](crate::shrink()) does, but changes no others. It is an
/// error if one is not ELF, is an object, or refers to a shared file already.
pub fn dwz(paths: &[PathBuf], options: &DwzOptions) -> Vec<Report<Shrunk, Error, Unshrunk>> {
    let (mut admitted, mut reports) = (Vec::new(), Vec::new());
    for path in paths {
        match admit(path, options) {
            Ok(()) => admitted.push(path.clone()),
            Err(error) => reports.push(Report { path: path.clone(), result: Err(error) }),
        }
    }
    if !admitted.is_empty() {
        let output = options.output.as_deref();
        let rewrite_options = RewriteOptions { output, force: false, reach: Reach::EditedFiles };
        reports.extend(shrink_each(Rewrite::of(&admitted, rewrite_options), None, &|_| ()));
    }
    reports
}

fn admit(path: &Path, options: &DwzOptions) -> Result<()> {
    let elf = Elf::open(path)?;
    if elf.is_relocatable() && elf.section_by_name(".gnu.linkonce.this_module").is_none() {
        return Err(Problem::StillToBeLinked.at(path));
    }
    // Stripping leaves the link behind.
    if let Some((_, link)) = elf.sections().find(|(_, section)| SharedLink::is_section(section))
        && has_dwarf(&elf)
    {
        return Err(Problem::AlreadyShared(Printable(&link.name).to_string()).at(path));
    }
    let exceeds = entries_exceed(&elf);
    match options.max_entries {
        Some(limit) if exceeds(limit) => Err(Problem::TooManyEntries(limit).at(path)),
        _ => Ok(()),
    }
}
