//! Lets `SIGINT`, `SIGTERM` and `SIGHUP` end the process only where that leaves no mess.
//!
//! A signal may arrive on any thread, so blocking it on one would not help. Instead the handler
//! notes it, and whoever is last to stand in its way raises it again:
//!
//! - A commit gives all its outputs their names first. No new commit starts.
//! - Work that holds a [`Reprieve`] fails at its next [`check`], and cleans up as after any error.
//! - Staged files that have a temporary name are removed on the way out.
//!
//! A library must not take over signals, so none of this happens until the program has called
//! [`clean_up_on_signals`].

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGKILL, SIGTERM, c_int, sighandler_t};

use crate::{ErrorKind, Result};

/// The last signal that was caught, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
static TIMES_CAUGHT: AtomicUsize = AtomicUsize::new(0);
/// This many signals override a [`Reprieve`]. Two do not, as `timeout` sends its signal twice: to
/// the process, and to the group.
const IMPATIENT: usize = 3;

static REPRIEVES: AtomicUsize = AtomicUsize::new(0);
/// How many [`Uninterrupted`] there are, plus [`DYING`] once a thread has set out to end the process.
static UNINTERRUPTED: AtomicUsize = AtomicUsize::new(0);
const DYING: usize = 1 << (usize::BITS - 1);

/// The supervised child as `kill` names it: a process, a group if it is negative, or 0 for none.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// The files to remove on the way out. Only an [`Uninterrupted`] thread locks it, so the thread
/// that ends the process finds it free.
static TEMPORARY: Mutex<Vec<CString>> = Mutex::new(Vec::new());

/// Installs the handler. A signal that is ignored, as under `nohup`, stays ignored.
pub fn clean_up_on_signals() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if set_handler(signal, SIG_IGN) != SIG_IGN {
            set_handler(signal, on_signal as extern "C" fn(c_int) as sighandler_t);
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    TIMES_CAUGHT.fetch_add(1, SeqCst);
    CAUGHT.store(signal, SeqCst);
    act_if_caught();
}

fn act_if_caught() {
    let signal = CAUGHT.load(SeqCst);
    if signal == 0 {
        return;
    }
    let child = CHILD.load(SeqCst);
    if child != 0 {
        kill(child);
    }
    let is_reprieved = REPRIEVES.load(SeqCst) > 0 && TIMES_CAUGHT.load(SeqCst) < IMPATIENT;
    if !is_reprieved && UNINTERRUPTED.compare_exchange(0, DYING, SeqCst, SeqCst).is_ok() {
        die_of(signal);
    }
}

/// Fails once a signal has been caught.
pub fn check() -> Result<()> {
    if CAUGHT.load(SeqCst) == 0 { Ok(()) } else { Err(ErrorKind::Interrupted.into()) }
}

/// While there is one, a signal does not end the process, unless it is the third. Its holder must
/// call [`check`] often.
#[derive(Debug)]
pub struct Reprieve(());

impl Reprieve {
    /// Fails if a signal has been caught already.
    pub fn new() -> Result<Self> {
        REPRIEVES.fetch_add(1, SeqCst);
        let reprieve = Self(());
        check().map(|()| reprieve)
    }
}

impl Drop for Reprieve {
    fn drop(&mut self) {
        REPRIEVES.fetch_sub(1, SeqCst);
        act_if_caught();
    }
}

/// While there is one, no number of signals ends the process. It is for a few steps that must be
/// done all or not at all, and that never wait for another process.
pub(crate) struct Uninterrupted(());

impl Uninterrupted {
    /// For new work, which a signal that has been caught forbids.
    pub(crate) fn begin() -> Result<Self> {
        let guard = Self::even_after_signal();
        check().map(|()| guard)
    }

    /// For finishing or undoing what has been begun.
    pub(crate) fn even_after_signal() -> Self {
        if UNINTERRUPTED.fetch_add(1, SeqCst) & DYING != 0 {
            // Another thread is about to end the process.
            loop {
                std::thread::park();
            }
        }
        Self(())
    }

    /// Has a signal remove `path`.
    pub(crate) fn remove_on_signal(&self, path: &Path) {
        let path = CString::new(path.as_os_str().as_bytes()).expect("a file has this name");
        self.temporary().push(path);
    }

    /// Undoes [`remove_on_signal`](Self::remove_on_signal).
    pub(crate) fn forget(&self, path: &Path) {
        self.temporary().retain(|listed| listed.as_bytes() != path.as_os_str().as_bytes());
    }

    fn temporary(&self) -> MutexGuard<'_, Vec<CString>> {
        TEMPORARY.lock().expect("nothing panics while it is held")
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        UNINTERRUPTED.fetch_sub(1, SeqCst);
        act_if_caught();
    }
}

/// What a signal kills, of a supervised command.
#[derive(Clone, Copy, Debug)]
pub enum Victim {
    /// The process alone.
    Process,
    /// The process group that it leads.
    Group,
}

/// Starts `command`, which a signal kills until `wait` returns. One command at a time can be
/// supervised.
pub fn supervise<T>(
    command: &mut Command,
    victim: Victim,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    let child = command.spawn()?;
    let target = match victim {
        Victim::Process => child.id() as i32,
        Victim::Group => -(child.id() as i32),
    };
    CHILD.store(target, SeqCst);
    act_if_caught();
    let outcome = wait(child);
    CHILD.store(0, SeqCst);
    outcome
}

#[expect(unsafe_code, reason = "it runs in a signal handler, where only these calls are safe")]
fn die_of(signal: c_int) -> ! {
    if let Ok(temporary) = TEMPORARY.try_lock() {
        for path in temporary.iter() {
            let _ = rustix::fs::unlink(path.as_c_str());
        }
    }
    set_handler(signal, SIG_DFL);
    // SAFETY: the one pointer is to a set on the stack, for which all zeros is a valid value.
    unsafe {
        // A handler runs with its own signal blocked.
        let mut blocked = std::mem::zeroed();
        libc::sigaddset(&mut blocked, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &blocked, std::ptr::null_mut());
        libc::raise(signal);
        // The first process of a container survives that.
        libc::_exit(128 + signal)
    }
}

/// Returns the one that was set before.
#[expect(unsafe_code, reason = "no safe wrapper tells whether a signal is ignored")]
fn set_handler(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: our one handler uses only atomics and calls that are safe in a handler.
    unsafe { libc::signal(signal, handler) }
}

#[expect(unsafe_code, reason = "rustix does not take a process or a group as one number")]
fn kill(target: i32) {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(target, SIGKILL) };
}
