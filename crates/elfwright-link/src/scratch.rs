//! Temp files and folders.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use elfwright_elf::{Data, Input};
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::Result;
use crate::error::IoContext;
use crate::signals::Reprieve;

const PREFIX: &str = ".elfwright-";

/// With the permissions of any new file.
pub(crate) fn temp_file(folder: &Path) -> Result<NamedTempFile> {
    let permissions = PermissionsExt::from_mode(0o666);
    Builder::new()
        .prefix(PREFIX)
        .permissions(permissions)
        .tempfile_in(folder)
        .cannot("write", folder)
}

/// Removed when it is dropped, which a caught signal waits for.
#[derive(Debug)]
pub(crate) struct TempFolder {
    // Fields are dropped in this order.
    folder: TempDir,
    _reprieve: Reprieve,
}

impl TempFolder {
    pub(crate) fn new(parent: &Path, mode: u32) -> Result<Self> {
        let _reprieve = Reprieve::new()?;
        let permissions = PermissionsExt::from_mode(mode);
        let folder = Builder::new().prefix(PREFIX).permissions(permissions).tempdir_in(parent);
        Ok(Self { folder: folder.cannot("write", parent)?, _reprieve })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// What `fill` writes, which is too much for memory, in a file in `folder` that has no name.
pub(crate) fn spool(folder: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<Data> {
    let mut file = tempfile::tempfile_in(folder).cannot("write", folder)?;
    fill(&mut file)?;
    Ok(Input::from_file(file, folder)?.data())
}
