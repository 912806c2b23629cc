//! Changing how debug sections are compressed.

use std::path::PathBuf;

use elfwright_elf::{Compression, Elf};

use crate::rewrite::{Converted, Edit, Reach, Rewrite, RewriteOptions};
use crate::{Progress, Report, record};

/// The choices in a conversion.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    /// The format, or `None` to inflate.
    pub to: Option<Compression>,
    /// Where the result goes, if not in place. The input must then be one file.
    pub output: Option<PathBuf>,
    /// Change signed kernel modules too, dropping the signature.
    pub force: bool,
}

/// Converts the files that `paths` name or hold, in parallel, and reports on each in path order.
///
/// Each file keeps its CRC-32, so every debug link to it stays right.
pub fn convert(
    paths: &[PathBuf],
    options: &ConvertOptions,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Converted>> {
    let rewrite_options = RewriteOptions {
        output: options.output.as_deref(),
        force: options.force,
        reach: Reach::Full,
    };
    let edit = |elf: &mut Elf, _: &_| {
        elf.convert_debug_sections(options.to);
        // It is not DWARF, so once it has been inflated the line above would leave it so.
        elf.convert_sections(options.to, |section| section.name == record::SECTION);
        Ok(Edit::Made)
    };
    Rewrite::of(paths, rewrite_options).run(&edit, progress)
}
