//! `/proc/PID/maps`.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub(super) struct Mapping {
    pub(super) addresses: Range<u64>,
    pub(super) offset: u64,
    pub(super) is_executable: bool,
    /// The device and the inode number; the latter is zero where there is no file.
    pub(super) inode: (String, u64),
    /// A path as we would spell it, or a label such as `[heap]`.
    pub(super) name: PathBuf,
    pub(super) is_deleted: bool,
}

pub(super) fn parse(text: &[u8]) -> Vec<Mapping> {
    text.split(|&byte| byte == b'\n').filter_map(parse_line).collect()
}

fn parse_line(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut word = || str::from_utf8(fields.next()?).ok();
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (start, end) = word()?.split_once('-')?;
    let (permissions, offset, device, inode) =
        (word()?, hex(word()?)?, word()?, word()?.parse().ok()?);
    let name = fields.next().unwrap_or_default().trim_ascii_start();
    let kept = name.strip_suffix(b" (deleted)");
    Some(Mapping {
        addresses: hex(start)?..hex(end)?,
        offset,
        is_executable: permissions.contains('x'),
        inode: (device.to_owned(), inode),
        name: OsStr::from_bytes(kept.unwrap_or(name)).into(),
        is_deleted: kept.is_some(),
    })
}
