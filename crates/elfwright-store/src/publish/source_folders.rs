//! Which source files may be published. DWARF can name any path, so it is never trusted alone.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use elfwright_elf::Input;

use crate::Result;
use crate::error::cannot;

/// The folders that sources are taken from. With none, no source is published.
#[derive(Clone, Debug, Default)]
pub struct SourceFolders {
    roots: Vec<PathBuf>,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl SourceFolders {
    /// Allows the files under `folder`, but not those that a symlink or `..` leads out to.
    pub fn allow(&mut self, folder: &Path) -> Result<()> {
        let resolve = || folder.read_dir().and_then(|_| folder.canonicalize());
        self.roots.push(resolve().map_err(cannot("open the source folder", folder))?);
        Ok(())
    }

    /// Looks in `now` for what the DWARF says is under `then`. It allows nothing by itself.
    pub fn remap(&mut self, then: PathBuf, now: PathBuf) {
        self.moves.push((then, now));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// The file that the DWARF calls `named`, if it exists and is allowed.
    pub(super) fn open(&self, named: &Path) -> Result<Option<Input>> {
        // This lets `.` stand for every relative path, whether that starts with `./` or not.
        let named = Path::new(".").join(named);
        let moved = |(then, now): &(PathBuf, PathBuf)| {
            Some(now.join(named.strip_prefix(Path::new(".").join(then)).ok()?))
        };
        let path = self.moves.iter().find_map(moved);
        if path.is_some() || named.is_absolute() {
            return self.open_allowed(path.as_ref().unwrap_or(&named));
        }
        // A relative path may start at any of the folders. If several have the file, none is sure.
        let mut found = Vec::new();
        for root in &self.roots {
            found.extend(self.open_allowed(&root.join(&named))?);
        }
        Ok(found.pop().filter(|last| found.iter().all(|other| other.is(last.metadata()))))
    }

    fn open_allowed(&self, path: &Path) -> Result<Option<Input>> {
        let is_allowed = |path: &Path| self.roots.iter().any(|root| path.starts_with(root));
        match path.canonicalize() {
            Ok(real) if is_allowed(&real) && real.is_file() => Ok(Some(Input::open(real)?)),
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied && is_allowed(path) => {
                Err(cannot("open", path)(cause))
            }
            _ => Ok(None),
        }
    }
}
