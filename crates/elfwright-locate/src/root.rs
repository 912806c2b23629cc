//! The file system as a program sees it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use elfwright_elf::{Context, Error, Input};
use rustix::fs::{Mode, OFlags, ResolveFlags};

/// Where absolute paths start.
#[derive(Clone, Debug)]
pub enum Root {
    /// This process's.
    Ours,
    /// Another process's, as a descriptor of its root folder. That outlives the process.
    Theirs(Arc<OwnedFd>),
}

impl Root {
    /// Opens a regular file. In another's root, neither `..` nor a symlink leads out.
    pub fn open(&self, path: &Path) -> elfwright_elf::Result<Input> {
        let Self::Theirs(root) = self else { return Input::open(path) };
        let open = || {
            // Opening a device can have effects, so first see what is there.
            let handle = File::from(open_in(root, path, OFlags::PATH)?);
            if !handle.metadata()?.is_file() {
                return Ok(handle);
            }
            File::open(descriptor_path(&handle))
        };
        Input::from_file(
            open().map_err(|cause: io::Error| Error::io("open", cause)).in_file(path)?,
            path,
        )
    }

    /// `path` with its symlinks followed, as links in debug files are relative to the real folder.
    pub(crate) fn real_path(&self, path: &Path) -> PathBuf {
        let resolve = || match self {
            Self::Ours => path.canonicalize().ok(),
            Self::Theirs(root) => {
                let outside = |file: &OwnedFd| descriptor_path(file).read_link().ok();
                let real = outside(&open_in(root, path, OFlags::PATH).ok()?)?;
                Some(Path::new("/").join(real.strip_prefix(outside(root)?).ok()?))
            }
        };
        resolve().unwrap_or_else(|| path.to_owned())
    }
}

/// Neither `..` nor a symlink leads out of `root`.
fn open_in(root: &OwnedFd, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
    Ok(rustix::fs::openat2(root, path, flags | OFlags::CLOEXEC, Mode::empty(), resolve)?)
}

fn descriptor_path(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
