//! Listing a folder.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::Folder;
use crate::StoreFault;
use crate::store::Listed;

impl Folder {
    /// The files under `prefix` whose keys sort after `after`, in order.
    pub(in crate::store) fn list<'a>(
        &'a self,
        prefix: &'a str,
        after: &'a str,
    ) -> impl Iterator<Item = Result<Listed, StoreFault>> + 'a {
        let is_wanted = move |entry: &DirEntry| {
            let key = self.key_of(entry.path());
            key.as_str() > after || (entry.file_type().is_dir() && after.starts_with(&key))
        };
        self.look_afresh_for(prefix);
        // A part of the store may be a link to another disk, and its records count like any.
        let walk = WalkDir::new(self.root.join(prefix)).follow_links(true).sort_by_file_name();
        walk.into_iter().filter_entry(is_wanted).filter_map(move |entry| {
            let listed = entry.and_then(|entry| self.describe(&entry));
            listed.or_else(|error| self.pass_over_if_gone(error, prefix)).transpose()
        })
    }

    fn describe(&self, entry: &DirEntry) -> walkdir::Result<Option<Listed>> {
        if entry.file_type().is_dir() {
            return Ok(None);
        }
        let file = entry.metadata()?;
        Ok(Some(Listed {
            key: self.key_of(entry.path()),
            size: file.len(),
            modified: file.modified().unwrap_or(std::time::UNIX_EPOCH),
            version: Some(format!("{}.{}.{}", file.ino(), file.ctime(), file.ctime_nsec())),
        }))
    }

    /// A link that leads nowhere is a disk that is missing, not a file that was removed.
    fn pass_over_if_gone(
        &self,
        error: walkdir::Error,
        prefix: &str,
    ) -> Result<Option<Listed>, StoreFault> {
        let key = error.path().map_or_else(|| prefix.to_owned(), |path| self.key_of(path));
        let is_link = error.path().is_some_and(Path::is_symlink);
        match error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop")) {
            cause if cause.kind() == ErrorKind::NotFound && !is_link => Ok(None),
            cause => Err(StoreFault::File { key, cause }),
        }
    }

    fn key_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }
}
