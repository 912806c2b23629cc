//! The log of what the shims have seen linked, which all the sessions of a recording share.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use elfwright_elf::Elf;

use super::linked::marks;
use crate::Result;
use crate::format::digest::Digest;
use crate::format::recording::{Recording, append_line};
use crate::paths::{bytes_of, folder_of};

const PATH: &str = "path ";
const MARK: &str = "mark ";

#[derive(Debug)]
pub(super) struct OutputLog(PathBuf);

/// What a log holds.
pub(super) struct SeenOutputs {
    paths: HashSet<Digest>,
    marks: HashSet<Digest>,
}

impl OutputLog {
    pub(super) fn of(recording: &Recording) -> Self {
        Self(recording.known().join("outputs"))
    }

    /// A link is writing `path`, or has written `elf` there.
    pub(super) fn note(&self, path: &Path, elf: Option<&Elf>) -> Result<()> {
        let marks = elf.into_iter().flat_map(marks).map(|mark| format!("{MARK}{mark}"));
        let lines: Vec<_> = marks.chain([format!("{PATH}{}", digest_of(path))]).collect();
        append_line(&self.0, &lines.join("\n"))
    }

    pub(super) fn end(&self) -> usize {
        self.0.metadata().map_or(0, |file| file.len() as usize)
    }

    /// A path counts only from an earlier [`end`](Self::end) on, since any linker may write it again.
    pub(super) fn read(&self, paths_from: usize) -> SeenOutputs {
        let text = fs::read_to_string(&self.0).unwrap_or_default();
        let digests = |text: &str, kind| {
            text.lines().filter_map(|line| line.strip_prefix(kind)?.parse().ok()).collect()
        };
        let recent = text.get(paths_from..).unwrap_or_default();
        SeenOutputs { paths: digests(recent, PATH), marks: digests(&text, MARK) }
    }
}

impl SeenOutputs {
    pub(super) fn has_path(&self, path: &Path) -> bool {
        self.paths.contains(&digest_of(path))
    }

    pub(super) fn has_any(&self, marks: &[Digest]) -> bool {
        marks.iter().any(|mark| self.marks.contains(mark))
    }
}

/// The file need not exist yet.
fn digest_of(path: &Path) -> Digest {
    let path = std::path::absolute(path).unwrap_or_default();
    let folder = folder_of(&path).canonicalize().unwrap_or_default();
    Digest::of(bytes_of(&folder.join(path.file_name().unwrap_or_default())))
}
