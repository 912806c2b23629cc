//! The link from DWARF to the file that dwz has moved shared parts of it to.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Result, Section, SectionId};

/// A path, a zero byte and the ID.
const GNU_SECTION: &[u8] = b".gnu_debugaltlink";
/// The same, with a version and a flag in front, and a length before the ID.
const DWARF5_SECTION: &[u8] = b".debug_sup";
const DWARF5_HEADER_SIZE: usize = 3;

/// What `.gnu_debugaltlink` or DWARF 5's `.debug_sup` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedLink {
    /// Absolute, or from the folder of the file that has the link. It is empty in DWARF 5's form of
    /// the dwz file itself.
    pub path: PathBuf,
    /// The dwz file's ID.
    pub id: Vec<u8>,
}

impl SharedLink {
    /// Whether `section` holds such a link.
    pub fn is_section(section: &Section) -> bool {
        [GNU_SECTION, DWARF5_SECTION].contains(&&*section.plain_name())
    }

    /// The link of `elf`, unless it has none or that is damaged.
    pub fn read(elf: &Elf) -> Option<Self> {
        let (_, section) = find_section(elf)?;
        let bytes = section.read().ok()?;
        let (path, id_start) = layout(section, &bytes)?;
        let id = bytes.get(id_start..)?.to_owned();
        Some(Self { path: OsStr::from_bytes(&bytes[path]).into(), id })
    }

    /// Puts another path in the link of `elf`, if it has one.
    pub fn set_path(elf: &mut Elf, path: &Path) -> Result<()> {
        let Some((id, section)) = find_section(elf) else { return Ok(()) };
        let mut bytes = section.read()?.into_owned();
        if let Some((old_path, _)) = layout(section, &bytes) {
            bytes.splice(old_path, path.as_os_str().as_bytes().iter().copied());
            elf[id] = Section::new(section.plain_name(), bytes);
        }
        Ok(())
    }
}

fn find_section(elf: &Elf) -> Option<(SectionId, &Section)> {
    elf.sections().find(|(_, section)| SharedLink::is_section(section))
}

/// Where the path is in the section's bytes, and where the ID starts.
fn layout(section: &Section, bytes: &[u8]) -> Option<(Range<usize>, usize)> {
    let is_dwarf5 = *section.plain_name() == *DWARF5_SECTION;
    let (start, length_size) = if is_dwarf5 { (DWARF5_HEADER_SIZE, 1) } else { (0, 0) };
    let end = start + memchr::memchr(0, bytes.get(start..)?)?;
    Some((start..end, end + 1 + length_size))
}
