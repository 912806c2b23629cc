//! Times linkers against each other on the same cases.

mod measure;
mod statistics;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, FileKind, Printable};
use fastrand::Rng;
pub use measure::Sample;
use serde::Serialize;
pub use statistics::{CONFIDENCE, Ratio, Speed, median};

use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::manifest::Fingerprint;
use crate::inputs::Machine;
use crate::{Case, Error, Linker, Replay, Result, Trust};

/// One linker, or several builds of it that differ only in layout.
#[derive(Clone, Debug)]
pub struct Contender {
    /// What to call it.
    pub name: String,
    /// At least one. Rounds take them in turn.
    pub variants: Vec<Linker>,
}

/// How to measure.
#[derive(Clone, Debug)]
pub struct Options {
    /// Timed runs of each contender; at least two.
    pub rounds: usize,
    /// Untimed runs of each variant before them.
    pub warmup: usize,
    /// Whether the last output is left in place. mold and wild then reuse the file.
    pub relink: bool,
    /// For the order of runs, and for the bootstrap.
    pub seed: u64,
    /// What may be taken from a case.
    pub trust: Trust,
    /// Where outputs are written. Its file system is part of what is measured.
    pub scratch: PathBuf,
}

/// One contender on one case.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Runs {
    /// One for each round; none after a failure.
    pub samples: Vec<Sample>,
    /// Why it was dropped from this case, escaped for printing.
    pub failure: Option<String>,
    /// The options of the case that were left out for lack of [`Trust`], escaped for printing.
    pub left_out: Vec<String>,
    /// The size of its output.
    pub output_bytes: u64,
    /// Whether all its runs gave the same bytes.
    pub deterministic: bool,
    /// Whether they are the bytes of the recorded link.
    pub identical: bool,
    /// Against the first contender, if both ran.
    pub ratios: Option<Ratios>,
}

/// A [`Ratio`] for each figure.
#[derive(Clone, Debug, Serialize)]
pub struct Ratios {
    /// Of wall time.
    pub wall: Ratio,
    /// Of CPU time.
    pub cpu: Ratio,
    /// Of peak memory.
    pub memory: Ratio,
}

impl Ratios {
    fn between(baseline: &[Sample], contender: &[Sample], variants: usize, rng: &mut Rng) -> Self {
        let mut ratio = |figure: fn(&Sample) -> f64| {
            let pairs: Vec<_> =
                baseline.iter().map(figure).zip(contender.iter().map(figure)).collect();
            Ratio::of(&pairs, variants, rng)
        };
        Self {
            wall: ratio(|sample| sample.wall_seconds),
            cpu: ratio(|sample| sample.cpu_seconds),
            memory: ratio(|sample| sample.peak_bytes as f64),
        }
    }

    /// Over several cases. `None` if there are none.
    pub fn geometric_mean(cases: &[&Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> &Ratio| {
            Ratio::geometric_mean(&Vec::from_iter(cases.iter().map(|case| of(case))))
        };
        Some(Self {
            wall: mean(|case| &case.wall)?,
            cpu: mean(|case| &case.cpu)?,
            memory: mean(|case| &case.memory)?,
        })
    }
}

/// A series of cases with the same contenders.
pub struct Bench<'a> {
    contenders: &'a [Contender],
    options: &'a Options,
    rng: Rng,
}

impl<'a> Bench<'a> {
    /// The first contender is the baseline.
    pub fn new(contenders: &'a [Contender], options: &'a Options) -> Self {
        Self { contenders, options, rng: Rng::with_seed(options.seed) }
    }

    /// How often [`run`](Self::run) calls its `progress`.
    pub fn steps(&self) -> usize {
        self.contenders.len() * (self.options.rounds + 1)
    }

    /// The runs of each contender. This process adopts orphans from then on, as a subreaper.
    pub fn run(&mut self, case: &Case, mut progress: impl FnMut(&Contender)) -> Vec<Runs> {
        let Self { contenders, options, rng } = self;
        let warm_up = |contender| {
            progress(contender);
            Lane::warm_up(case, contender, options)
        };
        let mut lanes: Vec<_> = contenders.iter().map(warm_up).collect();
        let mut order = Vec::from_iter(0..lanes.len());
        for round in 0..options.rounds {
            rng.shuffle(&mut order);
            for &index in &order {
                progress(&contenders[index]);
                if let Ok(lane) = &mut lanes[index]
                    && let Err(failure) = lane.timed_run(round)
                {
                    lanes[index] = Err(failure);
                }
            }
        }
        let failed =
            |failure: Error| Runs { failure: Some(failure.to_string()), ..Runs::default() };
        let mut all: Vec<_> =
            lanes.into_iter().map(|lane| lane.map_or_else(failed, |lane| lane.runs)).collect();
        if let Some((baseline, others)) =
            all.split_first_mut().filter(|(first, _)| first.failure.is_none())
        {
            for (runs, contender) in
                others.iter_mut().zip(&contenders[1..]).filter(|(runs, _)| runs.failure.is_none())
            {
                let variants = contender.variants.len().max(contenders[0].variants.len());
                runs.ratios =
                    Some(Ratios::between(&baseline.samples, &runs.samples, variants, rng));
            }
        }
        all
    }
}

/// One contender at work on one case.
struct Lane<'a> {
    replay: Replay<'a>,
    variants: &'a [Linker],
    relink: bool,
    first_output: Option<Fingerprint>,
    runs: Runs,
}

impl<'a> Lane<'a> {
    fn warm_up(case: &'a Case, contender: &'a Contender, options: &Options) -> Result<Self> {
        let variants = &contender.variants;
        let replay = case.prepare(&variants[0], options.trust, &options.scratch)?;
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

    fn timed_run(&mut self, round: usize) -> Result<()> {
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
        let (status, sample) = measure::measure(&mut command).cannot("run", linker.path())?;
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
