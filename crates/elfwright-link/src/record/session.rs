//! One run of `link record`, and the folder through which its shims report to it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use elfwright_elf::Printable;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::shims::{FOR_COMPILERS, Shims};
use crate::error::IoContext;
use crate::format::content::Digest;
use crate::format::recording::{Recording, append_line};
use crate::format::spool::temp_folder;
use crate::paths::folders_in;
use crate::{Error, Result};

/// The path of the session's folder. Shims pass through without it.
pub(crate) const SESSION_VARIABLE: &str = "ELFWRIGHT_RECORDING";
const EVENTS: &str = "events";
const EMBED: &str = "embed";
const FOR_COMPILERS_LINK: &str = "shims";

/// How to record.
#[derive(Clone, Debug)]
pub struct RecordOptions {
    /// The recording. It is created, or added to.
    pub into: PathBuf,
    /// Whether each output also gets its reproducer as a section.
    pub embed: bool,
    /// With none, only linkers that are called through [`Shims::wrap`] are recorded.
    pub shims: Option<Shims>,
}

/// A recording in progress.
#[derive(Debug)]
pub struct Session {
    folder: TempDir,
    environment: Vec<(&'static str, OsString)>,
}

/// What a build linked.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// Links that were captured, failed ones too, without the probes.
    pub captured: usize,
    /// Links that a build system made to test the toolchain.
    pub probes: usize,
    /// Links that were seen and not captured.
    pub missed: Vec<Missed>,
    /// Links that were captured, but whose output cannot hold a section.
    pub not_embedded: Vec<Missed>,
}

/// A link for which something could not be done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Missed {
    /// Its output, escaped for printing.
    pub output: String,
    /// Why.
    pub cause: String,
}

/// What has become of a link. The last word on each counts.
#[derive(Serialize, Deserialize)]
pub(super) enum State {
    Seen,
    Captured,
    Probe,
    NotEmbedded(String),
    Missed(String),
}

#[derive(Serialize, Deserialize)]
struct Event {
    link: u64,
    output: String,
    state: State,
}

impl Session {
    /// Opens the recording and installs the shims.
    pub fn start(options: &RecordOptions) -> Result<Self> {
        let sessions = Recording::open_or_create(&options.into)?.sessions();
        let folder = temp_folder(&sessions, 0o777)?;
        let create = |name| fs::write(folder.path().join(name), "").cannot("write", folder.path());
        create(EVENTS)?;
        if options.embed {
            create(EMBED)?;
        }
        let mut environment = vec![(SESSION_VARIABLE, folder.path().into())];
        if let Some(shims) = &options.shims {
            let for_path = shims.for_path()?;
            let for_compilers = for_path.join(FOR_COMPILERS);
            symlink(&for_compilers, folder.path().join(FOR_COMPILERS_LINK))
                .cannot("write", folder.path())?;
            for (variable, first) in [("PATH", for_path), ("COMPILER_PATH", for_compilers)] {
                let list = env::join_paths([&first].into_iter().chain(&folders_in(variable)));
                let has_colon =
                    |_| Error::Unsupported(format!("{} has a colon in it", first.display()));
                environment.push((variable, list.map_err(has_colon)?));
            }
        }
        Ok(Self { folder, environment })
    }

    /// Has the links of `command` and of all that it starts recorded.
    pub fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.environment.iter().cloned())
    }

    /// Ends the recording. Shims pass through from now on.
    pub fn finish(self) -> Result<Tally> {
        let path = self.folder.path().join(EVENTS);
        if !path.exists() {
            return Err(Error::Unsupported(
                "the build deleted the recording; put it elsewhere with --into".into(),
            ));
        }
        let events = fs::read_to_string(&path).cannot("read", &path)?;
        let events = events.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok());
        let last: BTreeMap<_, _> =
            events.map(|event| ((event.output, event.link), event.state)).collect();
        let mut tally = Tally::default();
        for ((output, _), state) in last {
            match state {
                State::Captured => tally.captured += 1,
                State::Probe => tally.probes += 1,
                State::NotEmbedded(cause) => {
                    tally.captured += 1;
                    tally.not_embedded.push(Missed { output, cause });
                }
                State::Missed(cause) => tally.missed.push(Missed { output, cause }),
                State::Seen => tally
                    .missed
                    .push(Missed { output, cause: "it was killed, or is still running".into() }),
            }
        }
        Ok(tally)
    }
}

/// A session, as a shim sees it.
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

    pub(super) fn report(&self, output: &Path, state: State) -> Result<()> {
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
        // One that is half written does not parse.
        if let Some(answer) =
            fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok())
        {
            return Ok(answer);
        }
        let answer = ask()?;
        fs::write(&path, serde_json::to_vec(&answer).expect("it is plain data"))
            .cannot("write", &path)?;
        Ok(answer)
    }
}
