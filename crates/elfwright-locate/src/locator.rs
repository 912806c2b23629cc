//! Where a search looks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::place::{Place, build_id_path};
use crate::root::Root;
use crate::source::{DebugSource, OpenIndex};

pub(crate) const SYSTEM_DIR: &str = "/usr/lib/debug";

/// Where to look for debug files, besides the usual places.
#[derive(Clone, Default)]
pub struct Locator {
    /// Folders laid out like `/usr/lib/debug`. They are tried before it, and are on our own file
    /// system even for another process's files.
    pub debug_dirs: Vec<PathBuf>,
    /// Asked last, in order.
    pub sources: Vec<Arc<dyn DebugSource>>,
}

impl Locator {
    /// The folders that hold debug files: the user's, then the system's under `root`.
    pub(crate) fn folders<'a>(
        &'a self,
        root: &'a Root,
    ) -> impl Iterator<Item = (&'a Root, &'a Path)> {
        self.debug_dirs
            .iter()
            .map(|folder| (&Root::Ours, folder.as_path()))
            .chain([(root, Path::new(SYSTEM_DIR))])
    }

    pub(crate) fn by_build_id<'a>(
        &'a self,
        root: &'a Root,
        id: &'a [u8],
    ) -> impl Iterator<Item = Place<'a>> {
        self.folders(root)
            .filter_map(|(root, folder)| Some(Place::File(root, build_id_path(folder, id)?)))
    }

    pub(crate) fn at_sources<'a>(
        &'a self,
        id: &'a [u8],
        open_index: Option<OpenIndex<'a>>,
    ) -> impl Iterator<Item = Place<'a>> {
        self.sources.iter().map(move |source| Place::Source(&**source, id, open_index))
    }
}
