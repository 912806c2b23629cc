//! How this crate asks its caller for the other files that DWARF refers to.

use elfwright_elf::Elf;
use gimli::DwoId;

use crate::error::Error;

/// Supplies the dwz, `.dwp` and `.dwo` files of one build.
pub trait SideFiles: Send + Sync {
    /// The file that dwz has moved shared entries and strings to, if it is at hand.
    fn supplementary(&self) -> Option<&Elf>;

    /// Why that is not at hand. It is asked only when the DWARF needs the file.
    fn why_no_supplementary(&self) -> String;

    /// Calls `offer` with each file that may hold the rest of `skeleton`, until one is accepted.
    /// If none is, it returns why.
    fn find_split_unit(
        &self,
        skeleton: &Skeleton,
        offer: &mut dyn FnMut(SplitFile) -> Result<(), Rejection>,
    ) -> Result<(), String>;
}

/// What a unit that was compiled with `-gsplit-dwarf` says about the rest of itself. The paths come
/// from the file, so they deserve no more trust than it does.
#[derive(Clone, Copy, Debug)]
pub struct Skeleton<'a> {
    /// The ID that both halves have.
    pub id: DwoId,
    /// The folder that it was compiled in, or nothing.
    pub build_folder: &'a [u8],
    /// The path of its `.dwo` file, which may be relative to that folder, or nothing.
    pub dwo_name: &'a [u8],
}

/// A file with split units.
#[derive(Clone, Debug)]
pub enum SplitFile {
    /// A `.dwp` file, which has many. It is read once, so one number must always mean one file.
    Package {
        /// Tells it from the caller's other packages.
        number: usize,
        /// The file.
        elf: std::sync::Arc<Elf>,
    },
    /// A `.dwo` file.
    Dwo(std::sync::Arc<Elf>),
}

/// Why a file that was offered is not the one.
#[derive(Clone, Debug)]
pub enum Rejection {
    /// It has no unit with the skeleton's ID.
    OtherBuild,
    /// It cannot be read.
    Unusable(Error),
}

/// For DWARF that is to be read by itself. What is in other files is reported as missing.
#[derive(Clone, Copy, Debug)]
pub struct NoSideFiles;

impl SideFiles for NoSideFiles {
    fn supplementary(&self) -> Option<&Elf> {
        None
    }

    fn why_no_supplementary(&self) -> String {
        "no dwz file was given".into()
    }

    fn find_split_unit(
        &self,
        _: &Skeleton,
        _: &mut dyn FnMut(SplitFile) -> Result<(), Rejection>,
    ) -> Result<(), String> {
        Err("no .dwo or .dwp file was given".into())
    }
}

/// Whether `elf` may have skeleton units. Each needs `.debug_addr`, so a file without that section
/// is spared a scan of its units and a search for its packages.
pub fn may_have_skeletons(elf: &Elf) -> bool {
    elf.sections().any(|(_, section)| *section.plain_name() == *b".debug_addr")
}
