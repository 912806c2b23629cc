//! One run of `link record`, and the folder through which its shims report to it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use elfwright_elf::Printable;
use elfwright_elf::rules::Patterns;
use serde::{Deserialize, Serialize};

use super::shims::Shims;
use super::unseen::Search;
use crate::error::IoContext;
use crate::format::recording::Recording;
use crate::scratch::{TempFolder, create_file};
use crate::shim_marks::{FOR_COMPILERS, SESSION_VARIABLE};
use crate::tools::with_first;
use crate::{Error, Result};

pub(super) const EVENTS: &str = "events";
pub(super) const EMBED: &str = "embed";
pub(super) const FOR_COMPILERS_LINK: &str = "shims";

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
    /// By this, a shim finds the folder when no variable names it.
    _held: File,
    /// `None` without shims, when the caller has its own way to each linker. It is dropped before
    /// the folder.
    search: Option<Mutex<Search>>,
    folder: TempFolder,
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
    /// The outputs of the links that no shim saw, escaped for printing.
    pub unseen: Vec<String>,
    /// Other new programs and libraries, which may have been fetched. Escaped for printing.
    pub unexplained: Vec<String>,
    /// Whether the search for those two stopped early, as the build was brief and its folder huge.
    pub search_cut_short: bool,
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
pub(super) enum LinkState {
    Seen,
    Captured,
    Probe,
    NotEmbedded(String),
    Missed(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Event {
    pub(super) link: u64,
    pub(super) output: String,
    pub(super) state: LinkState,
}

impl Session {
    /// Opens the recording and installs the shims.
    pub fn start(options: &RecordOptions) -> Result<Self> {
        let recording = Recording::open_or_create(&options.into)?;
        let folder = TempFolder::new(&recording.sessions(), 0o777)?;
        let held = File::open(folder.path()).cannot("open", folder.path())?;
        let create = |name| create_file(&folder.path().join(name), "");
        create(EVENTS)?;
        if options.embed {
            create(EMBED)?;
        }
        let mut environment = vec![(SESSION_VARIABLE, folder.path().into())];
        let mut search = None;
        if let Some(shims) = &options.shims {
            let for_path = shims.for_path()?;
            let for_compilers = for_path.join(FOR_COMPILERS);
            symlink(&for_compilers, folder.path().join(FOR_COMPILERS_LINK))
                .cannot("write", folder.path())?;
            for (variable, first) in [("PATH", for_path), ("COMPILER_PATH", for_compilers)] {
                environment.push((variable, with_first(&first, variable)?));
            }
            search = Some(Mutex::new(Search::start(folder.path(), &held, shims.home())?));
        }
        Ok(Self { _held: held, search, folder, environment })
    }

    /// Leaves the files and folders that match out of [`Tally::unseen`]. A pattern may match a
    /// whole path, or any end of it that follows a slash.
    pub fn ignore(&self, paths: Patterns) {
        if let Some(mut search) = self.search() {
            search.ignored = paths;
        }
    }

    fn search(&self) -> Option<MutexGuard<'_, Search>> {
        self.search.as_ref().map(|search| search.lock().expect("nothing panics while it is held"))
    }

    /// Has the links of `command` and of all that it starts recorded. Its arguments and its
    /// directory must be set, as they say where to look for [`Tally::unseen`].
    pub fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        if let Some(mut search) = self.search() {
            search.cover(command);
        }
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
        let found = self.search().map(|search| search.run()).unwrap_or_default();
        let shown = |path: &PathBuf| Printable::path(path).to_string();
        let mut tally = Tally {
            unseen: found.linked_here.iter().map(shown).collect(),
            unexplained: found.unexplained.iter().map(shown).collect(),
            search_cut_short: found.is_cut_short,
            ..Tally::default()
        };
        for ((output, _), state) in last {
            match state {
                LinkState::Captured => tally.captured += 1,
                LinkState::Probe => tally.probes += 1,
                LinkState::NotEmbedded(cause) => {
                    tally.captured += 1;
                    tally.not_embedded.push(Missed { output, cause });
                }
                LinkState::Missed(cause) => tally.missed.push(Missed { output, cause }),
                LinkState::Seen => tally
                    .missed
                    .push(Missed { output, cause: "it was killed, or is still running".into() }),
            }
        }
        Ok(tally)
    }
}
