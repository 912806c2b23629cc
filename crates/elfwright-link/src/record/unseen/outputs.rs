//! The log of what a session's shims have seen linked.
//!
//! Two builds may be recorded in one tree at once, and each then finds the other's outputs. So the
//! sessions that overlap in time share their logs, through a folder beside the shims.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use elfwright_elf::{Durability, Elf, StagedFile};

use super::linked::marks;
use crate::Result;
use crate::format::digest::Digest;
use crate::format::recording::append_line;
use crate::paths::{bytes_of, entries_in, folder_of};
use crate::scratch::create_file;

const LOG: &str = "outputs";
const SHARED: &str = ".outputs";

/// Has a line for the digest of each output's path, and for each of its marks.
#[derive(Debug)]
pub(in crate::record) struct OutputLog(PathBuf);

impl OutputLog {
    pub(super) fn create(session: &Path) -> Result<Self> {
        let path = session.join(LOG);
        create_file(&path, "").map(|()| Self(path))
    }

    /// `None` if the session will not search.
    pub(in crate::record) fn of(session: &Path) -> Option<Self> {
        Some(Self(session.join(LOG))).filter(|log| log.0.exists())
    }

    /// A link is writing `path`, or has written `elf` there.
    pub(in crate::record) fn note(&self, path: &Path, elf: Option<&Elf>) -> Result<()> {
        let digests = elf.map_or_else(|| vec![digest_of(path)], marks);
        append_line(&self.0, &Vec::from_iter(digests.iter().map(Digest::to_string)).join("\n"))
    }
}

/// A session's own log and those of the others. If it cannot share them, it goes on by itself.
#[derive(Debug)]
pub(super) struct SharedLogs {
    own: OutputLog,
    /// In the shared folder: a symlink to `own` while the session runs, and then a copy.
    entry: PathBuf,
    /// Each running session has a shared lock on that folder.
    folder: Option<File>,
}

impl SharedLogs {
    pub(super) fn join(own: OutputLog, home: &Path) -> Self {
        let entry = home.join(SHARED).join(Digest::of(bytes_of(&own.0)).short(32));
        let join = || {
            fs::create_dir_all(folder_of(&entry))?;
            let folder = File::open(folder_of(&entry))?;
            clear_if_alone(&folder, folder_of(&entry));
            folder.lock_shared()?;
            symlink(&own.0, &entry).map(|()| folder)
        };
        Self { folder: join().ok(), own, entry }
    }

    pub(super) fn read(&self) -> HashSet<Digest> {
        let joined = self.entry.symlink_metadata().and_then(|link| link.modified()).ok();
        let overlaps = |log: &PathBuf| log.metadata().and_then(|it| it.modified()).ok() >= joined;
        let others = entries_in(folder_of(&self.entry)).map(|entry| entry.path());
        let others = others.filter(|log| *log != self.entry && joined.is_some() && overlaps(log));
        let logs = others.chain([self.own.0.clone()]).flat_map(fs::read_to_string);
        logs.flat_map(|log| Vec::from_iter(log.lines().flat_map(str::parse::<Digest>))).collect()
    }
}

impl Drop for SharedLogs {
    fn drop(&mut self) {
        let Some(folder) = &self.folder else { return };
        if !clear_if_alone(folder, folder_of(&self.entry))
            && let Ok(log) = fs::read(&self.own.0)
            && let Ok(copy) = StagedFile::holding(&self.entry, log)
        {
            let _ = copy.commit(Durability::Cached);
        }
    }
}

/// Says whether no other session is running. `folder` is `path`, and may lose its lock.
fn clear_if_alone(folder: &File, path: &Path) -> bool {
    let is_alone = folder.try_lock().is_ok();
    if is_alone {
        entries_in(path).for_each(|entry| drop(fs::remove_file(entry.path())));
    }
    is_alone
}

/// The file need not exist yet.
pub(super) fn digest_of(path: &Path) -> Digest {
    let path = std::path::absolute(path).unwrap_or_default();
    let folder = folder_of(&path).canonicalize().unwrap_or_default();
    Digest::of(bytes_of(&folder.join(path.file_name().unwrap_or_default())))
}
