//! Writing to a folder. Each file is on disk when this returns, as the publisher may be about to
//! delete its own copy.

use std::fs::{self, Metadata, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use elfwright_elf::{Data, Durability, StagedFile};

use super::Folder;
use crate::error::cannot;
use crate::layout::RecordKey;
use crate::store::Readers;
use crate::{Error, Result};

impl Folder {
    /// Returns whether it is new.
    pub(in crate::store) fn create(&self, key: &str, content: &Data) -> Result<bool> {
        const TRIES: usize = 5;
        let path = self.root.join(key);
        let create = || Ok(stage(&path, content, Readers::All)?.commit_if_new(Durability::Synced)?);
        // `remove` may have taken the folder of a build's sources away in between.
        let lost_its_folder = |created: &Result<bool>| matches!(created, Err(Error::Elf(error)) if error.is_io(ErrorKind::NotFound));
        (1..TRIES)
            .map(|_| create())
            .find(|created| !lost_its_folder(created))
            .unwrap_or_else(create)
    }

    /// This alone does not wait for the disk.
    pub(in crate::store) fn signal(&self, key: &str, content: &Data) -> Result<()> {
        let path = self.root.join(key);
        Durability::Cached.create_folder(path.parent().expect("a key is below the root"))?;
        Ok(StagedFile::holding(&path, content.clone())?.commit(Durability::Cached)?)
    }

    pub(in crate::store) fn delete(&self, key: &str) -> Result<()> {
        let path = self.root.join(key);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            removed => removed.map_err(cannot("remove", &path))?,
        }
        let (Some(record), Some(folder)) = (RecordKey::parse(key), path.parent()) else {
            return Ok(());
        };
        // A power cut must not bring back a record whose blob has been collected since.
        match Durability::Synced.sync_folder(folder) {
            Err(error) if !error.is_io(ErrorKind::NotFound) => return Err(error.into()),
            _ if record.kind == "sources" => _ = fs::remove_dir(folder),
            _ => {}
        }
        Ok(())
    }

    pub(in crate::store) fn put(&self, key: &str, content: &Data, readers: Readers) -> Result<()> {
        Ok(stage(&self.root.join(key), content, readers)?.commit(Durability::Synced)?)
    }

    /// Lets `readers` at a file that was stored for fewer. That fails if it is another user's, who
    /// has then chosen its mode.
    pub(in crate::store) fn admit(&self, key: &str, readers: Readers) -> Result<()> {
        if !self.shuts_out(key, readers) {
            return Ok(());
        }
        let path = self.root.join(key);
        let file = path.metadata().map_err(cannot("stat", &path))?;
        let allowed = as_if_new(&path, readers.mode(file.gid()))?.mode();
        let permissions = Permissions::from_mode(file.mode() | allowed);
        fs::set_permissions(&path, permissions).map_err(cannot("change the mode", &path))
    }

    pub(in crate::store) fn shuts_out(&self, key: &str, readers: Readers) -> bool {
        let file = self.root.join(key).metadata();
        file.is_ok_and(|file| readers.mode(file.gid()) & !file.mode() & 0o044 != 0)
    }
}

/// What a new file at `path` would be like. Nothing else shows what the umask leaves of `mode`, and
/// which group the folder gives it.
fn as_if_new(path: &Path, mode: u32) -> Result<Metadata> {
    StagedFile::create(path, mode)?.file().metadata().map_err(cannot("stat", path))
}

fn stage(path: &Path, content: &Data, readers: Readers) -> Result<StagedFile> {
    Durability::Synced.create_folder(path.parent().expect("a key is below the root"))?;
    let group = match readers {
        Readers::Group(_) => as_if_new(path, 0o600)?.gid(),
        Readers::All | Readers::None => 0,
    };
    let staged = StagedFile::create(path, readers.mode(group))?;
    staged.fill(content)?;
    Ok(staged)
}
