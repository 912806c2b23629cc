//! The result of a benchmark. It is the JSON, and every other form is drawn from its rows.

use std::collections::BTreeSet;
use std::ffi::OsString;

use elfwright_elf::Printable;
use elfwright_link::bench::{
    CONFIDENCE, Contender, Options, Ratio, Ratios, Runs, Sample, Setting, Speed, median,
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
    pub(super) threshold: f64,
    timeout_seconds: Option<f64>,
    #[serde(flatten)]
    pub(super) setting: Setting,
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
    /// Those that it adds. If its variants differ in them, each list follows the last.
    flags: Vec<String>,
    /// The options that it went without, in any case.
    dropped: BTreeSet<String>,
    /// The tool that it ran under, with that tool's flags.
    under: Vec<String>,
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
    pub(super) instructions: Option<f64>,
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
        let describe = |(index, contender)| {
            Described::new(contender, cases.iter().map(|case| &case.runs[index]))
        };
        let described = contenders.iter().enumerate().map(describe).collect();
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
            timeout_seconds: options.timeout.map(|timeout| timeout.as_secs_f64()),
            setting: Setting::now(&options.scratch),
            contenders: described,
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

    pub(super) fn has_instructions(&self) -> bool {
        self.results.iter().any(|row| row.median.is_some_and(|it| it.instructions.is_some()))
    }

    /// How the figures were had, in a sentence.
    pub(super) fn method(&self) -> String {
        let Self { rounds, seed, setting: Setting { date, cpu, cores, file_system }, .. } = self;
        let kind = if self.relink { "relinks" } else { "fresh links" };
        format!(
            "Medians of {rounds} {kind} on {cores} cores of {cpu}, written to {file_system}, at {date}, seed {seed}. \
             Ratios are to {}, with {:.0}% intervals.",
            self.contenders[0].name,
            100.0 * self.confidence,
        )
    }
}

impl Described {
    fn new<'a>(contender: &Contender, runs: impl Iterator<Item = &'a Runs>) -> Self {
        let words = |words: &[OsString]| Vec::from_iter(words.iter().map(|it| shown(it.as_ref())));
        let first = &contender.variants[0];
        let mut flags: Vec<_> = contender.variants.iter().map(|it| words(it.flags())).collect();
        flags.dedup();
        Self {
            name: contender.name.clone(),
            version: Printable(first.identity().version.as_bytes()).to_string(),
            variants: contender.variants.iter().map(|variant| shown(variant.path())).collect(),
            flags: flags.concat(),
            dropped: runs.flat_map(|runs| runs.dropped.iter().cloned()).collect(),
            under: words(first.tool()),
        }
    }

    /// How its command line differs from a case's own. Empty if it does not.
    pub(super) fn changes(&self) -> String {
        let dropped = Vec::from_iter(self.dropped.iter().cloned());
        let parts = [("with", &self.flags), ("without", &dropped), ("under", &self.under)];
        let used = parts.into_iter().filter(|(_, words)| !words.is_empty());
        Vec::from_iter(used.map(|(how, words)| format!("{how} {}", words.join(" ")))).join(", ")
    }
}

impl std::fmt::Display for Described {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let changes = self.changes();
        let comma = if changes.is_empty() { "" } else { ", " };
        write!(f, "{}: {}{comma}{changes}", self.name, self.version)
    }
}

impl Medians {
    fn of(samples: &[Sample]) -> Option<Self> {
        let of = |figure: fn(&Sample) -> f64| median(samples.iter().map(figure));
        (!samples.is_empty()).then(|| Self {
            wall_seconds: of(|sample| sample.wall_seconds),
            cpu_seconds: of(|sample| sample.cpu_seconds),
            peak_bytes: of(|sample| sample.peak_bytes as f64),
            instructions: (samples.iter().all(|sample| sample.instructions.is_some()))
                .then(|| of(|sample| sample.instructions.unwrap_or_default() as f64)),
        })
    }
}

impl Row {
    pub(super) fn ratio(&self, of: fn(&Ratios) -> &Ratio) -> Option<&Ratio> {
        self.runs.ratios.as_ref().map(of)
    }

    pub(super) fn instruction_ratio(&self) -> Option<&Ratio> {
        self.runs.ratios.as_ref()?.instructions.as_ref()
    }

    pub(super) fn outcome(&self) -> String {
        match self.verdict {
            _ if self.runs.failure.is_some() => "failed".into(),
            _ if self.is_baseline => "baseline".into(),
            Some(verdict) => verdict.to_string(),
            None => String::new(),
        }
    }

    /// Whether its output is the baseline's, byte for byte.
    pub(super) fn bytes(&self) -> &'static str {
        self.runs.same_as_baseline.map_or("", |is_same| if is_same { "same" } else { "differ" })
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
