//! Times the contenders of a job in turn, so that noise falls on all alike.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;
use walkdir::WalkDir;

use super::job::{Contender, Job};
use crate::process::{Checked, root, shell};
use crate::setup::tools;

/// A contender gets more rounds until it has used this much time, within the bounds below.
const TIME_EACH: Duration = Duration::from_millis(1500);
const MAX_ROUNDS: usize = 101;
const MIN_ROUNDS: usize = 3;
/// A peer that is slower than this runs once.
const SLOW: Duration = Duration::from_secs(6);

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) time: Duration,
    pub(super) peak_memory: u64,
    pub(super) output_size: u64,
}

pub(super) struct Measured {
    /// The median sample of each contender, in the job's order.
    pub(super) contenders: Vec<Sample>,
    pub(super) floor: Option<Sample>,
}

pub(super) fn measure(job: &Job) -> Result<Measured> {
    // This also warms the page cache.
    run(job, &job.contenders[0])?;
    in_scratch(&mut shell(&job.check))?
        .run()
        .with_context(|| format!("wrong output for {}", job.title()))?;

    let all: Vec<_> = job.contenders.iter().chain(&job.floor).collect();
    let mut samples = vec![Vec::<Sample>::new(); all.len()];
    let start = Instant::now();
    for round in 0..MAX_ROUNDS {
        if round >= MIN_ROUNDS && start.elapsed() > TIME_EACH * all.len() as u32 {
            break;
        }
        for (index, (contender, samples)) in all.iter().zip(&mut samples).enumerate() {
            if index == 0 || samples.first().is_none_or(|first| first.time < SLOW) {
                samples.push(run(job, contender)?);
            }
        }
    }
    fs::remove_dir_all(scratch())?;
    let mut contenders: Vec<_> = samples.into_iter().map(median).collect();
    let floor = job.floor.as_ref().and_then(|_| contenders.pop());
    Ok(Measured { contenders, floor })
}

pub(super) fn median(mut samples: Vec<Sample>) -> Sample {
    samples.sort_by_key(|sample| sample.time);
    samples[(samples.len() - 1) / 2]
}

pub(super) fn run(job: &Job, contender: &Contender) -> Result<Sample> {
    if scratch().exists() {
        fs::remove_dir_all(scratch())?;
    }
    fs::create_dir_all(scratch())?;
    if !job.prepare.is_empty() {
        in_scratch(&mut shell(&job.prepare))?.run()?;
    }
    let (mut times, mut peak_memory) = (Vec::new(), 0);
    for line in &contender.commands {
        let (line, stdin) = line.rsplit_once(" < ").unwrap_or((line, "/dev/null"));
        let stdin = fs::File::open(
            shlex::split(stdin).with_context(|| format!("cannot split {stdin:?}"))?.concat(),
        )?;
        let words = shlex::split(line).with_context(|| format!("cannot split {line:?}"))?;
        let mut command = Command::new(locate(&words[0])?);
        in_scratch(&mut command)?
            .args(&words[1..])
            .stdin(stdin)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // A child's peak memory starts from our own, so lower that to what we hold now.
        fs::write("/proc/self/clear_refs", "5")?;
        let start = Instant::now();
        let ended = command.spawn()?.wait4()?;
        times.push(start.elapsed());
        ensure!(ended.status.success(), "{line} failed: {}", ended.status);
        peak_memory = peak_memory.max(ended.rusage.maxrss);
    }
    times.sort();
    let time = if job.takes_median { times[times.len() / 2] } else { times.iter().sum() };
    Ok(Sample { time, peak_memory, output_size: size_of_files(&scratch())? })
}

pub(super) fn scratch() -> PathBuf {
    root().join("target/bench")
}

fn search_path() -> Vec<PathBuf> {
    let ours = [
        root().join("target/release"),
        tools().join("peers/bin"),
        tools().join("peers/x86_64-conda-linux-gnu/bin"),
    ];
    ours.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect()
}

/// Searching is done before the clock starts.
fn locate(program: &str) -> Result<PathBuf> {
    let found =
        search_path().into_iter().map(|folder| folder.join(program)).find(|path| path.is_file());
    found.with_context(|| format!("{program} is not installed"))
}

pub(super) fn in_scratch(command: &mut Command) -> Result<&mut Command> {
    Ok(command
        .current_dir(scratch())
        .env("PATH", env::join_paths(search_path())?)
        .env("TOOLS", tools())
        .env_remove("LD_LIBRARY_PATH")
        .env_remove("DEBUGINFOD_URLS")
        .stdin(Stdio::null()))
}

fn size_of_files(folder: &Path) -> Result<u64> {
    let size = |entry: walkdir::Result<walkdir::DirEntry>| {
        let metadata = entry?.metadata()?;
        Ok(if metadata.is_file() { metadata.len() } else { 0 })
    };
    WalkDir::new(folder).into_iter().map(size).sum()
}
