//! A benchmark's table: for a terminal, as Markdown and as CSV.

use std::fmt;

use anstyle::{AnsiColor, Style};
use elfwright_link::bench::{Ratio, Ratios, Speed};
use indicatif::HumanBytes;

use super::report::{Report, Row};
use crate::verbs::link::table::Table;

/// A name, and the way to its ratio.
pub(super) type Figure = (&'static str, fn(&Ratios) -> &Ratio);

pub(super) const FIGURES: [Figure; 3] = [
    ("wall", |ratios| &ratios.wall),
    ("cpu", |ratios| &ratios.cpu),
    ("memory", |ratios| &ratios.memory),
];

pub(super) fn table(report: &Report) -> Table {
    let row = |row: &Row| {
        let medians = row.median.map(|median| {
            [
                time(median.wall_seconds),
                time(median.cpu_seconds),
                HumanBytes(median.peak_bytes as u64).to_string(),
            ]
        });
        let ratios = FIGURES.map(|(_, figure)| row.ratio(figure).map(interval).unwrap_or_default());
        let names = [row.case.clone(), row.linker.clone()];
        let cells = [
            &names[..],
            &medians.unwrap_or_default(),
            &ratios,
            &[row.output().into(), row.outcome()],
        ]
        .concat();
        let style = match row.verdict {
            Some(Speed::Faster) => AnsiColor::Green.on_default(),
            Some(Speed::Slower) => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        (cells, style)
    };
    let headings = &[
        "case",
        "linker",
        ">wall",
        ">CPU",
        ">memory",
        "wall ratio",
        "CPU ratio",
        "memory ratio",
        "output",
        "verdict",
    ];
    Table { headings, rows: report.rows().map(row).collect() }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", table(self), self.method())
    }
}

pub(super) fn interval(Ratio { estimate, low, high, .. }: &Ratio) -> String {
    format!("{estimate:.2} ({low:.2}-{high:.2})")
}

pub(super) fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

pub(super) fn markdown(report: &Report) -> anyhow::Result<Vec<u8>> {
    // CommonMark lets any punctuation be escaped. These start markup, HTML, links or emoji.
    let escape = |text: &str| -> String {
        let escaped = |letter| {
            r"\`*_[]<>|&~#!$@:".contains(letter).then_some('\\').into_iter().chain([letter])
        };
        text.chars().flat_map(escaped).collect()
    };
    let line = |cells: &[String]| {
        format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| escape(cell))).join(" | "))
    };
    let table = table(report);
    let rule: String = table
        .headings
        .iter()
        .map(|heading| if heading.starts_with('>') { "|--:" } else { "|---" })
        .collect();
    let rows: String = table.rows.iter().map(|(cells, _)| line(cells)).collect();
    Ok(format!("{}{rule}|\n{rows}\n{}\n", line(&table.titles()), escape(&report.method())).into())
}

pub(super) fn csv(report: &Report) -> anyhow::Result<Vec<u8>> {
    // A spreadsheet would run a cell that starts like a formula.
    let text = |text: &str| match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text.to_owned(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let start = ["case", "linker", "wall_seconds", "cpu_seconds", "peak_bytes"].map(String::from);
    let ratios =
        FIGURES.map(|(figure, _)| ["ratio", "low", "high"].map(|part| format!("{figure}_{part}")));
    writer.write_record(
        [&start[..], &ratios.concat(), &["output", "verdict", "failure"].map(String::from)]
            .concat(),
    )?;
    for row in report.rows() {
        let medians = row.median.map(|median| {
            [
                format!("{:.6}", median.wall_seconds),
                format!("{:.6}", median.cpu_seconds),
                format!("{:.0}", median.peak_bytes),
            ]
        });
        let ends =
            |ratio: &Ratio| [ratio.estimate, ratio.low, ratio.high].map(|end| format!("{end:.4}"));
        let ratios = FIGURES.map(|(_, figure)| row.ratio(figure).map(ends).unwrap_or_default());
        let end = [
            row.output().into(),
            row.outcome(),
            text(row.runs.failure.as_deref().unwrap_or_default()),
        ];
        writer.write_record(
            [
                &[text(&row.case), text(&row.linker)][..],
                &medians.unwrap_or_default(),
                &ratios.concat(),
                &end,
            ]
            .concat(),
        )?;
    }
    Ok(writer.into_inner()?)
}
