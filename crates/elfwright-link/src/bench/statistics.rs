//! Ratios between paired samples, with bootstrap intervals.
//!
//! Each round gives the logarithm of one ratio, so that drift which slows both contenders cancels.
//! The estimate is their trimmed mean, which one disturbed run cannot move. Rounds that used the
//! same variants share those binaries' luck in layout, so the bootstrap draws variants first and
//! then rounds within each. A percentile interval is too narrow with few of either, and is widened
//! as Student's t widens the normal's.

use fastrand::Rng;
use serde::Serialize;

/// How often the interval holds the true ratio. It is high since a report has many rows.
pub const CONFIDENCE: f64 = 0.99;
/// The normal quantile for [`CONFIDENCE`].
const Z: f64 = 2.576;
const REPLICATES: usize = 4000;
/// The share that is dropped at each end.
const TRIM: f64 = 0.1;

/// A contender's figure divided by the baseline's.
#[derive(Clone, Debug, Serialize)]
pub struct Ratio {
    /// Below 1 is less time or memory.
    pub estimate: f64,
    /// The low end of the interval.
    pub low: f64,
    /// The high end.
    pub high: f64,
    /// How far each bootstrap replicate is from the estimate, in logarithms.
    #[serde(skip)]
    deviations: Vec<f64>,
}

/// What a [`Ratio`] of times shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speed {
    /// The whole interval is below 1, by more than the threshold.
    Faster,
    /// The whole interval is above 1, by more than the threshold.
    Slower,
    /// Neither.
    Inconclusive,
}

impl std::fmt::Display for Speed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Inconclusive => "inconclusive",
        })
    }
}

impl Ratio {
    /// `pairs` are (baseline, contender) for each of two or more rounds. Rounds whose indices are
    /// equal modulo `variants` used the same binaries.
    pub(super) fn of(pairs: &[(f64, f64)], variants: usize, rng: &mut Rng) -> Self {
        // The clock for CPU time can read zero.
        let logs = pairs
            .iter()
            .map(|&(baseline, contender)| (contender.max(1e-6) / baseline.max(1e-6)).ln());
        let mut logs: Vec<_> = logs.collect();
        let variants = variants.clamp(1, logs.len());
        let group = |first| logs.iter().copied().skip(first).step_by(variants).collect();
        let groups: Vec<Vec<f64>> = (0..variants).map(group).collect();
        let widening = widening(if variants > 1 { variants } else { logs.len() });
        let estimate = trimmed_mean(&mut logs);
        let replicate = |_| {
            logs.clear();
            for _ in 0..variants {
                let group = &groups[rng.usize(..variants)];
                logs.extend(group.iter().map(|_| group[rng.usize(..group.len())]));
            }
            (trimmed_mean(&mut logs) - estimate) * widening
        };
        Self::around(estimate, (0..REPLICATES).map(replicate).collect())
    }

    /// The geometric mean, for these very cases. `None` if there are none.
    pub(super) fn geometric_mean(ratios: &[&Self]) -> Option<Self> {
        let mean = |of: &dyn Fn(&Self) -> f64| {
            ratios.iter().map(|ratio| of(ratio)).sum::<f64>() / ratios.len() as f64
        };
        (!ratios.is_empty()).then(|| {
            let deviations = (0..REPLICATES).map(|index| mean(&|ratio| ratio.deviations[index]));
            Self::around(mean(&|ratio| ratio.estimate.ln()), deviations.collect())
        })
    }

    fn around(log_estimate: f64, deviations: Vec<f64>) -> Self {
        let mut sorted = deviations.clone();
        sorted.sort_by(f64::total_cmp);
        let tail = (REPLICATES as f64 * (1.0 - CONFIDENCE) / 2.0) as usize;
        let [low, high] =
            [sorted[tail], sorted[REPLICATES - 1 - tail]].map(|end| (log_estimate + end).exp());
        Self { estimate: log_estimate.exp(), low, high, deviations }
    }

    /// A difference of less than `threshold`, such as 0.01, is not called one.
    pub fn speed(&self, threshold: f64) -> Speed {
        match () {
            () if self.high < 1.0 / (1.0 + threshold) => Speed::Faster,
            () if self.low > 1.0 + threshold => Speed::Slower,
            () => Speed::Inconclusive,
        }
    }
}

fn trimmed_mean(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let dropped = (values.len() as f64 * TRIM) as usize;
    let kept = &values[dropped..values.len() - dropped];
    kept.iter().sum::<f64>() / kept.len() as f64
}

/// t over z, by the Cornish-Fisher expansion, and Bessel's correction.
fn widening(count: usize) -> f64 {
    let freedom = count.max(2) as f64 - 1.0;
    let first = (Z.powi(2) + 1.0) / 4.0;
    let second = (5.0 * Z.powi(4) + 16.0 * Z.powi(2) + 3.0) / 96.0;
    (1.0 + first / freedom + second / freedom.powi(2)) * ((freedom + 1.0) / freedom).sqrt()
}

/// The middle of `values`, of which there is at least one.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twenty rounds on a machine that drifts by 30%, jitters by 2% and stalls now and then.
    fn rounds(slowdown: impl Fn(usize) -> f64, rng: &mut Rng) -> Vec<(f64, f64)> {
        let round = |index| {
            let drift = 1.0 + 0.3 * rng.f64();
            let mut run = || {
                let jitter = (0..12).map(|_| rng.f64() - 0.5).sum::<f64>() * 0.02;
                drift * (1.0 + jitter) * if rng.u32(..50) == 0 { 1.25 } else { 1.0 }
            };
            (run(), run() * slowdown(index))
        };
        (0..20).map(round).collect()
    }

    fn verdicts(slowdown: f64) -> Vec<Speed> {
        let mut rng = Rng::with_seed(1);
        (0..40)
            .map(|_| Ratio::of(&rounds(|_| slowdown, &mut rng), 1, &mut rng).speed(0.01))
            .collect()
    }

    #[test]
    fn a_linker_is_neither_faster_nor_slower_than_itself() {
        assert_eq!(verdicts(1.0), [Speed::Inconclusive; 40]);
    }

    #[test]
    fn a_tenth_slower_or_faster_is_caught() {
        assert_eq!(verdicts(1.1), [Speed::Slower; 40]);
        assert_eq!(verdicts(1.0 / 1.1), [Speed::Faster; 40]);
    }

    #[test]
    fn luck_in_the_layout_of_variants_is_not_a_difference() {
        let mut rng = Rng::with_seed(2);
        let pairs: Vec<_> =
            (0..80).map(|round| (1.0, [1.09, 1.06, 0.97, 1.04][round % 4])).collect();
        assert_eq!(Ratio::of(&pairs, 1, &mut rng).speed(0.01), Speed::Slower);
        assert_eq!(Ratio::of(&pairs, 4, &mut rng).speed(0.01), Speed::Inconclusive);
    }

    #[test]
    fn the_geometric_mean_of_twice_and_half_is_one() {
        let mut rng = Rng::with_seed(3);
        let [twice, half] =
            [2.0, 0.5].map(|ratio| Ratio::of(&rounds(|_| ratio, &mut rng), 1, &mut rng));
        let mean = Ratio::geometric_mean(&[&twice, &half]).unwrap();
        assert!(mean.low < 1.0 && 1.0 < mean.high && mean.high / mean.low < 1.1, "{mean:?}");
    }
}
