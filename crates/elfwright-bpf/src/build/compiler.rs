//! Finds the clang to run.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Set for each compiler that is started, in case that is elfwright under another name.
const NESTED: &str = "ELFWRIGHT_RUNS_CLANG";

/// A command that runs clang, such as `clang-19` or `ccache clang`.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// There is at least one.
    words: Vec<OsString>,
}

impl Compiler {
    /// `name` is split at its spaces, unless it names a file. If there is no `clang` on the `PATH`,
    /// that word stands for the newest `clang-NN` there.
    pub fn named(name: &Path) -> Self {
        let parts = name.as_os_str().as_bytes().split(u8::is_ascii_whitespace);
        let mut words: Vec<OsString> =
            parts.filter(|it| !it.is_empty()).map(|it| OsStr::from_bytes(it).into()).collect();
        if words.is_empty() || (words.len() > 1 && name.exists()) {
            words = vec![name.into()];
        }
        if let Some(word) = words.iter_mut().find(|word| *word == "clang")
            && !search_path().any(|folder| folder.join("clang").is_file())
            && let Some(newest) = newest_clang()
        {
            *word = newest;
        }
        Self { words }
    }

    /// Whether this process was itself started as the compiler of a build, and so should only compile.
    pub fn is_nested() -> bool {
        env::var_os(NESTED).is_some()
    }

    /// The command, to which clang's arguments can be added.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(NESTED, "1");
        command
    }

    /// The program that is started.
    pub fn program(&self) -> &Path {
        self.words[0].as_ref()
    }
}

fn search_path() -> impl Iterator<Item = PathBuf> {
    Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default())).into_iter()
}

fn newest_clang() -> Option<OsString> {
    let entries = search_path().flat_map(fs::read_dir).flatten().flatten();
    let version = |name: &OsStr| name.to_str()?.strip_prefix("clang-")?.parse::<u32>().ok();
    let names = entries.map(|entry| entry.file_name());
    names.filter(|name| version(name).is_some()).max_by_key(|name| version(name))
}
