//! Writing to a folder. Each file is on disk when this returns, as the publisher may be about to
//! delete its own copy.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use elfwright_elf::{Data, Durability};
use tempfile::NamedTempFile;

use super::Folder;
use crate::Result;
use crate::error::cannot;
use crate::store::write::{COPY_CHUNK, Readers};

impl Folder {
    /// Returns whether it is new.
    pub(in crate::store) fn create(&self, key: &str, content: &Data) -> Result<bool> {
        let path = self.root.join(key);
        let is_new = match stage(&path, content, Readers::All)?.persist_noclobber(&path) {
            Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => false,
            other => other.map(|_| true).map_err(|it| cannot("create", &path)(it.error))?,
        };
        sync_name(&path).map(|()| is_new)
    }

    pub(in crate::store) fn put(&self, key: &str, content: &Data, readers: Readers) -> Result<()> {
        let path = self.root.join(key);
        let staged = stage(&path, content, readers)?;
        staged.persist(&path).map_err(|failed| cannot("create", &path)(failed.error))?;
        sync_name(&path)
    }

    /// Lets `readers` at a file that was stored for fewer. That fails if it is another user's, who
    /// has then chosen its mode.
    pub(in crate::store) fn admit(&self, key: &str, readers: Readers) -> io::Result<()> {
        if !self.shuts_out(key, readers) {
            return Ok(());
        }
        let path = self.root.join(key);
        let file = path.metadata()?;
        // A new file shows what the umask leaves.
        let allowed = with_mode(&path, readers.mode(file.gid()))?.as_file().metadata()?.mode();
        fs::set_permissions(path, Permissions::from_mode(file.mode() | allowed))
    }

    pub(in crate::store) fn shuts_out(&self, key: &str, readers: Readers) -> bool {
        let file = self.root.join(key).metadata();
        file.is_ok_and(|file| readers.mode(file.gid()) & !file.mode() & 0o044 != 0)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().expect("a key is below the root")
}

/// An empty file beside `path`.
fn with_mode(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder_of(path))
}

fn empty_file_beside(path: &Path, readers: Readers) -> io::Result<NamedTempFile> {
    // Only a new file shows which group the folder gives it.
    let group = match readers {
        Readers::Group(_) => with_mode(path, 0o600)?.as_file().metadata()?.gid(),
        Readers::All | Readers::None => 0,
    };
    with_mode(path, readers.mode(group))
}

fn stage(path: &Path, content: &Data, readers: Readers) -> Result<NamedTempFile> {
    Durability::Synced.create_folder(folder_of(path))?;
    let staged = empty_file_beside(path, readers).map_err(cannot("create", path))?;
    let mut buffer = Vec::new();
    for chunk in content.chunks(COPY_CHUNK) {
        staged.as_file().write_all(chunk.read_with(&mut buffer)?).map_err(cannot("write", path))?;
    }
    staged.as_file().sync_all().map_err(cannot("write", path))?;
    Ok(staged)
}

fn sync_name(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    File::open(folder).and_then(|open| open.sync_all()).map_err(cannot("sync", folder))
}
