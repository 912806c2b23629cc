//! The closing summary of a verb that works on many files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use elfwright_debuginfo::{Carried, Outcome, Progress, Report, Skip};
use indicatif::HumanBytes;
use serde::Serialize;

use super::shown;
use crate::terminal::{self, ProgressBar, Results, count};

/// What a verb has to say about a file that it has done.
pub(super) trait Done: Serialize + Sized {
    /// As in "split 3 files".
    const PAST_TENSE: &str;

    fn describe_sizes(files: &[&Self]) -> String;

    fn side_effects(&self) -> SideEffects {
        SideEffects::default()
    }

    fn other_files(&self) -> Option<&OtherFiles> {
        None
    }
}

/// Why a verb has skipped a file.
pub(super) trait Reason: From<Skip> + Copy + Ord + fmt::Display + Serialize {}

impl<S: From<Skip> + Copy + Ord + fmt::Display + Serialize> Reason for S {}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct SideEffects {
    pub(super) hard_links_left_behind: u64,
    pub(super) dropped_signature: bool,
}

/// What a verb has written besides its outputs, so that debuggers still find everything.
#[derive(Default, Serialize)]
pub(super) struct OtherFiles {
    copied_side_files: Vec<String>,
    new_debug_file_names: Vec<String>,
    #[serde(flatten)]
    shared: Option<SharedFile>,
}

#[derive(Clone, Serialize)]
struct SharedFile {
    shared_file: String,
    shared_size: u64,
}

impl OtherFiles {
    /// Also warns of each part that gdb will not find from the new file.
    pub(super) fn report(carried: Carried) -> Self {
        for obstacle in &carried.obstacles {
            terminal::warning(obstacle);
        }
        let all_shown = |paths: Vec<PathBuf>| paths.iter().map(|path| shown(path)).collect();
        Self {
            copied_side_files: all_shown(carried.copies),
            new_debug_file_names: all_shown(carried.new_names),
            shared: (carried.shared)
                .map(|file| SharedFile { shared_file: shown(&file.path), shared_size: file.size }),
        }
    }
}

impl fmt::Display for OtherFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(SharedFile { shared_file, shared_size }) = &self.shared {
            writeln!(
                f,
                "what they have in common is in {shared_file} ({})",
                HumanBytes(*shared_size)
            )?;
        }
        match &self.copied_side_files[..] {
            [] => {}
            [only] => writeln!(f, "copied a side file to {only}; the original stays")?,
            all => writeln!(f, "copied {} dwz, .dwp or .dwo files; the originals stay", all.len())?,
        }
        for name in &self.new_debug_file_names {
            writeln!(f, "kept a debug file as {name}, for a program that links to it")?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Summary<T, S> {
    done: usize,
    skipped: BTreeMap<S, usize>,
    failed: usize,
    seconds: f64,
    files: Vec<File<T, S>>,
}

#[derive(Serialize)]
struct File<T, S> {
    path: String,
    #[serde(flatten)]
    status: Status<T, S>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Status<T, S> {
    Done(T),
    Skipped {
        reason: S,
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    Failed {
        error: String,
    },
}

pub(super) fn require_one_input(paths: &[PathBuf], output: Option<&Path>) {
    if output.is_some() && (paths.len() != 1 || paths[0].is_dir()) {
        terminal::wrong_call("with -o, the input must be one file");
    }
}

/// Runs `work` under a progress bar, reports each failure, and prints the summary.
pub(super) fn run<R, E: fmt::Display + Into<anyhow::Error>, T: Done, S: Reason>(
    results: &Results,
    work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> Vec<Report<R, E, S>>,
    describe: impl Fn(&str, R) -> T,
) -> anyhow::Result<ExitCode> {
    run_explaining(results, work, describe, |reason| (reason, None))
}

/// The same for a verb that has more to say about some skipped files than which kind they are of.
pub(super) fn run_explaining<R, E: fmt::Display + Into<anyhow::Error>, T: Done, Why, S: Reason>(
    results: &Results,
    work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> Vec<Report<R, E, Why>>,
    describe: impl Fn(&str, R) -> T,
    explain: impl Fn(Why) -> (S, Option<String>),
) -> anyhow::Result<ExitCode> {
    let start = Instant::now();
    let bar = ProgressBar::default();
    let reports = work(&|progress| bar.update(progress));
    drop(bar);

    let seconds = start.elapsed().as_secs_f64();
    let mut summary =
        Summary { done: 0, skipped: BTreeMap::new(), failed: 0, seconds, files: Vec::new() };
    for Report { path, result } in reports {
        let path = shown(&path);
        let status = match result {
            Ok(Outcome::Done(done)) => {
                summary.done += 1;
                let done = describe(&path, done);
                if done.side_effects().dropped_signature {
                    terminal::warning(format_args!(
                        "{path}: dropped the module signature; sign it again"
                    ));
                }
                Status::Done(done)
            }
            Ok(Outcome::Skipped(why)) => {
                let (reason, detail) = explain(why);
                *summary.skipped.entry(reason).or_default() += 1;
                if let Some(advice) = detail.as_deref().or(advice(reason)) {
                    terminal::warning(format_args!("{path}: {advice}"));
                }
                Status::Skipped { reason, detail }
            }
            Err(error) => {
                let message = error.to_string();
                summary.failed += usize::from(terminal::fail(error.into()) == ExitCode::FAILURE);
                Status::Failed { error: message }
            }
        };
        summary.files.push(File { path, status });
    }
    results.print(&summary)?;
    Ok(terminal::exit_code(summary.failed > 0))
}

/// What to say about a file that the user has probably not expected to be skipped.
fn advice<S: Reason>(reason: S) -> Option<&'static str> {
    if reason == Skip::Signed.into() {
        Some("left a signed module alone; --force drops the signature")
    } else if reason == Skip::DebugFileElsewhere.into() {
        Some(
            "left alone, as its debug link names a file that is not here; \
             give that with --debug-file or --debug-dir, or drop the link with --force",
        )
    } else {
        None
    }
}

impl<T: Done, S: Reason> fmt::Display for Summary<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = self.files.iter().filter_map(|file| match &file.status {
            Status::Done(done) => Some((&file.path, done)),
            _ => None,
        });
        write!(f, "{} {} in {:.2} s", T::PAST_TENSE, count(self.done, "file"), self.seconds)?;
        if self.done > 0 {
            write!(
                f,
                ": {}",
                T::describe_sizes(&done.clone().map(|(_, done)| done).collect::<Vec<_>>())
            )?;
        }
        writeln!(f)?;
        if !self.skipped.is_empty() {
            let reasons: Vec<_> = self
                .skipped
                .iter()
                .map(|(reason, number)| format!("{reason} ({number})"))
                .collect();
            writeln!(
                f,
                "skipped {}: {}",
                count(self.skipped.values().sum(), "file"),
                reasons.join(", ")
            )?;
        }
        let mut other_files = OtherFiles::default();
        for files in done.clone().filter_map(|(_, done)| done.other_files()) {
            other_files.copied_side_files.extend_from_slice(&files.copied_side_files);
            other_files.new_debug_file_names.extend_from_slice(&files.new_debug_file_names);
            other_files.shared = other_files.shared.or_else(|| files.shared.clone());
        }
        // Programs that share a dwz file may each have copied it.
        other_files.copied_side_files.sort();
        other_files.copied_side_files.dedup();
        write!(f, "{other_files}")?;
        for (path, done) in done {
            if let links @ 1.. = done.side_effects().hard_links_left_behind {
                writeln!(
                    f,
                    "{path}: the old bytes remain under {} outside this run",
                    count(links as usize, "hard link")
                )?;
            }
        }
        if self.failed > 0 {
            writeln!(f, "failed on {}", count(self.failed, "file"))?;
        }
        Ok(())
    }
}
