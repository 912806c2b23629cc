//! Times one run of a linker, with all that it forks.
//!
//! mold and wild link in a child, and let the parent exit as soon as the output is written. A build
//! waits only for the parent, so that is the wall time. The child's CPU time and memory are had by
//! adopting it, and waiting for it also keeps its clean-up out of the next run.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Instant;

use serde::Serialize;

use elfwright_elf::signals::{Victim, supervise};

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
}

pub(super) fn measure(command: &mut Command) -> io::Result<(ExitStatus, Sample)> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    start_by_fork(command);
    let start = Instant::now();
    // With a group of its own, no other child of this process is waited for.
    supervise(command.process_group(0), Victim::Group, |linker| finish(linker.id() as _, start))
}

fn finish(linker: libc::pid_t, start: Instant) -> io::Result<(ExitStatus, Sample)> {
    let (mut sample, mut ended) = (Sample::default(), None);
    while let Some((process, status, usage)) = wait_for_group(linker)? {
        if process == linker {
            sample.wall_seconds = start.elapsed().as_secs_f64();
            ended = Some(status);
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        sample.cpu_seconds += seconds(usage.ru_utime) + seconds(usage.ru_stime);
        sample.peak_bytes = sample.peak_bytes.max(usage.ru_maxrss as u64 * 1024);
    }
    Ok((ended.ok_or_else(|| io::Error::other("it left its process group"))?, sample))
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
