//! A name that is not meant to outlive the process.

use std::io;
use std::path::Path;

use tempfile::{PathPersistError, TempPath};

use crate::signals::Uninterrupted;

/// Every temporary name starts with this.
pub const TEMP_PREFIX: &str = ".elfwright-";

/// Removed when it is dropped, or when a signal that can be caught ends the process.
#[derive(Debug)]
pub(crate) struct TempName(Option<TempPath>);

impl TempName {
    /// `guard` must date from before the file was created.
    pub(crate) fn new(path: TempPath, guard: &Uninterrupted) -> Self {
        guard.remove_on_signal(&path);
        Self(Some(path))
    }

    pub(crate) fn rename_over(self, path: &Path) -> io::Result<()> {
        self.end_with(|temp| temp.persist(path))
    }

    /// Fails with `AlreadyExists` if `path` is taken.
    pub(crate) fn rename_to_free(self, path: &Path) -> io::Result<()> {
        self.end_with(|temp| temp.persist_noclobber(path))
    }

    fn end_with(
        mut self,
        rename: impl FnOnce(TempPath) -> Result<(), PathPersistError>,
    ) -> io::Result<()> {
        let guard = Uninterrupted::even_after_signal();
        let temp = self.0.take().expect("it has a name until it is consumed");
        guard.forget(&temp);
        rename(temp).map_err(|failed| failed.error)
    }
}

impl Drop for TempName {
    fn drop(&mut self) {
        if let Some(temp) = self.0.take() {
            let guard = Uninterrupted::even_after_signal();
            guard.forget(&temp);
            drop(temp);
        }
    }
}
