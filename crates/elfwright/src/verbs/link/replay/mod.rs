//! `link replay`: its options, and the run of one case or of many.

mod outcome;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, ensure};
use elfwright_elf::Printable;
use elfwright_link::{
    Case, Identity, Link, Linker, Replay, RunOptions, SideFiles, Verdict, check_free,
};
use indicatif::{ProgressBar, ProgressFinish};
use outcome::{Comparison, Replayed, Suite, SuiteRow};
use rayon::prelude::*;

use super::options::{Running, dropped_flags, glob, left_out, program_and_flags};
use crate::terminal::{self, ResultFormat};
use crate::verbs::shown;

/// Run links again, and say whether they gave the original bytes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link replay suite/app -o app
  elfwright link replay suite --check --linker build/ld.lld
  elfwright link replay app.tar.zst --linker 'ld.lld --time-trace' --under 'perf record' -o app")]
pub(crate) struct Args {
    /// A case folder, a suite, or any source of links
    source: PathBuf,

    /// The file to write, or - for standard output; for several cases, their folder [default: none]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// The linker, and any flags to add [default: the recorded one, from PATH]
    #[arg(long, value_name = "'PROGRAM FLAGS'")]
    linker: Option<OsString>,

    /// Leave out the case's options that match, such as --icf=*; may be repeated
    #[arg(long, value_name = "GLOB", allow_hyphen_values = true, value_parser = glob)]
    drop: Vec<String>,

    /// Run the linker under a profiler or a debugger, one case at a time
    #[arg(long, value_name = "'TOOL FLAGS'")]
    under: Option<OsString>,

    /// Leave the link's files in DIR, with a script link.sh that links them with any linker
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,

    /// Exit 1 unless the bytes are the original ones
    #[arg(long)]
    check: bool,

    /// Name the sections and symbols that differ from the original's, or from FILE's
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    diff: Option<Option<PathBuf>>,

    #[command(flatten)]
    running: Running,

    #[command(flatten)]
    format: ResultFormat,
}

/// Where the files of one case go.
struct Places {
    output: Option<PathBuf>,
    keep: Option<PathBuf>,
    /// For what the user's flags and tool write.
    side_folder: PathBuf,
    side_prefix: String,
    /// The case's name.
    name: String,
}

/// The linker that the user named, or else the one that is like each recorded one.
struct Linkers {
    named: Option<Linker>,
    /// To find one takes as long as a small link.
    found: Mutex<HashMap<Identity, Linker>>,
}

impl Linkers {
    fn for_case(&self, case: &Case, recorded: &Identity) -> elfwright_link::Result<Linker> {
        let mut found = self.found.lock().expect("nothing panics while it is held");
        if let Some(linker) = self.named.as_ref().or(found.get(recorded)) {
            return Ok(linker.clone());
        }
        Ok(found.entry(recorded.clone()).or_insert(case.find_linker()?).clone())
    }
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let named = self.linker.as_deref().map(program_and_flags).transpose()?;
        let named = named.map(|(program, flags)| Linker::new(&program, flags)).transpose()?;
        self.keep.as_deref().map(check_free).transpose()?;
        let linkers = Linkers { named, found: Mutex::default() };
        let mut links = self.running.choice().all_in(&self.source)?;
        match links.len() {
            1 => self.run_one(links.remove(0), &linkers),
            _ => self.run_many(links, &linkers),
        }
    }

    fn run_one(&self, (name, link): (String, Link), linkers: &Linkers) -> anyhow::Result<ExitCode> {
        // A script need not know how many cases a suite has.
        let in_folder = |out: &PathBuf| if out.is_dir() { out.join(&name) } else { out.clone() };
        let output = self.output.as_ref().map(in_folder);
        let results = self.format.beside(output.as_deref());
        let (side_folder, side_prefix) = Default::default();
        let places = Places { output, keep: self.keep.clone(), side_folder, side_prefix, name };
        let replayed = self.replay(link, linkers, &places, false)?;
        results.print(&replayed)?;
        Ok(terminal::exit_code(!self.accepts(replayed.verdict)))
    }

    fn run_many(&self, links: Vec<(String, Link)>, linkers: &Linkers) -> anyhow::Result<ExitCode> {
        let count = links.len();
        ensure!(
            !matches!(self.diff, Some(Some(_))),
            "--diff=FILE is for one link, and there are {count}; see --only"
        );
        if let Some(folder) = &self.output {
            ensure!(
                folder != "-" && (folder.is_dir() || !folder.exists()),
                "{}: there are {count} links, so -o must name a folder; choose one with --only",
                shown(folder)
            );
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", shown(folder)))?;
        }
        let is_parallel = self.under.is_none();
        let bar = if is_parallel { ProgressBar::new(count as u64) } else { ProgressBar::hidden() };
        let bar = bar.with_finish(ProgressFinish::AndClear);
        let replay = |(name, link): (String, Link)| {
            let within = |folder: &Option<PathBuf>| folder.as_ref().map(|it| it.join(&name));
            let places = Places {
                output: within(&self.output),
                keep: within(&self.keep),
                side_folder: self.output.clone().unwrap_or_default(),
                side_prefix: format!("{name}."),
                name,
            };
            let outcome = self.replay(link, linkers, &places, is_parallel);
            bar.inc(1);
            SuiteRow::new(places.name, outcome, |verdict| {
                // In a suite, a link that has always failed is no news.
                matches!(verdict, Verdict::Failed { as_recorded: true, .. })
                    || self.accepts(verdict)
            })
        };
        let suite = Suite(match is_parallel {
            true => links.into_par_iter().with_max_len(1).map(replay).collect(),
            false => links.into_iter().map(replay).collect(),
        });
        drop(bar);
        suite.report_messages();
        self.format.beside([]).print(&suite)?;
        Ok(terminal::exit_code(!suite.has_passed()))
    }

    fn accepts(&self, verdict: Verdict) -> bool {
        if self.check { verdict == Verdict::Identical } else { verdict.has_output() }
    }

    /// With `holds_messages`, nothing is printed, so that cases can run side by side.
    fn replay(
        &self,
        link: Link,
        linkers: &Linkers,
        places: &Places,
        holds_messages: bool,
    ) -> anyhow::Result<Replayed> {
        let recorded_linker = link.summary().linker.clone();
        let scratch = self.running.scratch();
        let case = self.running.open(link)?;
        let linker = linkers.for_case(&case, &recorded_linker)?;
        let mut linker = linker.without(dropped_flags(&self.drop)?);
        if let Some((tool, flags)) = self.under.as_deref().map(program_and_flags).transpose()? {
            linker = linker.under(&tool, &flags)?;
        }
        let replay = case.stage(self.running.trust(), &scratch)?.for_linker(&linker)?;
        let distrusted = replay.distrusted().iter();
        let mut messages: Vec<_> =
            distrusted.map(|it| left_out(Printable(it.as_bytes()))).collect();
        if !holds_messages {
            messages.drain(..).for_each(terminal::warning);
        }

        let verdict = replay.link(RunOptions { timeout: self.running.timeout, holds_messages });
        messages.extend(replay.messages());
        // A profile, a core file or the tree itself is wanted most of all when the link has failed.
        let output = places.output.clone().unwrap_or_else(|| places.name.clone().into());
        let side_files = replay.save_side_files(SideFiles {
            output: if output == Path::new("-") { places.name.as_ref() } else { &output },
            folder: &places.side_folder,
            prefix: &places.side_prefix,
        })?;
        places.keep.iter().try_for_each(|folder| replay.keep(folder))?;
        let verdict = verdict.map_err(|cause| match messages.last() {
            Some(said) => anyhow::anyhow!("{cause}: {said}"),
            None => cause.into(),
        })?;

        // The output may be about to replace the file that it is compared with.
        let difference = self.compare(&case, &replay, verdict);
        if let Some(output) = places.output.as_ref().filter(|_| verdict.has_output()) {
            replay.save_output(output)?;
        }
        Ok(Replayed {
            output: shown(&output),
            linker: linker.identity().clone(),
            recorded_linker,
            verdict,
            side_files: side_files.iter().map(|path| shown(path)).collect(),
            kept: places.keep.as_deref().map(shown),
            difference: difference.context("cannot compare the outputs")?,
            messages,
        })
    }

    /// A case has only the digest of its output. So the original is looked for, or linked anew.
    fn compare(
        &self,
        case: &Case,
        replay: &Replay,
        verdict: Verdict,
    ) -> anyhow::Result<Option<Comparison>> {
        let file = match &self.diff {
            Some(Some(file)) if verdict.has_output() => Some(file.clone()),
            Some(None) if matches!(verdict, Verdict::Different { .. } | Verdict::Unknown) => {
                case.original_output()
            }
            _ => return Ok(None),
        };
        if let Some(file) = file {
            let difference = replay.compare_with(&file)?;
            return Ok(Some(Comparison { against: shown(&file), difference }));
        }
        let linker = case.find_linker()?;
        let staged = case.stage_as_recorded(self.running.trust(), &self.running.scratch())?;
        let again = staged.for_linker(&linker)?;
        let version = Printable(linker.identity().version.as_bytes());
        let against =
            match again.link(RunOptions { timeout: self.running.timeout, holds_messages: true })? {
                Verdict::Identical => "the original, linked anew".into(),
                verdict if verdict.has_output() => format!("the recorded link, run by {version}"),
                _ => anyhow::bail!(
                    "{version} fails on the recorded link; name a file with --diff=FILE"
                ),
            };
        Ok(Some(Comparison { against, difference: replay.compare_with(again.output())? }))
    }
}
