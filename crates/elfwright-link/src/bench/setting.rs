//! Where and when a benchmark ran.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use chrono::{SecondsFormat, Utc};
use serde::Serialize;

const UNKNOWN: &str = "unknown";

/// What a reader must know to compare two reports.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    /// In UTC, as RFC 3339 has it.
    pub date: String,
    /// The model of the processor.
    pub cpu: String,
    /// How many cores this process may use.
    pub cores: usize,
    /// The type of the one that outputs are written to, such as `ext4`.
    pub file_system: String,
}

impl Setting {
    /// For outputs that are written under `scratch`.
    pub fn now(scratch: &Path) -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let file_system = file_system(&read("/proc/self/mountinfo"), scratch);
        Self {
            date: Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true),
            cpu: cpu(&read("/proc/cpuinfo")).unwrap_or_else(|| std::env::consts::ARCH.into()),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            file_system: file_system.unwrap_or_else(|| UNKNOWN.into()),
        }
    }
}

/// Each architecture has its own key, and Arm has only numbers.
fn cpu(info: &str) -> Option<String> {
    let value_of = |wanted: &str| {
        let mut pairs = info.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(key, _)| key.trim() == wanted).map(|(_, value)| value.trim().to_owned())
    };
    let arm = || {
        let (maker, part) = (value_of("CPU implementer")?, value_of("CPU part")?);
        Some(format!("Arm implementer {maker}, part {part}"))
    };
    ["model name", "cpu", "uarch"].into_iter().find_map(value_of).or_else(arm)
}

fn file_system(mounts: &str, folder: &Path) -> Option<String> {
    let device = folder.metadata().ok()?.dev();
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let folder = folder.canonicalize().ok()?;
    // A btrfs subvolume has a device that no mount lists, and is known by its path.
    let candidates = mounts.lines().filter_map(|line| {
        let (mount, kind) = line.split_once(" - ")?;
        let [_, _, number, _, place, ..] = mount.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let rank = (number == device, folder.starts_with(place).then_some(place.len()));
        Some((rank, kind.split(' ').next()?))
    });
    candidates.max_by_key(|&(rank, _)| rank).map(|(_, kind)| kind.to_owned())
}
