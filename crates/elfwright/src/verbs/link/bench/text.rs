//! A benchmark's table: for a terminal, as Markdown and as CSV.

use std::fmt;

use anstyle::{AnsiColor, Style};
use elfwright_link::bench::{Ratio, Ratios, Setting, Speed};
use indicatif::HumanBytes;

use super::report::{Described, Report, Row};
use crate::verbs::link::table::Table;

/// A name, and the way to its ratio.
pub(super) type Figure = (&'static str, fn(&Ratios) -> &Ratio);

pub(super) const FIGURES: [Figure; 3] = [
    ("wall", |ratios| &ratios.wall),
    ("cpu", |ratios| &ratios.cpu),
    ("memory", |ratios| &ratios.memory),
];

pub(super) fn table(report: &Report) -> Table {
    let has_instructions = report.has_instructions();
    let row = |row: &Row| {
        let medians = row.median.map(|median| {
            [
                time(median.wall_seconds),
                time(median.cpu_seconds),
                HumanBytes(median.peak_bytes as u64).to_string(),
            ]
        });
        let ratios = FIGURES.map(|(_, figure)| row.ratio(figure).map(interval).unwrap_or_default());
        let mut cells = vec![row.case.clone(), row.linker.clone()];
        cells.extend(medians.unwrap_or_default().into_iter().chain(ratios));
        if has_instructions {
            let millions = |count: f64| format!("{:.1} M", count / 1e6);
            let count = row.median.and_then(|median| median.instructions).map(millions);
            let ratio = row.instruction_ratio().map(|ratio| format!("{:.4}", ratio.estimate));
            cells.extend([count, ratio].map(Option::unwrap_or_default));
        }
        let size = row.median.map(|_| HumanBytes(row.runs.output_bytes).to_string());
        cells.extend([
            size.unwrap_or_default(),
            row.bytes().into(),
            row.output().into(),
            row.outcome(),
        ]);
        let style = match row.verdict {
            Some(Speed::Faster) => AnsiColor::Green.on_default(),
            Some(Speed::Slower) => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        (cells, style)
    };
    let mut headings = vec![
        "case",
        "linker",
        ">wall",
        ">CPU",
        ">memory",
        "wall ratio",
        "CPU ratio",
        "memory ratio",
    ];
    if has_instructions {
        headings.extend([">instructions", ">instruction ratio"]);
    }
    headings.extend([">size", "bytes", "output", "verdict"]);
    Table { headings, rows: report.rows().map(row).collect() }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", table(self), self.method())?;
        self.contenders.iter().try_for_each(|contender| writeln!(f, "  {contender}"))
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
    let contenders: String =
        report.contenders.iter().map(|it| format!("- {}\n", escape(&it.to_string()))).collect();
    let (titles, method) = (line(&table.titles()), escape(&report.method()));
    Ok(format!("{titles}{rule}|\n{rows}\n{method}\n\n{contenders}").into())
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
    let end = [
        "output",
        "verdict",
        "failure",
        "output_bytes",
        "bytes",
        "instructions",
        "instructions_ratio",
        "flags",
        "cpu",
        "file_system",
        "date",
    ];
    writer.write_record([&start[..], &ratios.concat(), &end.map(String::from)].concat())?;
    let Setting { date, cpu, file_system, .. } = &report.setting;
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
        let instructions = row.median.and_then(|median| median.instructions);
        let contender = report.contenders.iter().find(|contender| contender.name == row.linker);
        let end = [
            row.output().into(),
            row.outcome(),
            text(row.runs.failure.as_deref().unwrap_or_default()),
            row.median.map(|_| row.runs.output_bytes.to_string()).unwrap_or_default(),
            row.bytes().into(),
            instructions.map(|count| format!("{count:.0}")).unwrap_or_default(),
            row.instruction_ratio().map(|it| format!("{:.6}", it.estimate)).unwrap_or_default(),
            contender.map(Described::changes).unwrap_or_default(),
            text(cpu),
            text(file_system),
            date.clone(),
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
