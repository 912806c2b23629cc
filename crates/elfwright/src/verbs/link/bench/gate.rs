//! `--fail-if-slower`.

use elfwright_link::bench::{Ratio, Ratios, Speed};

use super::report::Report;
use super::text::interval;

/// The figure that a contender is held to.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Gate {
    /// Wall time
    Wall,
    /// CPU time
    Cpu,
    /// Instructions, where the machine counts them
    Instructions,
}

impl Gate {
    fn ratio(self, ratios: &Ratios) -> Option<&Ratio> {
        match self {
            Self::Wall => Some(&ratios.wall),
            Self::Cpu => Some(&ratios.cpu),
            Self::Instructions => ratios.instructions.as_ref(),
        }
    }

    /// One for each case or mean in which a contender is slower, or cannot be judged.
    pub(super) fn objections(self, report: &Report) -> Vec<String> {
        let baseline = &report.contenders[0].name;
        let objections = report.rows().filter_map(|row| {
            let why = match self.ratio(row.runs.ratios.as_ref()?) {
                None => "its instructions were not counted in every run".into(),
                Some(ratio) if ratio.speed(report.threshold) == Speed::Slower => {
                    format!("slower than {baseline}: {}", interval(ratio))
                }
                Some(_) => return None,
            };
            Some(format!("{}: {}: {why}", row.case, row.linker))
        });
        objections.collect()
    }
}
