use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use elfwright_link::{Link, Summary};
use indicatif::HumanBytes;
use serde::Serialize;

use super::options::Choice;
use super::table::Table;
use crate::terminal::ResultFormat;

/// List the links in a recording, a binary, a tar or a suite
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link list elfwright-links
  elfwright link list --all --only 'lib*.so' elfwright-links")]
pub(crate) struct Args {
    /// A recording, a binary with .lld_repro, a tar from lld, mold or `link pack`, or a suite
    #[arg(default_value = "elfwright-links")]
    source: PathBuf,

    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Listing(Vec<ListedLink>);

#[derive(Serialize)]
struct ListedLink {
    name: String,
    #[serde(flatten)]
    link: Summary,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let links = self.choice.among(Link::all_in(&self.source)?)?;
        let rows =
            links.into_iter().map(|(name, link)| ListedLink { name, link: link.summary().clone() });
        self.format.beside([]).print(&Listing(rows.collect()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl ListedLink {
    fn cells(&self) -> (Vec<String>, Style) {
        let Self { name, link } = self;
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let failure =
            link.status.filter(|&status| status != 0).map(|status| format!("failed with {status}"));
        let style = if failure.is_some() { AnsiColor::Red.on_default() } else { Style::new() };
        let marks = [(link.probe, "probe"), (link.superseded, "linked again later")];
        let notes =
            failure.into_iter().chain(marks.iter().filter(|mark| mark.0).map(|mark| mark.1.into()));
        let cells = vec![
            name.clone(),
            or_dash(link.architecture.clone()),
            link.linker.name.clone(),
            or_dash(link.inputs.map(|inputs| inputs.to_string())),
            or_dash(link.input_size.map(|size| HumanBytes(size).to_string())),
            link.output.clone(),
            notes.collect::<Vec<_>>().join(", "),
        ];
        (cells, style)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = vec!["case", "machine", "linker", ">inputs", ">size", "output", ""];
        Table { headings, rows: self.0.iter().map(ListedLink::cells).collect() }.fmt(f)
    }
}
