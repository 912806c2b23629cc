//! The frames of programs: those of sanitizers, of glibc and of markup.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::calls::{Site, site_at};
use super::frames::GlibcFrame;
use crate::address::FileAddress;
use crate::answer::Answer;
use crate::cache::{ModuleCache, Program};
use crate::exports::Exports;
use crate::reason::Reason;
use crate::recorded::{RecordedFile, open_recorded};

/// When this many files are open, all are closed.
const MAX_OPEN: usize = 64;
/// A path is tried with up to this many spaces in it.
const MAX_SPACES: usize = 8;
/// A program is moved by whole pages, and none is smaller.
const PAGE_SIZE: u64 = 4096;
/// Where a signal handler returns to, in libc or in the vdso.
const SIGNAL_RETURNS: [&[u8]; 3] =
    [b"__restore_rt", b"__kernel_rt_sigreturn", b"__kernel_sigreturn"];

pub(super) struct ProgramFrames {
    cache: ModuleCache,
    /// By path. While a program is here, the cache does not read its headers again.
    open: HashMap<Vec<u8>, (Arc<Program>, OnceCell<Exports>)>,
    /// Whether the last frame was that of a signal, so that the next is the interrupted instruction.
    follows_signal: bool,
}

impl ProgramFrames {
    pub(super) fn new(cache: &ModuleCache) -> Self {
        Self { cache: cache.clone(), open: HashMap::new(), follows_signal: false }
    }

    pub(super) fn at(
        &mut self,
        path: &[u8],
        build_id: Option<&[u8]>,
        address: FileAddress,
    ) -> Result<Answer, Reason> {
        Ok(self.open(path, build_id)?.module.symbolize(address))
    }

    pub(super) fn of_glibc(&mut self, path: &[u8], frame: &GlibcFrame) -> Result<Answer, Reason> {
        let follows_signal =
            std::mem::replace(&mut self.follows_signal, SIGNAL_RETURNS.contains(&frame.symbol));
        let RecordedFile { module, .. } = self.open(path, None)?;
        let (_, exports) = &self.open[path];
        let starts = match frame.symbol {
            b"" => &[FileAddress(0)],
            name => exports.get_or_init(|| Exports::of(&module)).called(name),
        };
        // This picks among the versions of a function, and notices most files that have been rebuilt.
        let fits =
            |address: &FileAddress| address.0 % PAGE_SIZE == frame.runtime_address % PAGE_SIZE;
        let address = starts.iter().filter_map(|start| start.checked_add(frame.offset)).find(fits);
        let address =
            address.ok_or_else(|| Reason::Unreadable("it is not the build in the log".into()))?;

        let site = site_at(module.located(), address);
        self.follows_signal = site == Some(Site::SignalReturn)
            || module.symbol_at(address).is_some_and(|it| SIGNAL_RETURNS.contains(&it.name));
        // Some handlers put the faulting instruction in place of the first frames. With a symbol, the
        // frame has been found to fit.
        let is_elsewhere = site == Some(Site::Elsewhere);
        let is_precise =
            follows_signal || self.follows_signal || (is_elsewhere && !frame.symbol.is_empty());
        if is_elsewhere && !is_precise {
            let why = "a frame follows no call in it, so it may not be the build in the log";
            return Err(Reason::Unreadable(why.into()));
        }
        Ok(module.symbolize(FileAddress(address.0.wrapping_sub((!is_precise).into()))))
    }

    fn open(&mut self, path: &[u8], build_id: Option<&[u8]>) -> Result<RecordedFile, Reason> {
        let file = open_recorded(&self.cache, as_path(path), build_id)?;
        if let Some(program) = &file.program
            && !self.open.get(path).is_some_and(|(known, _)| Arc::ptr_eq(known, program))
        {
            if self.open.len() == MAX_OPEN {
                self.open.clear();
            }
            self.open.insert(path.to_owned(), (program.clone(), OnceCell::new()));
        }
        Ok(file)
    }
}

/// A logger may have put anything before the path, and the path may have spaces. So it is the longest
/// run of last words that names a file, or else the last word.
pub(super) fn path_at_end(text: &[u8]) -> &[u8] {
    let after_spaces = memchr::memrchr2_iter(b' ', b'\t', text).map(|space| space + 1);
    let runs: Vec<_> = after_spaces.chain([0]).take(1 + MAX_SPACES).map(|at| &text[at..]).collect();
    runs[1..].iter().rfind(|run| as_path(run).is_file()).unwrap_or(&runs[0])
}

fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}
