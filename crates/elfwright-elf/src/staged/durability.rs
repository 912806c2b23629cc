//! Whether a commit waits for the disk.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::Result;
use crate::error::IoContext;

/// What a commit must survive. Under either, a kill or an error leaves no partial file, and a power
/// cut leaves a file that was being replaced either as it was or as it was meant to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// A power cut may lose a new file, or bring back the one that it replaced. That is enough
    /// while the output can be made again.
    Cached,
    /// No output reaches the disk under its name without its bytes, or without the outputs before it.
    Synced,
}

impl Durability {
    /// Syncing is worth its cost only when the output will be the one copy of the data.
    pub fn when_replacing_input(replacing: bool) -> Self {
        if replacing { Self::Synced } else { Self::Cached }
    }

    /// Creates `folder` and any missing parents.
    pub fn create_folder(self, folder: &Path) -> Result<()> {
        if folder.is_dir() {
            return Ok(());
        }
        let parent = folder_of(folder);
        if parent != folder {
            self.create_folder(parent)?;
        }
        match fs::create_dir(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists && folder.is_dir() => {}
            other => other.cannot("create the folder", folder)?,
        }
        self.sync_folder(parent)
    }

    /// Makes the names in `folder` as safe as this asks for.
    pub fn sync_folder(self, folder: &Path) -> Result<()> {
        match self {
            Self::Cached => Ok(()),
            Self::Synced => {
                File::open(folder).and_then(|open| open.sync_all()).cannot("sync", folder)
            }
        }
    }
}

/// The folder that `path` is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
