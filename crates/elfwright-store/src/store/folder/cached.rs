//! Reads that the kernel answers from its caches or not at all. Each gives `None` in place of
//! waiting, and also where the kernel is too old to be asked in this way.

use std::fs::File;
use std::io::{self, IoSliceMut};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2, statfs};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

/// The cache holds whole pages, so a read that gives less has met the end of the file.
const PAGE: usize = 4096;

/// A network or FUSE file system may ask its server on opening a file whose name is cached.
pub(super) fn is_offered(folder: &Path) -> bool {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const TMPFS: u32 = 0x0102_1994;
    statfs(folder).is_ok_and(|it| matches!(it.f_type as u32, EXT4 | XFS | BTRFS | TMPFS))
}

pub(super) fn open(path: &Path) -> Option<io::Result<File>> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED) {
        Ok(file) => Some(Ok(file.into())),
        Err(Errno::NOENT) => Some(Err(Errno::NOENT.into())),
        Err(_) => None,
    }
}

/// All of a small file.
pub(super) fn read(path: &Path) -> Option<io::Result<Vec<u8>>> {
    let whole = |file: File| {
        let mut page = [0; PAGE];
        let len = fill(&file, 0, &mut page).filter(|len| (1..PAGE).contains(len))?;
        Some(page[..len].to_vec())
    };
    open(path)?.map(whole).transpose()
}

pub(super) fn read_at(file: &File, offset: u64, len: usize) -> Option<Vec<u8>> {
    let mut chunk = vec![0; len];
    (fill(file, offset, &mut chunk)? == len).then_some(chunk)
}

fn fill(file: &File, offset: u64, buffer: &mut [u8]) -> Option<usize> {
    preadv2(file, &mut [IoSliceMut::new(buffer)], offset, ReadWriteFlags::NOWAIT).ok()
}
