//! Follows the perf map of a process as it grows.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use elfwright_elf::{Input, Printable};
use elfwright_locate::Root;

use super::procfs::Status;
use crate::address::RuntimeAddress;
use crate::answer::{Answer, Frame};
use crate::perf_map::PerfMap;
use crate::place::{Place, PlacedAnswer};
use crate::reason::Reason;

/// This much of what was read is read again, to tell a file that has grown from one written anew.
const OVERLAP: usize = 4096;
/// The times of files and of processes come from different clocks.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

pub(super) struct JitCode {
    /// In the process's root, and by the ID that it has in its own namespace.
    path: PathBuf,
    process: Status,
    map: PerfMap,
    progress: Option<Progress>,
    /// Why the file is not used.
    fault: Option<String>,
    /// After the process has exited, the file may become another's.
    is_final: bool,
}

/// How far the file has been read.
struct Progress {
    /// As it was then.
    file: Input,
    offset: u64,
    /// The bytes before `offset`.
    last_bytes: Vec<u8>,
}

impl JitCode {
    pub(super) fn new(process: Status) -> Self {
        let path = format!("/tmp/perf-{}.map", process.own_pid).into();
        Self {
            path,
            process,
            map: PerfMap::default(),
            progress: None,
            fault: None,
            is_final: false,
        }
    }

    /// Reads what is new.
    pub(super) fn update(&mut self, root: &Root) {
        if !self.is_final {
            self.fault = self.read(root).err();
        }
    }

    /// Reads it for the last time.
    pub(super) fn finish(&mut self, root: &Root) {
        self.update(root);
        self.is_final = true;
    }

    pub(super) fn answer(&self, address: RuntimeAddress) -> Option<PlacedAnswer> {
        let function = self.map.function_at(address)?;
        let frames = vec![Frame { function: Some(function.name.clone()), ..Frame::default() }];
        let place = Place::in_module(Some(&self.path), None);
        Some(PlacedAnswer {
            answer: Answer { frames, ..Reason::Jit("a perf map").into() },
            place: Place { function_start: Some(function.start.0), ..place },
        })
    }

    /// `memory` is what the process's mappings call the place of an address that has no answer.
    pub(super) fn why_no_function_in(&self, memory: &str) -> Reason {
        Reason::NoFile(match &self.fault {
            Some(fault) => format!("{memory}; {}: {fault}", Printable::path(&self.path)).into(),
            None => memory.into(),
        })
    }

    fn read(&mut self, root: &Root) -> Result<(), String> {
        let file = match root.open(&self.path) {
            Ok(file) => file,
            // Most processes have none. If it has been deleted, what was read still holds.
            Err(error) if error.is_io(std::io::ErrorKind::NotFound) => return Ok(()),
            Err(error) => return Err(error.without_path()),
        };
        self.check_is_its_own(&file)?;
        let state = |file: &Input| (file.metadata().len(), file.metadata().modified().ok());
        let earlier = self.progress.as_ref().filter(|earlier| earlier.file.is(file.metadata()));
        if earlier.is_some_and(|earlier| state(&earlier.file) == state(&file)) {
            return Ok(());
        }
        let read_from = |offset: u64| {
            file.data().skip(offset).read().map(Vec::from).map_err(|error| error.without_path())
        };
        if let Some(Progress { file: before, offset, last_bytes }) = earlier
            && before.metadata().len() < file.metadata().len()
        {
            let (start, known) = (offset - last_bytes.len() as u64, last_bytes.len());
            let text = read_from(start)?;
            if text.starts_with(last_bytes) {
                self.take(file, start, &text, known);
                return Ok(());
            }
        }
        let text = read_from(0)?;
        self.map = PerfMap::default();
        self.take(file, 0, &text, 0);
        Ok(())
    }

    /// `text` is the file from `start`, and its first `known` bytes have been taken before.
    fn take(&mut self, file: Input, start: u64, text: &[u8], known: usize) {
        let end = known + self.map.add_lines(&text[known..]);
        let last_bytes = text[end.saturating_sub(OVERLAP)..end].to_owned();
        self.progress = Some(Progress { file, offset: start + end as u64, last_bytes });
    }

    /// Anyone can write to `/tmp`, and nobody removes the maps of processes that have exited.
    fn check_is_its_own(&self, file: &Input) -> Result<(), String> {
        let owner = file.metadata().uid();
        let is_trusted = owner == 0 || owner == rustix::process::geteuid().as_raw();
        if !is_trusted && !self.process.users.contains(&owner) {
            return Err("it belongs to another user".into());
        }
        let written = file.metadata().modified().unwrap_or_else(|_| SystemTime::now());
        if self.process.started.is_some_and(|started| written + CLOCK_SLACK < started) {
            return Err("it is older than the process".into());
        }
        Ok(())
    }
}
