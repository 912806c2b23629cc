//! Temp files and folders.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use elfwright_elf::signals::Reprieve;
use elfwright_elf::{Data, Durability, Input, StagedFile, TEMP_PREFIX, confirm_written};
use tempfile::{Builder, TempDir};

use crate::Result;
use crate::error::IoContext;

/// Creates a small file, unless there is one by that name.
pub(crate) fn create_file(path: &Path, content: impl Into<Vec<u8>>) -> Result<()> {
    StagedFile::holding(path, content.into())?.commit_if_new(Durability::Cached)?;
    Ok(())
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
        let folder = Builder::new().prefix(TEMP_PREFIX).permissions(permissions).tempdir_in(parent);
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
    confirm_written(&file).cannot("write", folder)?;
    Ok(Input::from_file(file, folder)?.data())
}
