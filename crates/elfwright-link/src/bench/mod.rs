//! Times linkers against each other on the same cases.

mod lane;
mod measure;
mod setting;
mod statistics;

use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use lane::Lane;
pub use measure::{Sample, counts_instructions};
use serde::Serialize;
pub use setting::Setting;
pub use statistics::{CONFIDENCE, Ratio, Speed, median};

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
    /// A run that takes longer is stopped, and its contender fails that case.
    pub timeout: Option<Duration>,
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
    /// The options of the case that it was told to go without, escaped for printing.
    pub dropped: Vec<String>,
    /// The size of its output.
    pub output_bytes: u64,
    /// Whether all its runs gave the same bytes.
    pub deterministic: bool,
    /// Whether they are the bytes of the recorded link.
    pub identical: bool,
    /// Whether they are the bytes that the first contender gave, if it is another and both ran.
    pub same_as_baseline: Option<bool>,
    /// Against the first contender, if both ran. [`Bench::compare`] sets them.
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
    /// Of instructions, if they were counted in every run.
    pub instructions: Option<Ratio>,
}

impl Ratios {
    fn between(baseline: &[Sample], contender: &[Sample], variants: usize, rng: &mut Rng) -> Self {
        let is_counted = baseline.iter().chain(contender).all(|run| run.instructions.is_some());
        let mut ratio = |figure: fn(&Sample) -> f64| {
            let pairs: Vec<_> =
                baseline.iter().map(figure).zip(contender.iter().map(figure)).collect();
            Ratio::of(&pairs, variants, rng)
        };
        Self {
            wall: ratio(|sample| sample.wall_seconds),
            cpu: ratio(|sample| sample.cpu_seconds),
            memory: ratio(|sample| sample.peak_bytes as f64),
            instructions: is_counted
                .then(|| ratio(|sample| sample.instructions.unwrap_or_default() as f64)),
        }
    }

    /// Over several cases. `None` if there are none.
    pub fn geometric_mean(cases: &[&Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> &Ratio| {
            Ratio::geometric_mean(&Vec::from_iter(cases.iter().map(|case| of(case))))
        };
        let counted: Option<Vec<_>> = cases.iter().map(|case| case.instructions.as_ref()).collect();
        Some(Self {
            instructions: counted.and_then(|ratios| Ratio::geometric_mean(&ratios)),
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
    pub fn run(&mut self, case: &Case, progress: impl FnMut(&Contender)) -> Vec<Runs> {
        self.run_and_then(case, progress, |_, _| ())
    }

    /// The same, and shows `finish` what the last run of each contender that did not fail has left.
    pub fn run_and_then(
        &mut self,
        case: &Case,
        mut progress: impl FnMut(&Contender),
        mut finish: impl FnMut(&Contender, &Replay),
    ) -> Vec<Runs> {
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
        compare_outputs(&mut lanes);
        for (lane, contender) in lanes.iter().zip(*contenders) {
            lane.iter().for_each(|lane| finish(contender, &lane.replay));
        }
        let failed =
            |failure: Error| Runs { failure: Some(failure.to_string()), ..Runs::default() };
        lanes.into_iter().map(|lane| lane.map_or_else(failed, |lane| lane.runs)).collect()
    }

    /// Fills in the ratios of one case. Call it after the last case has run: ratios are large, and
    /// what this process holds counts towards the peak memory of a linker that it starts.
    pub fn compare(&mut self, all: &mut [Runs]) {
        let Self { contenders, rng, .. } = self;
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
    }
}

/// Fails each lane whose output could not stand in for that of the first.
fn compare_outputs(lanes: &mut [Result<Lane>]) {
    let [Ok(baseline), others @ ..] = lanes else { return };
    let wanted = match baseline.interface() {
        Ok(wanted) => wanted,
        Err(failure) => {
            lanes[0] = Err(failure);
            return;
        }
    };
    for other in others {
        if let Ok(lane) = other
            && let Err(failure) = lane.compare_with(baseline, wanted.as_ref())
        {
            *other = Err(failure);
        }
    }
}
