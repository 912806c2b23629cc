//! How a shim, a folder of shims and a running recording are recognised. Whoever looks for a real
//! tool must know them, to keep clear of them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::paths::{MAX_SYMLINKS, folder_of, is_same_file, name_of};

/// The path of the session's folder. Shims pass through without it.
pub(crate) const SESSION_VARIABLE: &str = "ELFWRIGHT_RECORDING";

/// In each folder of shims: a symlink to the program, and the target of every shim.
pub(crate) const PROGRAM: &str = ".elfwright-shim";
/// Beside a wrapper: a symlink to the linker that it stands for.
pub(crate) const WRAPPED: &str = ".linker";
/// In the folder for `PATH`: a symlink to the program that each shim hid when it was made.
pub(crate) const HIDDEN: &str = ".hidden";
/// For `COMPILER_PATH`, within the folder for `PATH`.
pub(crate) const FOR_COMPILERS: &str = "for-compilers";

/// The shim that `path` is, or that a build's own symlinks lead to.
pub(crate) fn shim_behind(path: &Path) -> Option<PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let chain: Vec<_> =
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_SYMLINKS as usize).collect();
    chain.windows(2).find(|pair| name_of(&pair[1]) == PROGRAM).map(|pair| pair[0].clone())
}

pub(crate) fn is_shim(path: &Path) -> bool {
    // A user's own symlink to this program would otherwise find itself for ever.
    shim_behind(path).is_some() || is_same_file(path, "/proc/self/exe".as_ref())
}

/// Whether `folder` is one for `PATH` or for `COMPILER_PATH`.
pub(crate) fn holds_shims(folder: &Path) -> bool {
    let top = if name_of(folder) == FOR_COMPILERS { folder_of(folder) } else { folder };
    top.join(PROGRAM).is_symlink()
}
