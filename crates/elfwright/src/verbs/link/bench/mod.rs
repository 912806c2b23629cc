//! `link bench`: its options, and the run.

mod contenders;
mod gate;
mod html;
mod report;
mod text;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use elfwright_elf::{Output, Target};
use elfwright_link::bench::{Bench, Contender, Options, counts_instructions};
use elfwright_link::{Link, Replay, SideFiles, check_free};
use gate::Gate;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use report::{CaseRuns, Report};

use super::options::{Running, left_out};
use crate::terminal::{self, ResultFormat};

/// Time linkers against each other, in randomised paired rounds
///
/// The first linker is the baseline. Each other one gets a ratio to it, with a 99% interval.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link bench suite --linker ld.lld --linker mold --html report.html
  elfwright link bench suite/app --linker ld.lld --linker 'one=ld.lld --threads=1'
  elfwright link bench suite --linker 'old=old/ld.lld.*' --linker 'new=new/ld.lld.*'")]
pub(crate) struct Args {
    /// Suites, case folders, or any sources of links
    #[arg(required = true, value_name = "SUITE")]
    sources: Vec<PathBuf>,

    /// A contender. A glob in PROGRAM, or a NAME given again, makes variants of one
    #[arg(long = "linker", required = true, value_name = "'[NAME=]PROGRAM FLAGS'")]
    linkers: Vec<OsString>,

    /// Leave out the options of a case that match, for one contender or all: 'gnu=--icf=*'
    #[arg(long, value_name = "[NAME=]GLOB", allow_hyphen_values = true)]
    drop: Vec<OsString>,

    /// Run one contender or all under a tool, which is timed with it: 'one=taskset -c 0'
    #[arg(long, value_name = "'[NAME=]TOOL FLAGS'")]
    under: Vec<OsString>,

    /// Leave the files of each last run in DIR/CASE/CONTENDER, with a script that links them again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,

    /// Timed runs of each contender on each case
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(5..))]
    rounds: u16,

    /// Untimed runs of each variant before them
    #[arg(long, value_name = "N", default_value_t = 1)]
    warmup: u16,

    /// Leave the last output in place, as a rebuild does [default: delete it]
    #[arg(long)]
    relink: bool,

    /// The smallest difference that is called faster or slower
    #[arg(long, value_name = "PERCENT", default_value_t = 1.0, value_parser = percent)]
    threshold: f64,

    /// Exit 1 if a contender is slower than the baseline, on any case or in the mean
    #[arg(long, value_name = "FIGURE", num_args = 0..=1, require_equals = true, default_missing_value = "wall")]
    fail_if_slower: Option<Gate>,

    /// For the order of runs and the bootstrap [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,

    /// Write the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write the table as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,

    /// Write one self-contained page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    running: Running,

    #[command(flatten)]
    format: ResultFormat,
}

type Render = fn(&Report) -> anyhow::Result<Vec<u8>>;

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let files: [(_, Render); 3] =
            [(&self.csv, text::csv), (&self.markdown, text::markdown), (&self.html, html::page)];
        let files: Vec<_> = files
            .into_iter()
            .filter_map(|(path, render)| Some((path.as_deref()?, render)))
            .collect();
        let results = self.format.beside(files.iter().map(|&(path, _)| path));
        // An hour of measuring must not be lost to a mistyped folder.
        files.iter().try_for_each(|&(path, _)| stage(path, Vec::new()).map(drop))?;
        self.keep.as_deref().map(check_free).transpose()?;

        let mut contenders = contenders::parse(&self.linkers)?;
        contenders::adjust(&mut contenders, &self.drop, &self.under)?;
        if self.fail_if_slower.is_some() && contenders.len() < 2 {
            terminal::wrong_call("--fail-if-slower needs a baseline and another --linker");
        }
        anyhow::ensure!(
            self.fail_if_slower != Some(Gate::Instructions) || counts_instructions(),
            "this machine does not count instructions, or kernel.perf_event_paranoid forbids it"
        );
        let options = Options {
            rounds: self.rounds.into(),
            warmup: self.warmup.into(),
            relink: self.relink,
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..)).into(),
            trust: self.running.trust(),
            scratch: self.running.scratch(),
            timeout: self.running.timeout,
        };
        let (cases, any_failed) = self.measure(&contenders, &options)?;
        let report = Report::new(&contenders, &options, self.threshold / 100.0, cases);
        results.print(&report)?;
        for (path, render) in files {
            stage(path, render(&report)?)?.commit()?;
        }
        let objections = self.fail_if_slower.map_or(Vec::new(), |gate| gate.objections(&report));
        objections.iter().for_each(terminal::error);
        Ok(terminal::exit_code(any_failed || !objections.is_empty()))
    }

    /// Saves what the user wants of a contender's last run on a case.
    fn keep_files(&self, case: &str, contender: &Contender, replay: &Replay) -> anyhow::Result<()> {
        let is_tame = |letter: char| letter.is_alphanumeric() || "+,-.=@_#".contains(letter);
        let name = contender.name.replace(|letter| !is_tame(letter), "_");
        if let Some(folder) = &self.keep {
            return Ok(replay.keep(&folder.join(case).join(name))?);
        }
        let output = format!("{case}.{name}");
        let (folder, prefix) = (Path::new(""), &format!("{output}."));
        replay.save_side_files(SideFiles { output: output.as_ref(), folder, prefix })?;
        Ok(())
    }

    fn measure(
        &self,
        contenders: &[Contender],
        options: &Options,
    ) -> anyhow::Result<(Vec<CaseRuns>, bool)> {
        let sources: Vec<_> =
            self.sources.iter().map(|source| Link::all_in(source)).collect::<Result<_, _>>()?;
        let mut links = self.running.choice().among(sources.concat())?;
        for (name, _) in links
            .extract_if(.., |(_, link)| link.summary().status.is_some_and(|status| status != 0))
        {
            terminal::warning(format_args!("{name}: left out, as it failed when it was recorded"));
        }
        anyhow::ensure!(!links.is_empty(), "there is no link to time");

        let mut bench = Bench::new(contenders, options);
        // It is drawn between runs only, and not at all unless stderr is a terminal.
        let bar = ProgressBar::new((links.len() * bench.steps()) as u64)
            .with_style(ProgressStyle::with_template(
                "{bar:30} {pos}/{len} {eta} left  {wide_msg}",
            )?)
            .with_finish(ProgressFinish::AndClear);
        let (mut cases, mut failures) = (Vec::new(), Vec::new());
        for (name, link) in links {
            let case = match self.running.open(link) {
                Ok(case) => case,
                Err(cause) => {
                    failures.push(cause.to_string());
                    continue;
                }
            };
            let progress = |contender: &Contender| {
                bar.set_message(format!("{name}, {}", contender.name));
                bar.inc(1);
            };
            let runs = bench.run_and_then(&case, progress, |contender, replay| {
                let kept = self.keep_files(&name, contender, replay);
                failures.extend(kept.err().map(|cause| cause.to_string()));
            });
            for option in BTreeSet::from_iter(runs.iter().flat_map(|runs| &runs.left_out)) {
                bar.suspend(|| terminal::warning(format_args!("{name}: {}", left_out(option))));
            }
            let failed = runs
                .iter()
                .zip(contenders)
                .filter_map(|(runs, by)| Some((runs.failure.as_ref()?, by)));
            failures.extend(failed.map(|(cause, by)| format!("{name}: {}: {cause}", by.name)));
            cases.push(CaseRuns { name, runs });
        }
        cases.iter_mut().for_each(|case| bench.compare(&mut case.runs));
        drop(bar);
        failures.iter().for_each(terminal::error);
        Ok((cases, !failures.is_empty()))
    }
}

fn stage(path: &Path, bytes: Vec<u8>) -> elfwright_elf::Result<Output> {
    Output::stage_data(bytes, Target::resolve(path)?, 0o666)
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|percent| (0.0..100.0).contains(percent))
        .ok_or("it must be from 0 to 100")
}
