//! A benchmark as one page, with no script and nothing to fetch.

use elfwright_link::bench::{Ratio, Speed};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::report::{Report, Row};
use super::text::{FIGURES, interval, table, time};

const STYLE: &str = include_str!("page.css");
/// Ticks for a logarithmic axis, from fine to coarse.
const RATIO_STEPS: [f64; 7] = [1.01, 1.02, 1.05, 1.1, 1.25, 2.0, 10.0];
const TICKS_EACH_SIDE: f64 = 3.0;

type Verdict = fn(&Row) -> Option<Speed>;

/// One for each of [`FIGURES`].
const PLOTS: [(&str, Verdict); 3] = [
    ("Wall time", |row| row.verdict),
    ("CPU time", |row| row.cpu_verdict),
    ("Peak memory", |_| None),
];

pub(super) fn page(report: &Report) -> anyhow::Result<Vec<u8>> {
    let means_first = report.geometric_means.iter().chain(&report.results);
    let compared: Vec<_> = means_first.filter(|row| row.runs.ratios.is_some()).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Link benchmark" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "Link benchmark" }
                (headline(report))
                p { (report.method()) }
                (contenders(report))
                @if !compared.is_empty() {
                    @for ((title, verdict), (_, figure)) in PLOTS.into_iter().zip(FIGURES) {
                        h2 { (title) ", as a ratio to " (report.contenders[0].name) }
                        (forest(&compared, verdict, |row| row.ratio(figure)))
                    }
                    @if report.has_instructions() {
                        h2 { "Instructions, as a ratio to " (report.contenders[0].name) }
                        (forest(&compared, |_| None, Row::instruction_ratio))
                    }
                }
                h2 { "Wall time of every run" }
                @for rows in report.cases() { h3 { (rows[0].case) } (strips(rows)) }
                h2 { "All figures" }
                (figures(report))
            }
        }
    };
    Ok(page.into_string().into())
}

/// The answer, for a reader who goes no further.
fn headline(report: &Report) -> Markup {
    html! {
        @for row in &report.geometric_means {
            @if let Some(wall) = row.ratio(|ratios| &ratios.wall) {
                p.headline {
                    (row.case) ": " b { (row.linker) } " takes " b { (interval(wall)) }
                    " of the wall time of " (report.contenders[0].name) ", " b { (row.outcome()) }
                }
            }
        }
    }
}

fn contenders(report: &Report) -> Markup {
    html! {
        table {
            @for contender in &report.contenders {
                tr { th { (contender.name) } td { (contender.version) } td { (contender.changes()) } td.faint { (contender.variants.join(", ")) } }
            }
        }
    }
}

fn figures(report: &Report) -> Markup {
    let table = table(report);
    let is_number = |column: usize| table.headings[column].starts_with('>');
    html! {
        div.wide { table {
            tr { @for (column, title) in table.titles().iter().enumerate() { th.number[is_number(column)] { (title) } } }
            @for (cells, _) in &table.rows {
                tr { @for (column, cell) in cells.iter().enumerate() { td.number[is_number(column)] { (cell) } } }
            }
        } }
    }
}

/// A position along an axis that runs from 0 to 1.
fn along(share: f64) -> String {
    format!("{:.2}%", 100.0 * share.clamp(0.0, 1.0))
}

fn grid_lines(ticks: &[(f64, String)]) -> Markup {
    html! { @for (at, _) in ticks { line.grid x1=(along(*at)) x2=(along(*at)) y1="0" y2="100%" {} } }
}

fn axis(ticks: &[(f64, String)]) -> Markup {
    html! {
        span {} span {}
        svg { @for (at, label) in ticks { text x=(along(*at)) y="16" { (label) } } }
        span {}
    }
}

/// Each ratio as a dot on its interval, on a logarithmic axis with 1 in the middle.
fn forest<'a>(
    rows: &[&'a Row],
    verdict: Verdict,
    ratio_of: impl Fn(&'a Row) -> Option<&'a Ratio>,
) -> Markup {
    let rows: Vec<_> = rows.iter().filter_map(|&row| Some((row, ratio_of(row)?))).collect();
    let widest = rows
        .iter()
        .flat_map(|(_, ratio)| [ratio.low, ratio.high])
        .map(|end| end.ln().abs())
        .fold(0.0, f64::max);
    let steps = RATIO_STEPS.map(f64::ln);
    let step = steps.into_iter().find(|step| widest <= step * TICKS_EACH_SIDE).unwrap_or(widest);
    let count = (widest / step).ceil().max(1.0) as i32;
    let place = |ratio: f64| 0.5 + ratio.ln() / (2.0 * step * f64::from(count));
    let ticks = (-count..=count).map(|index| (step * f64::from(index)).exp());
    let ticks: Vec<_> = ticks.map(|ratio| (place(ratio), format!("{ratio:.2}"))).collect();
    html! {
        div.plot {
            @for (row, ratio) in rows {
                span.mean[row.median.is_none()] { (row.case) } span { (row.linker) }
                svg.faster[verdict(row) == Some(Speed::Faster)].slower[verdict(row) == Some(Speed::Slower)] {
                    (grid_lines(&ticks))
                    line.one x1="50%" x2="50%" y1="0" y2="100%" {}
                    line.interval x1=(along(place(ratio.low))) x2=(along(place(ratio.high))) y1="50%" y2="50%" {}
                    circle cx=(along(place(ratio.estimate))) cy="50%" r="4" {}
                }
                span { (interval(ratio)) @if let Some(verdict) = verdict(row) { " " (verdict) } }
            }
            (axis(&ticks))
        }
    }
}

/// Each run as a dot, on an axis from zero.
fn strips(rows: &[Row]) -> Markup {
    let longest = rows
        .iter()
        .flat_map(|row| &row.runs.samples)
        .map(|sample| sample.wall_seconds)
        .fold(1e-3, f64::max);
    let power = 10f64.powf((longest / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| step * 5.0 >= longest);
    let step = step.unwrap_or(10.0 * power);
    let count = (longest / step).ceil();
    let place = |seconds: f64| along(seconds / (step * count));
    let ticks: Vec<_> = (0..=count as u32)
        .map(f64::from)
        .map(|index| (index / count, time(index * step)))
        .collect();
    html! {
        div.plot {
            @for row in rows {
                span {} span { (row.linker) }
                svg {
                    (grid_lines(&ticks))
                    @for (round, sample) in row.runs.samples.iter().enumerate() {
                        circle.run cx=(place(sample.wall_seconds)) cy=(6 + round * 5 % 13) r="3" {
                            title { "round " (round + 1) ": " (time(sample.wall_seconds)) }
                        }
                    }
                    @if let Some(median) = row.median {
                        line.one x1=(place(median.wall_seconds)) x2=(place(median.wall_seconds)) y1="2" y2="22" {}
                    }
                }
                span { @if let Some(median) = row.median { (time(median.wall_seconds)) } @if let Some(failure) = &row.runs.failure { (failure) } }
            }
            (axis(&ticks))
        }
    }
}
