//! A session, as a shim sees it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use elfwright_elf::Printable;
use serde::{Deserialize, Serialize};

use super::session::{EMBED, EVENTS, Event, FOR_COMPILERS_LINK, LinkState};
use crate::Result;
use crate::format::digest::Digest;
use crate::format::recording::{Recording, append_line};
use crate::scratch::create_file;
use crate::shim_marks::SESSION_VARIABLE;

pub(super) struct Running {
    pub(super) folder: PathBuf,
    pub(super) recording: Recording,
    link: u64,
}

impl Running {
    pub(super) fn find() -> Option<Self> {
        let folder = PathBuf::from(env::var_os(SESSION_VARIABLE)?);
        let recording = Recording::of_session(&folder).filter(|_| folder.is_dir())?;
        // Process IDs repeat across namespaces.
        let link = fastrand::u64(..) ^ u64::from(std::process::id());
        Some(Self { folder, recording, link })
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
