//! One contender at work on one case.

use std::fs::{self, File};
use std::path::Path;

use elfwright_elf::{Elf, FileKind, Printable};

use super::measure::measure;
use super::{Contender, Options, Runs, Sample};
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::manifest::Fingerprint;
use crate::inputs::Machine;
use crate::{Case, Error, Linker, Replay, Result};
use elfwright_elf::signals;

pub(super) struct Lane<'a> {
    replay: Replay<'a>,
    variants: &'a [Linker],
    relink: bool,
    first_output: Option<Fingerprint>,
    pub(super) runs: Runs,
}

impl<'a> Lane<'a> {
    pub(super) fn warm_up(
        case: &'a Case,
        contender: &'a Contender,
        options: &Options,
    ) -> Result<Self> {
        let variants = &contender.variants;
        let replay = case.stage(options.trust, &options.scratch)?.for_linker(&variants[0])?;
        let left_out =
            replay.distrusted().iter().map(|option| Printable(option.as_bytes()).to_string());
        let runs = Runs { deterministic: true, left_out: left_out.collect(), ..Runs::default() };
        let mut lane = Self { replay, variants, relink: options.relink, first_output: None, runs };
        // A relink needs an output to be there.
        for round in 0..(options.warmup * variants.len()).max(options.relink.into()) {
            lane.timed_run(round)?;
        }
        lane.runs.samples.clear();
        Ok(lane)
    }

    pub(super) fn timed_run(&mut self, round: usize) -> Result<()> {
        let variant = round % self.variants.len();
        let linker = &self.variants[variant];
        let output = self.replay.output();
        if !self.relink && output.exists() {
            fs::remove_file(output).cannot("remove", output)?;
        }
        let log_path = self.replay.scratch().join(".messages");
        let log = File::create(&log_path).cannot("create", &log_path)?;
        let mut command = self.replay.command_for(linker);
        command.stdout(log.try_clone().cannot("open", &log_path)?).stderr(log);
        let (status, sample) = measure(&mut command).cannot("run", linker.path())?;
        signals::check()?;
        if !status.success() {
            return Err(Error::Tool(format!("{status}: {}", first_error(&log_path))));
        }
        self.runs.samples.push(Sample { variant, ..sample });
        self.check_output()
    }

    /// A linker that is fast because it writes rubbish must not win.
    fn check_output(&mut self) -> Result<()> {
        let output = self.replay.open_output()?;
        let manifest = self.replay.manifest();
        let fingerprint = Content::of(&output)?.fingerprint;
        if let Some(first) = self.first_output {
            self.runs.deterministic &= first == fingerprint;
            if first == fingerprint {
                return Ok(());
            }
        }
        self.first_output.get_or_insert(fingerprint);
        self.runs.output_bytes = fingerprint.size;
        self.runs.identical = self.runs.deterministic && manifest.output == Some(fingerprint);
        let is_raw =
            manifest.arguments.iter().any(|word| word.to_string_lossy().contains("oformat"));
        if self.runs.identical || (is_raw && FileKind::of(&output.data())? != FileKind::Empty) {
            return Ok(());
        }
        let wrong =
            |why: &dyn std::fmt::Display| Error::Tool(format!("its output is wrong: {why}"));
        Elf::parse(output.data()).map_err(|cause| wrong(&cause))?;
        match (Machine::of(&output.data()), self.replay.machine()) {
            (Some(made), Some(wanted)) if !made.links_with(wanted) => {
                Err(wrong(&format_args!("it is for {}", made.name())))
            }
            _ => Ok(()),
        }
    }
}

fn first_error(log: &Path) -> String {
    let text = fs::read(log).unwrap_or_default();
    let mut lines = text
        .split(|&byte| byte == b'\n')
        .filter(|line| memchr::memmem::find(line, b"warning").is_none());
    Printable(lines.next().unwrap_or_default()).to_string()
}
