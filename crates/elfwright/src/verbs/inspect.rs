use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::AnsiColor;
use elfwright_debuginfo::{Description, Role, describe};
use elfwright_elf::{ByteOrder, Elf, Printable};
use elfwright_locate::{Attempt, Verdict, Wanted};
use elfwright_symbolize::name_tables;
use indicatif::HumanBytes;
use serde::Serialize;

use super::shown;
use crate::lookup::SearchOptions;
use crate::terminal::{self, BOLD, ResultFormat, count};

const LARGEST_SHOWN: usize = 15;
const LABEL_WIDTH: usize = "split DWARF".len();
const BAR_WIDTH: f64 = 24.0;
/// A longer name pushes its own row to the right, not the whole table.
const MAX_NAME_WIDTH: usize = 40;

/// Show what a file is, where its debug info is, and where its bytes go
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright inspect app app.debug
  elfwright inspect --json app | jq -r '.[0].build_id'")]
pub(crate) struct Args {
    /// ELF files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// List every section, not only the largest
    #[arg(short, long)]
    all: bool,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Inspection {
    files: Vec<FileReport>,
    /// How many sections the text lists for each file.
    #[serde(skip)]
    rows: usize,
}

#[derive(Serialize)]
struct FileReport {
    path: String,
    kind: Role,
    class: u64,
    byte_order: &'static str,
    machine: String,
    size: u64,
    /// Of a module that is compressed as a whole. The sizes are those of the file within.
    compression: Option<String>,
    build_id: Option<String>,
    debug_link: Option<LinkReport>,
    payload_size: u64,
    signed: bool,
    /// Each place where debug info was looked for.
    search: Vec<Attempt>,
    link_reproducer: bool,
    shrunk: bool,
    sections: Vec<SectionRow>,
}

#[derive(Serialize)]
struct LinkReport {
    name: String,
    crc: String,
}

#[derive(Clone, Default, Serialize)]
struct SectionRow {
    name: String,
    stored: u64,
    inflated: u64,
    compression: Option<String>,
    debug_info: bool,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let locator = self.search.locator()?;
        let inspect = |path: &PathBuf| -> elfwright_debuginfo::Result<_> {
            let elf = Elf::open(path)?;
            let description = describe(&elf)?;
            let located = locator.locate(elf);
            let search = [located.attempts(), &name_tables(&located)].concat();
            Ok(FileReport::new(path, description, search))
        };
        let files: Vec<_> = self
            .files
            .iter()
            .filter_map(|path| inspect(path).map_err(terminal::error).ok())
            .collect();
        let any_failed = files.len() < self.files.len();
        self.format.beside([]).print(&Inspection {
            files,
            rows: if self.all { usize::MAX } else { LARGEST_SHOWN },
        })?;
        Ok(terminal::exit_code(any_failed))
    }
}

impl FileReport {
    fn new(path: &Path, description: Description, search: Vec<Attempt>) -> Self {
        let header = description.header;
        let rows = description.sections.into_iter().map(|section| SectionRow {
            name: Printable(&section.name).to_string(),
            stored: section.stored,
            inflated: section.inflated,
            compression: section.format.map(|format| format.to_string()),
            debug_info: section.is_debug_info,
        });
        Self {
            path: shown(path),
            kind: description.role,
            class: header.encoding.word_size() * 8,
            byte_order: if header.encoding.byte_order == ByteOrder::Little {
                "little"
            } else {
                "big"
            },
            machine: match header.machine.name() {
                Some(name) => name.trim_start_matches("EM_").to_lowercase(),
                None => format!("machine {}", header.machine.0),
            },
            size: description.size,
            compression: description.wrapping.map(|wrapping| wrapping.to_string()),
            build_id: description.build_id.map(hex::encode),
            debug_link: (description.debug_link).map(|link| LinkReport {
                name: Printable(&link.name).to_string(),
                crc: format!("{:08x}", link.crc),
            }),
            payload_size: description.payload_size,
            signed: description.is_signed,
            search,
            link_reproducer: description.has_link_reproducer,
            shrunk: description.is_shrunk,
            sections: rows.collect(),
        }
    }

    /// The largest sections, then what makes up the rest of the file.
    fn rows(&self, limit: usize) -> Vec<SectionRow> {
        let mut rows = self.sections.clone();
        rows.sort_by_key(|row| Reverse(row.stored));
        let others = rows.split_off(limit.min(rows.len()));
        let unaccounted =
            self.size - self.payload_size - self.sections.iter().map(|row| row.stored).sum::<u64>();
        let rest = [
            (count(others.len(), "other section"), others.iter().map(|row| row.stored).sum()),
            ("appended payload".into(), self.payload_size),
            ("headers and padding".into(), unaccounted),
        ];
        let row = |(name, stored)| SectionRow {
            name: format!("({name})"),
            stored,
            inflated: stored,
            ..SectionRow::default()
        };
        rows.extend(rest.into_iter().filter(|&(_, size)| size > 0).map(row));
        rows
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, limit: usize) -> fmt::Result {
        let Self { path, kind, class, byte_order, machine, .. } = self;
        let signed = if self.signed { "signed " } else { "" };
        let size = HumanBytes(self.size);
        writeln!(
            f,
            "{BOLD}{path}{BOLD:#}: {signed}{kind}, {machine}, ELF{class} {byte_order}-endian, {size}"
        )?;
        if let Some(format) = &self.compression {
            writeln!(f, "  compressed  with {format}; the sizes are those of the file within")?;
        }
        writeln!(f, "  build ID    {}", self.build_id.as_deref().unwrap_or("none"))?;
        match &self.debug_link {
            Some(LinkReport { name, crc }) => writeln!(f, "  debug link  {name} (CRC {crc})")?,
            None => writeln!(f, "  debug link  none")?,
        }
        self.write_search(f)?;
        if self.shrunk {
            writeln!(f, "  shrunk      yes: its DWARF was rewritten to say each thing once")?;
        }
        if self.link_reproducer {
            writeln!(f, "  reproducer  every input of its link; see `elfwright link list`")?;
        }

        self.write_sections(f, limit)
    }

    /// Each place that was tried, under what was looked for, and then the tables of names.
    fn write_search(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tables, files): (Vec<_>, Vec<_>) =
            self.search.iter().partition(|attempt| attempt.wanted == Wanted::Names);
        for group in files.chunk_by(|left, right| left.wanted == right.wanted) {
            writeln!(f, "  {:LABEL_WIDTH$} {}", group[0].wanted, group[0])?;
            for attempt in &group[1..] {
                writeln!(f, "  {:LABEL_WIDTH$} {attempt}", "")?;
            }
        }
        let found = tables.iter().filter(|table| table.verdict == Verdict::Found);
        let names: Vec<_> = found.map(|table| table.place.as_str()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        writeln!(f, "  {:LABEL_WIDTH$} {names}", Wanted::Names)
    }

    fn write_sections(&self, f: &mut fmt::Formatter<'_>, limit: usize) -> fmt::Result {
        let rows = self.rows(limit);
        let longest_name = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
        let width = longest_name.clamp("section".len(), MAX_NAME_WIDTH);
        let largest = rows.iter().map(|row| row.stored).fold(1, u64::max);
        writeln!(
            f,
            "\n  {BOLD}{:width$}  {:>11}  {:>11}  {:8}  {:>6}{BOLD:#}",
            "section", "stored", "inflated", "format", "share"
        )?;
        for row in rows {
            let [stored, inflated] =
                [row.stored, row.inflated].map(|size| HumanBytes(size).to_string());
            let share = 100.0 * row.stored as f64 / self.size as f64;
            let format = row.compression.unwrap_or_default();
            write!(
                f,
                "  {:width$}  {stored:>11}  {inflated:>11}  {format:8}  {share:5.1}%",
                row.name
            )?;
            let bar = "█".repeat((BAR_WIDTH * row.stored as f64 / largest as f64).round() as usize);
            let colour =
                if row.debug_info { AnsiColor::Cyan } else { AnsiColor::Green }.on_default();
            if bar.is_empty() { writeln!(f) } else { writeln!(f, "  {colour}{bar}{colour:#}") }?;
        }
        Ok(())
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, file) in self.files.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            file.write(f, self.rows)?;
        }
        Ok(())
    }
}
