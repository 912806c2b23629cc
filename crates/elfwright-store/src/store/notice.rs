//! The object with which a sweep announces what it may delete.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

pub(super) const PULSE_EVERY: Duration = Duration::from_secs(2);
/// A sweep starts no deletion once its last pulse is this old.
pub(super) const LEASE: Duration = Duration::from_secs(10);
/// Others take it for dead after this long. The difference is for deletions that are on their way.
pub(super) const DEAD_AFTER: Duration = Duration::from_secs(40);

#[derive(Serialize, Deserialize)]
pub(super) struct Notice {
    /// The last part of each key.
    pub(super) names: HashSet<String>,
    /// What gives `pid` its meaning: one boot of one machine, and a PID namespace there.
    machine: Option<String>,
    pid: i32,
}

impl Notice {
    pub(super) fn new(names: HashSet<String>) -> Self {
        Self { names, machine: this_machine(), pid: rustix::process::getpid().as_raw_pid() }
    }

    /// `false` also if that cannot be told from here.
    pub(super) fn has_process_ended(&self) -> bool {
        let is_here = self.machine.is_some() && self.machine == this_machine();
        let is_free = |pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        is_here && Pid::from_raw(self.pid.max(0)).is_some_and(is_free)
    }
}

fn this_machine() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), fs::read_link("/proc/self/ns/pid").ok()?.display()))
}
