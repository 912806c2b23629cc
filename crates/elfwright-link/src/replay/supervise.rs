//! Runs a linker until it ends, its time is up or a signal is caught. Any number may run at once.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use elfwright_elf::signals;
use rustix::process::{Pid, Signal, kill_process_group};

const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// What a signal to this process does to the command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnSignal {
    Kill,
    /// Ctrl-C means something else to a debugger or a profiler.
    Wait,
}

/// `None` if its time ran out.
pub(super) fn supervise(
    command: &mut Command,
    timeout: Option<Duration>,
    on_signal: OnSignal,
) -> io::Result<Option<ExitStatus>> {
    // mold and wild link in a child. But a tool that leaves our group loses the terminal.
    let has_group = timeout.is_some() && on_signal == OnSignal::Kill;
    if has_group {
        command.process_group(0);
    }
    let mut child = command.spawn()?;
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        let is_late = timeout.is_some_and(|timeout| start.elapsed() > timeout);
        if is_late || (on_signal == OnSignal::Kill && signals::check().is_err()) {
            match has_group {
                true => kill_process_group(Pid::from_child(&child), Signal::KILL)?,
                false => child.kill()?,
            }
            return child.wait().map(|status| (!is_late).then_some(status));
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
