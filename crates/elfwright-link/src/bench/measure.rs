//! Times one run of a linker, with all that it forks.
//!
//! mold and wild link in a child, and let the parent exit as soon as the output is written. A build
//! waits only for the parent, so that is the wall time. The child's CPU time and memory are had by
//! adopting it, and waiting for it also keeps its clean-up out of the next run.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use elfwright_elf::signals::{Victim, supervise};
use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

/// A child that ends with one of these has crashed, whatever its parent reports.
const CRASHES: [libc::c_int; 7] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGKILL,
    libc::SIGSEGV,
    libc::SIGTRAP,
];

/// One run.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Sample {
    /// The index of the variant that ran.
    pub variant: usize,
    /// Until the linker exits.
    pub wall_seconds: f64,
    /// User and system, of all its processes.
    pub cpu_seconds: f64,
    /// The largest resident size of any of its processes.
    pub peak_bytes: u64,
    /// In user mode, of all its processes, where the machine counts them.
    pub instructions: Option<u64>,
}

/// How a run ended.
pub(super) enum Ending {
    Linked(Sample),
    Failed(ExitStatus),
    ChildCrashed(ExitStatus),
    TimedOut,
}

/// Whether this machine counts instructions for this user. Many virtual ones do not.
pub fn counts_instructions() -> bool {
    counter_for_children(Hardware::INSTRUCTIONS).is_some()
}

pub(super) fn measure(command: &mut Command, timeout: Option<Duration>) -> io::Result<Ending> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    start_by_fork(command);
    let counter = counter_for_children(Hardware::INSTRUCTIONS);
    let start = Instant::now();
    // With a group of its own, no other child of this process is waited for.
    let mut ending = supervise(command.process_group(0), Victim::Group, |linker| {
        let wait = || finish(linker.id() as _, start);
        timeout.map_or_else(wait, |timeout| within(timeout, Pid::from_child(&linker), wait))
    })?;
    if let Ending::Linked(sample) = &mut ending {
        sample.instructions = counter.and_then(total_of);
    }
    Ok(ending)
}

/// Each child of this thread counts from its `exec` on, and adds its count as it ends.
fn counter_for_children(event: impl Into<Event>) -> Option<Counter> {
    let mut builder = Builder::new().kind(event);
    builder.inherit(true).enable_on_exec(true);
    builder.build().ok()
}

/// `None` if it had to share the hardware, and so has missed some.
fn total_of(mut counter: Counter) -> Option<u64> {
    let read = counter.read_count_and_time().ok()?;
    (read.count > 0 && read.time_running == read.time_enabled).then_some(read.count)
}

/// Kills `group` if `wait` takes too long.
fn within(
    timeout: Duration,
    group: Pid,
    wait: impl FnOnce() -> io::Result<Ending>,
) -> io::Result<Ending> {
    let (waiting, has_ended) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        has_ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout)
            && kill_process_group(group, Signal::KILL).is_ok()
    });
    let ending = wait();
    drop(waiting);
    if watchdog.join().expect("it does not panic") { Ok(Ending::TimedOut) } else { ending }
}

fn finish(linker: libc::pid_t, start: Instant) -> io::Result<Ending> {
    let (mut sample, mut ended, mut crashed) = (Sample::default(), None, None);
    while let Some((process, status, usage)) = wait_for_group(linker)? {
        if process == linker {
            sample.wall_seconds = start.elapsed().as_secs_f64();
            ended = Some(status);
        } else if status.signal().is_some_and(|signal| CRASHES.contains(&signal)) {
            crashed = Some(status);
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        sample.cpu_seconds += seconds(usage.ru_utime) + seconds(usage.ru_stime);
        sample.peak_bytes = sample.peak_bytes.max(usage.ru_maxrss as u64 * 1024);
    }
    Ok(match ended.ok_or_else(|| io::Error::other("it left its process group"))? {
        status if !status.success() => Ending::Failed(status),
        _ => crashed.map_or(Ending::Linked(sample), Ending::ChildCrashed),
    })
}

/// The kernel counts what a process held before `exec` towards its peak. After `posix_spawn` that is
/// the most that this process ever held; after `fork`, only its heap and stacks as they are now.
#[expect(unsafe_code, reason = "a hook is the only way to ask for fork")]
fn start_by_fork(command: &mut Command) {
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// `None` once the group is empty.
#[expect(unsafe_code, reason = "no safe wrapper has wait4 for a process group")]
fn wait_for_group(
    group: libc::pid_t,
) -> io::Result<Option<(libc::pid_t, ExitStatus, libc::rusage)>> {
    loop {
        let mut status = 0;
        // SAFETY: `rusage` is all integers, so zeros are valid, and both pointers are to locals.
        let (process, usage) = unsafe {
            let mut usage = std::mem::zeroed();
            (libc::wait4(-group, &mut status, 0, &mut usage), usage)
        };
        if process > 0 {
            return Ok(Some((process, ExitStatus::from_raw(status), usage)));
        }
        let cause = io::Error::last_os_error();
        match cause.raw_os_error() {
            Some(libc::EINTR) => {}
            Some(libc::ECHILD) => return Ok(None),
            _ => return Err(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use perf_event::events::Software;

    use super::*;

    /// Every machine counts page faults, by the same means as instructions.
    #[test]
    fn a_counter_covers_the_children_of_a_child() {
        let faults = |script| {
            let counter = counter_for_children(Software::PAGE_FAULTS).unwrap();
            assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
            total_of(counter).unwrap()
        };
        assert!(faults("for n in 1 2 3 4 5 6 7 8; do sh -c :; done") > 4 * faults(":"));
    }
}
