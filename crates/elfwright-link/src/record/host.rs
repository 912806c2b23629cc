//! What the real linker knows without being told: its sysroot and its search paths.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::running::Running;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::identity::Family;
use crate::inputs::Defaults;
use crate::paths::{folder_of, matching, unrooted};
use crate::tools::{answer, folders_in};
use crate::{Identity, Linker, Result};

const MAX_INCLUDE_DEPTH: u32 = 8;

pub(super) struct Host<'a> {
    session: &'a Running,
    linker: &'a Path,
    /// The words that choose the emulation.
    emulation: Vec<OsString>,
    named_sysroot: Option<PathBuf>,
    pub(super) identity: Identity,
    /// Built into the linker. Empty if there is none.
    pub(super) sysroot: String,
    library_folders: OnceCell<Vec<PathBuf>>,
}

/// What `linker` is, and the sysroot that is built into it.
pub(super) fn identify(session: &Running, linker: &Path) -> Result<(Identity, String)> {
    // A build may replace the linker that it uses.
    let changed = linker.metadata().and_then(|file| file.modified()).ok();
    session.remembered((linker, changed), || {
        let linker = Linker::new(linker, Vec::new())?;
        let sysroot = match linker.identity().family() {
            Family::Gnu => answer(linker.command().arg("--print-sysroot"))?,
            _ => String::new(),
        };
        Ok((linker.identity().clone(), sysroot))
    })
}

impl<'a> Host<'a> {
    pub(super) fn new(session: &'a Running, linker: &'a Path, line: &CommandLine) -> Result<Self> {
        let (identity, sysroot) = identify(session, linker)?;
        let emulation = line.last(ArgumentKind::Emulation).map(Argument::words).unwrap_or_default();
        let named_sysroot = line.last(ArgumentKind::Sysroot).map(|_| line.sysroot().to_owned());
        Ok(Self {
            session,
            linker,
            emulation,
            named_sysroot,
            identity,
            sysroot,
            library_folders: OnceCell::new(),
        })
    }

    fn sysroot(&self) -> &Path {
        let built_in = if self.sysroot.is_empty() { "/" } else { &self.sysroot };
        self.named_sysroot.as_deref().unwrap_or(built_in.as_ref())
    }

    /// GNU ld has them in its built-in script.
    fn scripted_folders(&self) -> Result<Vec<PathBuf>> {
        let emulation = &self.emulation;
        let ask =
            || answer(std::process::Command::new(self.linker).args(emulation).arg("--verbose"));
        let script = self.session.remembered((self.linker, emulation), ask)?;
        let named = script.split("SEARCH_DIR(\"").skip(1).filter_map(|rest| rest.split('"').next());
        Ok(named.map(PathBuf::from).collect())
    }
}

impl Defaults for Host<'_> {
    fn library_folders(&self) -> Vec<PathBuf> {
        let find = || match self.identity.family() {
            Family::Gnu => self.scripted_folders().unwrap_or_default(),
            // gold does not tell, but takes these as distributions build it.
            Family::Gold => {
                [configured_folders(self.sysroot()), vec!["=/lib".into(), "=/usr/lib".into()]]
                    .concat()
            }
            _ => Vec::new(),
        };
        self.library_folders.get_or_init(find).clone()
    }

    fn takes_requests(&self) -> bool {
        self.identity.family() == Family::Lld
    }

    fn run_time_folders(&self) -> Vec<PathBuf> {
        [
            folders_in("LD_RUN_PATH"),
            folders_in("LD_LIBRARY_PATH"),
            configured_folders(self.sysroot()),
        ]
        .concat()
    }
}

/// Those in `ld.so.conf`, each with `=` for the sysroot.
fn configured_folders(sysroot: &Path) -> Vec<PathBuf> {
    fn read(path: &Path, sysroot: &Path, depth: u32, folders: &mut Vec<PathBuf>) {
        let text = fs::read_to_string(path).unwrap_or_default();
        for line in text.lines().filter_map(|line| line.split('#').next()).map(str::trim) {
            match line.strip_prefix("include").map(str::trim) {
                Some(pattern) if depth < MAX_INCLUDE_DEPTH => {
                    let from = if pattern.starts_with('/') { sysroot } else { folder_of(path) };
                    for included in matching(from, unrooted(pattern.as_ref())).unwrap_or_default() {
                        read(&included, sysroot, depth + 1, folders);
                    }
                }
                _ if line.starts_with('/') => folders.push(format!("={line}").into()),
                _ => {}
            }
        }
    }
    let mut folders = Vec::new();
    read(&sysroot.join("etc/ld.so.conf"), sysroot, 0, &mut folders);
    folders
}
