//! The closing summary of a verb that works on many files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use elfwright_debuginfo::{Outcome, Progress, Report, Skip};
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
}

/// Why a verb has skipped a file.
pub(super) trait Reason: From<Skip> + Copy + Ord + fmt::Display + Serialize {}

impl<S: From<Skip> + Copy + Ord + fmt::Display + Serialize> Reason for S {}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct SideEffects {
    pub(super) hard_links_left_behind: u64,
    pub(super) dropped_signature: bool,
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
    Skipped { reason: S },
    Failed { error: String },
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
            Ok(Outcome::Skipped(reason)) => {
                *summary.skipped.entry(reason).or_default() += 1;
                if reason == Skip::Signed.into() {
                    terminal::warning(format_args!(
                        "{path}: left a signed module alone; --force drops the signature"
                    ));
                }
                Status::Skipped { reason }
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
