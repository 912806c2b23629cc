//! A session, as a shim sees it.

use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::{env, fs};

use elfwright_elf::{Elf, Printable};
use serde::{Deserialize, Serialize};

use super::session::{EMBED, EVENTS, Event, FOR_COMPILERS_LINK, LinkState};
use super::unseen::OutputLog;
use crate::Result;
use crate::format::digest::Digest;
use crate::format::recording::{Recording, append_line};
use crate::paths::{entries_in, is_same_file};
use crate::scratch::create_file;
use crate::shim_marks::SESSION_VARIABLE;

pub(super) struct Running {
    pub(super) folder: PathBuf,
    pub(super) recording: Recording,
    link: u64,
}

impl Running {
    pub(super) fn find() -> Option<Self> {
        let folder = env::var_os(SESSION_VARIABLE).map(PathBuf::from).or_else(held_by_ancestor)?;
        let recording = Recording::of_session(&folder).filter(|_| folder.is_dir())?;
        // Process IDs repeat across namespaces.
        let link = fastrand::u64(..) ^ u64::from(std::process::id());
        Some(Self { folder, recording, link })
    }

    /// A link is about to write `path`, or has written `elf` there.
    pub(super) fn note_output(&self, path: &Path, elf: Option<&Elf>) -> Result<()> {
        OutputLog::of(&self.folder).map_or(Ok(()), |log| log.note(path, elf))
    }

    pub(super) fn embeds(&self) -> bool {
        self.folder.join(EMBED).exists()
    }

    pub(super) fn shims_for_compilers(&self) -> Option<PathBuf> {
        fs::read_link(self.folder.join(FOR_COMPILERS_LINK)).ok()
    }

    pub(super) fn report(&self, output: &Path, state: LinkState) -> Result<()> {
        let event = Event { link: self.link, output: Printable::path(output).to_string(), state };
        append_line(
            &self.folder.join(EVENTS),
            &serde_json::to_string(&event).expect("it is plain data"),
        )
    }

    /// Asks `question` once in a session: starting lld or clang takes longer than a small link.
    pub(super) fn remembered<T: Serialize + for<'a> Deserialize<'a>>(
        &self,
        question: impl std::fmt::Debug,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let path = self.folder.join(Digest::of(format!("{question:?}").as_bytes()).short(32));
        if let Some(answer) =
            fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok())
        {
            return Ok(answer);
        }
        let answer = ask()?;
        create_file(&path, serde_json::to_vec(&answer).expect("it is plain data"))?;
        Ok(answer)
    }
}

/// The session of a build that has cleared its environment: `record` holds the folder open. Only
/// the nearest run of this program counts, since a shim or a replay wants no recording below it.
fn held_by_ancestor() -> Option<PathBuf> {
    let entry = |process: u32, name| Path::new("/proc").join(process.to_string()).join(name);
    let parent = |&process: &u32| {
        let status = fs::read_to_string(entry(process, "status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let nearest = std::iter::successors(Some(parent_id()), parent)
        .find(|&process| is_same_file(&entry(process, "exe"), "/proc/self/exe".as_ref()))?;
    let files = entries_in(&entry(nearest, "fd"));
    let is_session = |folder: &PathBuf| {
        Recording::of_session(folder).is_some_and(|it| Recording::is_at(it.folder()))
            && folder.join(EVENTS).exists()
    };
    files.filter_map(|file| fs::read_link(file.path()).ok()).find(is_session)
}
