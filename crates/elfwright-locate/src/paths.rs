//! Questions about paths that tie the parts of a build together.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use elfwright_elf::folder_of;

/// The folder beside a program in which gdb also looks for its debug file.
pub const DEBUG_FOLDER: &str = ".debug";

/// Whether `folder` is a [`DEBUG_FOLDER`], even if it is spelled `.`.
pub fn is_debug_folder(folder: &Path) -> bool {
    match folder.file_name() {
        Some(name) => name == DEBUG_FOLDER,
        None => real_path(folder).ends_with(DEBUG_FOLDER),
    }
}

/// What tells files apart, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inode {
    device: u64,
    number: u64,
}

impl Inode {
    /// That of the file which `metadata` describes.
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    /// That of the file which `path` leads to, if there is one.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

/// `path` from the root, with no symlink and no `..` in it. Its last parts need not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    match path.components().next_back() {
        Some(Component::Normal(name)) => real_path(folder_of(path)).join(name),
        Some(Component::ParentDir) => folder_of(&real_path(folder_of(path))).to_owned(),
        _ => path.to_owned(),
    }
}

/// `TREE`, if `path` is `TREE/.build-id/ab/rest.debug`.
pub fn build_id_tree_of(path: &Path) -> Option<&Path> {
    let by_id = path.parent()?.parent()?;
    (by_id.ends_with(".build-id") && path.extension()? == "debug").then(|| folder_of(by_id))
}

/// Whether joining `path` to a folder gives a file below that folder. Only such a path, if it was
/// read from a file, may be written to.
pub(crate) fn stays_inside(path: &Path) -> bool {
    let is_harmless = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    path.file_name().is_some() && path.components().all(is_harmless)
}

/// What a link in `folder` must hold to lead to `target`. Both are real paths.
pub fn link_from(folder: &Path, target: &Path) -> PathBuf {
    pathdiff::diff_paths(target, folder).unwrap_or_else(|| target.to_owned())
}
