//! An exclusive lock on the file that a name leads to.
//!
//! The lock is `flock` on the file itself, so that it covers every hard link and needs no cleaning
//! up. Two things stand in the way. The run that holds it ends by replacing the file, which leaves
//! those who waited with a lock on the old one. And NFS grants an exclusive lock only on a
//! descriptor that is open for writing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{FlockOperation, Mode, OFlags, flock};
use rustix::io::{Errno, retry_on_intr};
use tempfile::TempPath;

use crate::signals::Uninterrupted;
use crate::temp_name::{TEMP_PREFIX, TempName};

/// An empty file that is locked in place of its neighbour, which cannot be opened for writing.
#[derive(Debug)]
pub(crate) struct Deputy {
    // Fields are dropped in this order, so the name goes while the lock is still held.
    _name: TempName,
    _locked: File,
}

pub(crate) fn open(path: &Path, access: OFlags) -> rustix::io::Result<File> {
    // Without NONBLOCK, opening a FIFO would wait for a writer.
    let flags = access | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    rustix::fs::open(path, flags, Mode::from_raw_mode(0o666)).map(File::from)
}

pub(crate) fn open_locked(path: &Path) -> io::Result<(File, Option<Deputy>)> {
    loop {
        let locked = lock_current_file(path)
            .and_then(|(file, deputy)| Ok(leads_to(path, &file)?.then_some((file, deputy))));
        match locked {
            Ok(Some(locked)) => return Ok(locked),
            Ok(None) => {}
            // Another NFS client has replaced the file. If a new look fails too, it is worse.
            Err(cause) if cause.kind() == io::ErrorKind::StaleNetworkFileHandle => {
                open(path, OFlags::RDONLY)?;
            }
            Err(cause) => return Err(cause),
        }
    }
}

fn lock_current_file(path: &Path) -> io::Result<(File, Option<Deputy>)> {
    // Reading comes first: while a program is open for writing, nobody can start it.
    let readable = open(path, OFlags::RDONLY)?;
    match lock(&readable, FlockOperation::LockExclusive) {
        Err(Errno::BADF) => {}
        other => return Ok(other.map(|()| (readable, None))?),
    }
    if let Ok(writable) = open(path, OFlags::RDWR) {
        lock(&writable, FlockOperation::LockExclusive)?;
        return Ok((writable, None));
    }
    // A shared lock keeps out the runs that may write to the file, and the deputy keeps out the rest.
    lock(&readable, FlockOperation::LockShared)?;
    let deputy = lock_deputy(path, readable.metadata()?.ino())?;
    Ok((readable, deputy))
}

fn lock_deputy(path: &Path, inode: u64) -> io::Result<Option<Deputy>> {
    let name = fs::canonicalize(path)?.with_file_name(format!("{TEMP_PREFIX}lock-{inode:x}"));
    loop {
        let file = match open(&name, OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW) {
            // One who cannot write to the folder cannot replace the file either.
            Err(Errno::ACCESS | Errno::ROFS) if !name.exists() => return Ok(None),
            other => other?,
        };
        lock(&file, FlockOperation::LockExclusive)?;
        let guard = Uninterrupted::even_after_signal();
        if leads_to(&name, &file)? {
            let _name = TempName::new(TempPath::try_from_path(name)?, &guard);
            return Ok(Some(Deputy { _name, _locked: file }));
        }
    }
}

fn lock(file: &File, operation: FlockOperation) -> rustix::io::Result<()> {
    match retry_on_intr(|| flock(file, operation)) {
        // This mount has no locks. A commit still notices if its input has changed.
        Err(Errno::NOLCK | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(()),
        other => other,
    }
}

fn leads_to(path: &Path, file: &File) -> io::Result<bool> {
    // NFS may answer `stat` from its cache, but asks the server when a file is opened.
    let current = match open(path, OFlags::RDONLY) {
        Err(Errno::NOENT) => return Ok(false),
        other => other?.metadata()?,
    };
    let held = file.metadata()?;
    Ok((current.dev(), current.ino()) == (held.dev(), held.ino()))
}
