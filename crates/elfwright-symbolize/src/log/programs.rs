//! The frames of programs: those of sanitizers, of glibc and of markup.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;

use super::batch::Question;
use super::calls::{Site, follows_no_call, site_at};
use super::frames::{GlibcFrame, SanitizerFrame};
use crate::address::FileAddress;
use crate::cache::{ModuleCache, Program};
use crate::exports::Exports;
use crate::markup::Module;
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

type Opened = Result<Arc<RecordedFile>, Reason>;

pub(super) struct ProgramFrames {
    cache: ModuleCache,
    /// The files of the current batch, by path and build ID.
    held: HashMap<(Vec<u8>, Option<Vec<u8>>), Opened>,
    /// By path. While a program is here, the cache does not read its headers again.
    open: HashMap<Vec<u8>, (Arc<Program>, OnceCell<Exports>)>,
    /// Whether the last frame was that of a signal, so that the next is the interrupted instruction.
    follows_signal: bool,
    /// When the log was last written to, if that is known.
    pub(super) logged_by: Option<SystemTime>,
}

impl ProgramFrames {
    pub(super) fn new(cache: &ModuleCache) -> Self {
        Self {
            cache: cache.clone(),
            held: HashMap::default(),
            open: HashMap::default(),
            follows_signal: false,
            logged_by: None,
        }
    }

    pub(super) fn of_markup(
        &mut self,
        module: &Module,
        address: FileAddress,
    ) -> Result<Question, Reason> {
        Ok(Question { file: self.open(&module.name, Some(&module.build_id))?, address })
    }

    pub(super) fn of_sanitizer(&mut self, frame: &SanitizerFrame) -> Result<Question, Reason> {
        let file = self.open(frame.path, frame.build_id.as_deref())?;
        Ok(Question { file, address: FileAddress(frame.address) })
    }

    pub(super) fn of_glibc(&mut self, path: &[u8], frame: &GlibcFrame) -> Result<Question, Reason> {
        let follows_signal =
            std::mem::replace(&mut self.follows_signal, SIGNAL_RETURNS.contains(&frame.symbol));
        let file = self.open(path, None)?;
        let module = &file.module;
        let (_, exports) = &self.open[path];
        let starts = match frame.symbol {
            b"" => &[FileAddress(0)],
            name => exports.get_or_init(|| Exports::of(module)).called(name),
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
        let is_elsewhere =
            matches!(site, Some(Site::AfterIndirectJump | Site::Elsewhere | Site::OutsideCode));
        let is_precise =
            follows_signal || self.follows_signal || (is_elsewhere && !frame.symbol.is_empty());
        if is_elsewhere && !is_precise {
            return Err(follows_no_call());
        }
        Ok(Question { file, address: FileAddress(address.0.wrapping_sub((!is_precise).into())) })
    }

    pub(super) fn holds_too_many(&self) -> bool {
        self.held.len() >= MAX_OPEN
    }

    /// Gives the modules back to the cache. The next frames look at their files anew.
    pub(super) fn release(&mut self) {
        self.held.clear();
    }

    fn open(&mut self, path: &[u8], build_id: Option<&[u8]>) -> Opened {
        let key = (path.to_owned(), build_id.map(Vec::from));
        let open = || open_recorded(&self.cache, as_path(path), build_id).map(Arc::new);
        let file = self.held.entry(key).or_insert_with(open).clone()?;
        let written = file.program.as_ref().and_then(|program| program.modified());
        if build_id.is_none() && self.logged_by.is_some() && written > self.logged_by {
            let why = "it is newer than the log; if it is the same build, touch the log";
            return Err(Reason::Unreadable(why.into()));
        }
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
