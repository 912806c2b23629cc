//! Where a build may leave what it links.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths::{bytes_of, entries_in, path_of};

const OUTPUT_VARIABLES: &[&str] = &["CARGO_TARGET_DIR", "KBUILD_OUTPUT"];
/// In a command, these are prefixes and never build folders.
const PREFIXES: &[&str] = &["/", "/etc", "/opt", "/tmp", "/usr", "/usr/local", "/var"];

/// Files and folders, which need not exist yet.
#[derive(Debug, Default)]
pub(super) struct Places {
    directories: Vec<PathBuf>,
    named: Vec<PathBuf>,
}

impl Places {
    pub(super) fn add(&mut self, build: &Command) {
        let here = env::current_dir().unwrap_or_default();
        let directory = here.join(build.get_current_dir().unwrap_or(&here));
        let variables = OUTPUT_VARIABLES.iter().filter_map(env::var_os);
        for word in build.get_args().map(Into::into).chain(variables) {
            self.named.extend(paths_in(bytes_of(&word)).map(|path| directory.join(path)));
        }
        self.directories.push(directory);
    }

    /// Those that exist, without symlinks on their way. One may be within another.
    pub(super) fn resolve(&self) -> BTreeSet<PathBuf> {
        // Such as `bazel-out`, or a build folder on another disk.
        let entries = self.directories.iter().flat_map(|directory| entries_in(directory));
        let linked = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let others = linked.map(|entry| entry.path()).chain(self.named.iter().cloned());
        let real = |path: PathBuf| path.canonicalize().ok();
        let others = others.filter_map(real).filter(|path| !PREFIXES.iter().any(|it| path == *it));
        self.directories.iter().cloned().filter_map(real).chain(others).collect()
    }
}

/// As in `../build`, `O=../build`, `-C../build` and `cd ../build; make`.
fn paths_in(word: &[u8]) -> impl Iterator<Item = &Path> {
    let value = memchr::memchr(b'=', word).map(|equals| &word[equals + 1..]);
    let pieces = word.split(|byte| byte.is_ascii_whitespace() || b"=;&|()'\"".contains(byte));
    let pieces = pieces.chain([word]).chain(value);
    let paths = pieces.map(|it| it.strip_prefix(b"-C").or(it.strip_prefix(b"-o")).unwrap_or(it));
    paths.filter(|path| !path.is_empty()).map(path_of)
}
