//! The real tool that a link to elfwright hides.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use elfwright_elf::Printable;
use elfwright_locate::Inode;
use rustix::fs::{Access, access};

/// The tools that a call has been handed to already, as a list like `PATH`. One may be another copy
/// of elfwright, or a script that calls us, and the call must not go round for ever.
const HANDED_TO: &str = "ELFWRIGHT_HANDED_TO";

pub(super) struct NextTool {
    path: PathBuf,
    handed_to: OsString,
}

impl NextTool {
    /// Searches `PATH` from our own link on, and then the folders before that.
    pub(super) fn find(name: &OsStr) -> Option<Self> {
        let own = Inode::at(&env::current_exe().ok()?)?;
        let is_own = |path: &PathBuf| Inode::at(path) == Some(own);
        let list = |variable| {
            env::var_os(variable).map_or(Vec::new(), |list| env::split_paths(&list).collect())
        };
        // An empty entry is the current folder, and a bare name would start a new search.
        let in_folder = |folder: &PathBuf| Path::new(".").join(folder).join(name);
        let mut candidates: Vec<_> = list("PATH").iter().map(in_folder).collect();
        let own_position = candidates.iter().position(is_own).unwrap_or(0);
        candidates.rotate_left(own_position);

        let tried = list(HANDED_TO);
        let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
        let path = (candidates.into_iter())
            .find(|path| is_program(path) && !is_own(path) && !tried.contains(path))?;
        let handed_to = env::join_paths(tried.iter().chain([&path])).ok()?;
        Some(Self { path, handed_to })
    }

    /// Becomes the tool. It returns only if that fails.
    pub(super) fn take_over(&self, arguments: &[OsString]) -> anyhow::Error {
        anyhow::Error::new(self.command(arguments).exec()).context(self.cannot_run())
    }

    /// Returns whether the tool succeeded.
    pub(super) fn run(&self, arguments: &[OsString]) -> Result<bool> {
        Ok(self.command(arguments).status().with_context(|| self.cannot_run())?.success())
    }

    fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.path);
        command.args(arguments).env(HANDED_TO, &self.handed_to);
        command
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", Printable::path(&self.path))
    }
}
