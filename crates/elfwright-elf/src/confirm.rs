//! Hears of write errors that a file system reports late.

use std::io;
use std::os::fd::{AsFd, IntoRawFd};

/// Fails if the file system could not store what was written to `file`.
///
/// NFS and its like accept any write, and report a full disk or quota only when a descriptor is
/// closed, which dropping a [`File`](std::fs::File) does without listening. This closes a duplicate,
/// so `file` stays open. On a local disk it waits for nothing.
#[expect(unsafe_code, reason = "no safe wrapper returns the result of close")]
pub fn confirm_written(file: impl AsFd) -> io::Result<()> {
    let duplicate = file.as_fd().try_clone_to_owned()?.into_raw_fd();
    // SAFETY: nothing else owns the duplicate, and it is not used again.
    match unsafe { libc::close(duplicate) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
