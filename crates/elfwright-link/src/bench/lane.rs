//! One contender at work on one case.

use std::fs::{self, File};
use std::time::SystemTime;

use elfwright_elf::{Printable, signals};

use super::measure::{Ending, measure};
use super::{Contender, Options, Runs, Sample};
use crate::compare::Interface;
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::manifest::Fingerprint;
use crate::{Case, Error, Linker, Replay, Result};

const LINES_IN_FAILURE: usize = 3;

pub(super) struct Lane<'a> {
    pub(super) replay: Replay<'a>,
    variants: &'a [Linker],
    options: &'a Options,
    first_output: Option<Fingerprint>,
    pub(super) runs: Runs,
}

impl<'a> Lane<'a> {
    pub(super) fn warm_up(
        case: &'a Case,
        contender: &'a Contender,
        options: &'a Options,
    ) -> Result<Self> {
        let variants = &contender.variants;
        let replay = case.stage(options.trust, &options.scratch)?.for_linker(&variants[0])?;
        let shown = |options: &[String]| {
            options.iter().map(|option| Printable(option.as_bytes()).to_string()).collect()
        };
        let (left_out, dropped) = (shown(replay.distrusted()), shown(replay.dropped()));
        let runs = Runs { deterministic: true, left_out, dropped, ..Runs::default() };
        let mut lane = Self { replay, variants, options, first_output: None, runs };
        // A relink needs an output to be there.
        for round in 0..(options.warmup * variants.len()).max(options.relink.into()) {
            lane.timed_run(round)?;
        }
        lane.runs.samples.clear();
        Ok(lane)
    }

    /// A failure comes with what the linker said, even if it exited with 0.
    pub(super) fn timed_run(&mut self, round: usize) -> Result<()> {
        self.run_and_check(round % self.variants.len()).map_err(|failure| {
            let messages = self.replay.messages();
            let errors = messages.into_iter().filter(|line| !line.contains("warning"));
            match Vec::from_iter(errors.take(LINES_IN_FAILURE)).join("; ") {
                said if said.is_empty() => failure,
                said => Error::Tool(format!("{failure}: {said}")),
            }
        })
    }

    fn run_and_check(&mut self, variant: usize) -> Result<()> {
        let linker = &self.variants[variant];
        let output = self.replay.output();
        // The date shows whether a relink has written to the file at all.
        let untouched = SystemTime::UNIX_EPOCH;
        if output.exists() {
            match self.options.relink {
                true => File::open(output).and_then(|file| file.set_modified(untouched)),
                false => fs::remove_file(output),
            }
            .cannot("write", output)?;
        }
        let mut command = self.replay.command_for(linker);
        self.replay.hold_messages(&mut command)?;
        let ending = measure(&mut command, self.options.timeout).cannot("run", linker.path())?;
        signals::check()?;
        let is_stale = output.metadata().and_then(|file| file.modified()).ok() == Some(untouched);
        Err(Error::Tool(match ending {
            Ending::Failed(status) => status.to_string(),
            Ending::ChildCrashed(status) => format!("its child ended with {status}"),
            Ending::TimedOut => "it timed out".into(),
            Ending::Linked(_) if is_stale => "it exited with 0 and left the old output".into(),
            Ending::Linked(sample) => {
                self.runs.samples.push(Sample { variant, ..sample });
                return self.check_output();
            }
        }))
    }

    pub(super) fn interface(&self) -> Result<Option<Interface>> {
        Interface::of(self.replay.open_output()?.data(), &self.replay.manifest().command())
    }

    /// A linker that is fast because it leaves work out must not win.
    pub(super) fn compare_with(
        &mut self,
        baseline: &Self,
        wanted: Option<&Interface>,
    ) -> Result<()> {
        let is_same = self.first_output == baseline.first_output;
        self.runs.same_as_baseline = Some(is_same && self.runs.deterministic);
        match Interface::shortfall(self.interface()?.as_ref(), wanted) {
            Some(why) => Err(Error::Tool(format!("its output is wrong: {why}"))),
            None => Ok(()),
        }
    }

    /// A linker that is fast because it writes rubbish must not win.
    fn check_output(&mut self) -> Result<()> {
        let output = self.replay.open_output()?;
        let manifest = self.replay.manifest();
        let fingerprint = Content::of(output.data())?.fingerprint;
        if let Some(first) = self.first_output {
            self.runs.deterministic &= first == fingerprint;
            if first == fingerprint {
                return Ok(());
            }
        }
        self.first_output.get_or_insert(fingerprint);
        self.runs.output_bytes = fingerprint.size;
        self.runs.identical = self.runs.deterministic && manifest.output == Some(fingerprint);
        if self.runs.identical { Ok(()) } else { self.replay.check_format(&output) }
    }
}
