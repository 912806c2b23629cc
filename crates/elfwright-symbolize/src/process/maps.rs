//! `/proc/PID/maps`.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::address::{FileOffset, RuntimeAddress};

/// One line.
pub(super) struct Mapping {
    pub(super) addresses: Range<RuntimeAddress>,
    pub(super) offset: FileOffset,
    pub(super) is_executable: bool,
    pub(super) backing: Backing,
    pub(super) is_deleted: bool,
}

/// What a mapping shows. The mappings of one file have this in common.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Backing {
    device: String,
    /// `None` where there is no file.
    pub(super) inode: Option<u64>,
    /// A path as we would spell it, a label such as `[heap]`, or nothing.
    pub(super) name: PathBuf,
}

impl Mapping {
    pub(super) fn size(&self) -> u64 {
        self.addresses.end.0 - self.addresses.start.0
    }

    /// Whether it has code that may be an ELF file's.
    pub(super) fn is_module_code(&self) -> bool {
        let is_vdso = self.backing.name == Path::new("[vdso]");
        self.is_executable && (self.backing.inode.is_some() || is_vdso)
    }
}

pub(super) fn parse(text: &[u8]) -> Vec<Mapping> {
    text.split(|&byte| byte == b'\n').filter_map(parse_line).collect()
}

/// `START-END PERMISSIONS OFFSET DEVICE INODE NAME`. The name may have spaces, and any bytes.
fn parse_line(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut word = || str::from_utf8(fields.next()?).ok();
    let (range, permissions, offset, device, inode) = (word()?, word()?, word()?, word()?, word()?);
    let name = fields.next().unwrap_or_default().trim_ascii_start();

    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (start, end) = range.split_once('-')?;
    let name_if_deleted = name.strip_suffix(b" (deleted)");
    Some(Mapping {
        addresses: RuntimeAddress(hex(start)?)..RuntimeAddress(hex(end)?),
        offset: FileOffset(hex(offset)?),
        is_executable: permissions.contains('x'),
        backing: Backing {
            device: device.to_owned(),
            inode: Some(inode.parse().ok()?).filter(|&inode| inode != 0),
            name: OsStr::from_bytes(name_if_deleted.unwrap_or(name)).into(),
        },
        is_deleted: name_if_deleted.is_some(),
    })
}
