//! What a split is told, and what it reports.

use std::path::PathBuf;

use elfwright_elf::{Checksum, Strip};
use elfwright_symbolize::Reason;

use super::place::DebugPlace;
use super::policy::SplitPolicy;
use crate::advice::BuildIdAdvice;
use crate::carry::Carried;
use crate::contents::ExtractOptions;
use crate::shrunk_dwarf::Shrinkage;

/// The choices in a split. The default works in place, and puts `FILE.debug` beside each file.
#[derive(Clone, Debug, Default)]
pub struct SplitOptions {
    /// Where the stripped file goes, if not in place. The input must then be one file.
    pub output: Option<PathBuf>,
    /// Where the debug file goes.
    pub debug_place: DebugPlace,
    /// The folder that will be `/` once the files are installed, for those that a
    /// [`DebugPlace::Dir`] files by their path. Without it, they are taken to stay where they are.
    pub root: Option<PathBuf>,
    /// The exceptions to what is split, and to what stays.
    pub policy: SplitPolicy,
    /// What the debug file holds, and how.
    pub debug: ExtractOptions,
    /// With [`ExtractOptions::shrink`], where to put what several debug files have in common. It has
    /// no effect with an `output`.
    pub shared: Option<PathBuf>,
    /// By default [`Strip::All`] for linked files and [`Strip::Debug`] for relocatable ones, which
    /// always keep what linking needs.
    pub strip: Option<Strip>,
    /// Give linked files a `.gnu_debugdata` section with the functions that `.dynsym` lacks.
    pub mini_debuginfo: bool,
    /// Split signed kernel modules too, dropping the signature, and files whose debug link leads
    /// nowhere, dropping the link.
    pub force: bool,
    /// Take it that no file outside the run links to an input or to a debug file that is replaced.
    /// Finding that out opens every file in their folders.
    pub ignore_neighbours: bool,
}

/// One file that was split.
#[derive(Debug)]
pub struct Split {
    /// The size and CRC of the input.
    pub original: Checksum,
    /// The size of the stripped file.
    pub stripped_size: u64,
    /// The debug file.
    pub debug_file: PathBuf,
    /// Its size, or `None` if the file that was there holds everything and was kept.
    pub debug_size: Option<u64>,
    /// If it is filed by its path for want of a build ID, how to get one.
    pub filed_by_path: Option<BuildIdAdvice>,
    /// The side files that went with it.
    pub carried: Carried,
    /// The number of hard links that still have the old bytes, because the run does not name them.
    pub names_left_behind: u64,
    /// Whether a module signature was dropped.
    pub dropped_signature: bool,
    /// Why [`Keep::Lines`](crate::Keep::Lines) could not carry over parts of the DWARF.
    pub losses: Vec<Reason>,
    /// What came of [`ExtractOptions::shrink`], if that was asked for and the debug file is new.
    pub shrinkage: Option<Shrinkage>,
}
