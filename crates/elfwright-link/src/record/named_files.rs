//! The files that are named in options for LLVM, or in options that are not in our table. Only the
//! link itself shows which of them are outputs.

use std::path::{Path, PathBuf};

use crate::command::{Argument, CommandLine};
use crate::format::recording::state_of;

/// Each with its state before the link.
pub(super) struct NamedFiles(Vec<(PathBuf, String)>);

impl NamedFiles {
    pub(super) fn before_link(line: &CommandLine) -> Self {
        let named = line.arguments.iter().filter_map(Argument::named_file);
        Self(named.filter_map(|path| Some((path.to_owned(), state_at(path)?))).collect())
    }

    pub(super) fn not_written(&self) -> impl Iterator<Item = &Path> {
        let unchanged = self.0.iter().filter(|(path, was)| state_at(path).as_ref() == Some(was));
        unchanged.map(|(path, _)| &**path)
    }
}

fn state_at(path: &Path) -> Option<String> {
    path.metadata().ok().map(|file| state_of(&file))
}
