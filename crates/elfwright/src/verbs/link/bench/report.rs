//! The result of a benchmark. It is the JSON, and every other form is drawn from its rows.

use elfwright_elf::Printable;
use elfwright_link::bench::{
    CONFIDENCE, Contender, Options, Ratio, Ratios, Runs, Sample, Speed, median,
};
use serde::Serialize;

use crate::verbs::shown;

const FORMAT: u32 = 1;
pub(super) const GEOMETRIC_MEAN: &str = "geometric mean";

pub(super) struct CaseRuns {
    pub(super) name: String,
    /// In the order of the contenders.
    pub(super) runs: Vec<Runs>,
}

#[derive(Serialize)]
pub(super) struct Report {
    format: u32,
    rounds: usize,
    warmup: usize,
    relink: bool,
    seed: u64,
    confidence: f64,
    threshold: f64,
    cores: usize,
    pub(super) contenders: Vec<Described>,
    /// For each case, a row for each contender.
    pub(super) results: Vec<Row>,
    /// For each contender but the baseline, over the cases that both could link.
    pub(super) geometric_means: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Described {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) variants: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub(super) case: String,
    pub(super) linker: String,
    #[serde(skip)]
    pub(super) is_baseline: bool,
    pub(super) median: Option<Medians>,
    /// By wall time.
    pub(super) verdict: Option<Speed>,
    pub(super) cpu_verdict: Option<Speed>,
    #[serde(flatten)]
    pub(super) runs: Runs,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Medians {
    pub(super) wall_seconds: f64,
    pub(super) cpu_seconds: f64,
    pub(super) peak_bytes: f64,
}

impl Report {
    pub(super) fn new(
        contenders: &[Contender],
        options: &Options,
        threshold: f64,
        cases: Vec<CaseRuns>,
    ) -> Self {
        let row = |case: &str, index: usize, runs: Runs| Row {
            case: case.to_owned(),
            linker: contenders[index].name.clone(),
            is_baseline: index == 0,
            median: Medians::of(&runs.samples),
            verdict: runs.ratios.as_ref().map(|ratios| ratios.wall.speed(threshold)),
            cpu_verdict: runs.ratios.as_ref().map(|ratios| ratios.cpu.speed(threshold)),
            runs,
        };
        let mean = |index: usize| {
            let ratios: Vec<_> =
                cases.iter().filter_map(|case| case.runs[index].ratios.as_ref()).collect();
            let label = match ratios.len() == cases.len() {
                true => GEOMETRIC_MEAN.to_owned(),
                false => format!("{GEOMETRIC_MEAN} of {}/{}", ratios.len(), cases.len()),
            };
            Some(row(
                &label,
                index,
                Runs { ratios: Some(Ratios::geometric_mean(&ratios)?), ..Runs::default() },
            ))
        };
        let describe = |contender: &Contender| Described {
            name: contender.name.clone(),
            version: Printable(contender.variants[0].identity().version.as_bytes()).to_string(),
            variants: contender.variants.iter().map(|variant| shown(variant.path())).collect(),
        };
        let geometric_means = (1..contenders.len()).filter_map(mean).collect();
        let rows_of = |CaseRuns { name, runs }| {
            runs.into_iter().enumerate().map(move |(index, runs)| row(&name, index, runs))
        };
        Self {
            format: FORMAT,
            rounds: options.rounds,
            warmup: options.warmup,
            relink: options.relink,
            seed: options.seed,
            confidence: CONFIDENCE,
            threshold,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            contenders: contenders.iter().map(describe).collect(),
            results: cases.into_iter().flat_map(rows_of).collect(),
            geometric_means,
        }
    }

    pub(super) fn cases(&self) -> impl Iterator<Item = &[Row]> {
        self.results.chunks(self.contenders.len())
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.results.iter().chain(&self.geometric_means)
    }

    /// How the figures were had, in a sentence.
    pub(super) fn method(&self) -> String {
        let Self { rounds, cores, seed, .. } = self;
        let kind = if self.relink { "relinks" } else { "fresh links" };
        format!(
            "Medians of {rounds} {kind} on {cores} cores, seed {seed}. Ratios are to {}, with {:.0}% intervals.",
            self.contenders[0].name,
            100.0 * self.confidence,
        )
    }
}

impl Medians {
    fn of(samples: &[Sample]) -> Option<Self> {
        let of = |figure: fn(&Sample) -> f64| median(samples.iter().map(figure));
        (!samples.is_empty()).then(|| Self {
            wall_seconds: of(|sample| sample.wall_seconds),
            cpu_seconds: of(|sample| sample.cpu_seconds),
            peak_bytes: of(|sample| sample.peak_bytes as f64),
        })
    }
}

impl Row {
    pub(super) fn ratio(&self, of: fn(&Ratios) -> &Ratio) -> Option<&Ratio> {
        self.runs.ratios.as_ref().map(of)
    }

    pub(super) fn outcome(&self) -> String {
        match self.verdict {
            _ if self.runs.failure.is_some() => "failed".into(),
            _ if self.is_baseline => "baseline".into(),
            Some(verdict) => verdict.to_string(),
            None => String::new(),
        }
    }

    /// What the check of its outputs found.
    pub(super) fn output(&self) -> &'static str {
        match self.runs {
            _ if self.median.is_none() => "",
            Runs { identical: true, .. } => "as recorded",
            Runs { deterministic: true, .. } => "stable",
            _ => "varies",
        }
    }
}
