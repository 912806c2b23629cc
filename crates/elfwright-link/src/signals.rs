//! Lets a signal end the process only once its temp folders are gone.
//!
//! The handler notes the signal and kills the linker. Work then fails at its next [`check`] and
//! unwinds as after any error, and the last [`Reprieve`] to be dropped raises the signal again.

use std::io;
use std::process::{Child, Command};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGKILL, SIGTERM, c_int, sighandler_t};

use crate::{Error, Result};

static CAUGHT: AtomicI32 = AtomicI32::new(0);
static REPRIEVES: AtomicUsize = AtomicUsize::new(0);
/// The running linker as `kill` names it: a process, a group if it is negative, or 0 for none.
static LINKER: AtomicI32 = AtomicI32::new(0);

/// Has `SIGINT`, `SIGTERM` and `SIGHUP` stop the linker and remove the temp folders before they end
/// the process. A third signal ends it at once, and one that is ignored stays ignored.
pub fn clean_up_on_signals() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if set_handler(signal, SIG_IGN) != SIG_IGN {
            set_handler(signal, on_signal as extern "C" fn(c_int) as sighandler_t);
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    // `timeout` sends its signal twice: to the process, and to the group.
    if COUNT.fetch_add(1, SeqCst) == 2 {
        die_of(signal);
    }
    CAUGHT.store(signal, SeqCst);
    act_if_caught();
}

fn act_if_caught() {
    match (CAUGHT.load(SeqCst), REPRIEVES.load(SeqCst), LINKER.load(SeqCst)) {
        (0, ..) => {}
        (signal, 0, _) => die_of(signal),
        (.., 0) => {}
        (.., linker) => kill(linker, SIGKILL),
    }
}

fn die_of(signal: c_int) {
    set_handler(signal, SIG_DFL);
    kill(std::process::id() as i32, signal);
}

/// Fails once a signal has been caught.
pub(crate) fn check() -> Result<()> {
    if CAUGHT.load(SeqCst) == 0 { Ok(()) } else { Err(Error::Interrupted) }
}

/// While there is one, a caught signal does not end the process.
#[derive(Debug)]
pub(crate) struct Reprieve(());

impl Reprieve {
    pub(crate) fn new() -> Result<Self> {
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

/// What a caught signal kills.
pub(crate) enum Victim {
    Process,
    Group,
}

/// Starts `linker`, which a caught signal kills until `wait` returns.
pub(crate) fn supervise<T>(
    linker: &mut Command,
    victim: Victim,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    let child = linker.spawn()?;
    let id = child.id() as i32;
    LINKER.store(if matches!(victim, Victim::Group) { -id } else { id }, SeqCst);
    act_if_caught();
    let outcome = wait(child);
    LINKER.store(0, SeqCst);
    outcome
}

/// Returns the one that was set before.
#[expect(unsafe_code, reason = "no safe wrapper tells whether a signal is ignored")]
fn set_handler(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: our one handler uses only atomics and calls that are safe in a handler.
    unsafe { libc::signal(signal, handler) }
}

#[expect(unsafe_code, reason = "rustix does not take a process or a group as one number")]
fn kill(target: i32, signal: c_int) {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(target, signal) };
}
