use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use elfwright_debuginfo::batch::Workers;
use elfwright_link::{Link, extract, extract_as};
use rayon::prelude::*;
use serde::Serialize;

use super::options::Unpacking;
use crate::terminal::{self, ProgressBar, ResultFormat};
use crate::verbs::shown;

/// Unpack links into a suite: one folder for each, named after its output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link extract elfwright-links -o suite
  elfwright link extract result/lib/libxul.so --name firefox -o suite")]
pub(crate) struct Args {
    /// Recordings, binaries with .lld_repro, or tars from lld, mold or `link pack`
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,

    /// The folder to create or add to
    #[arg(short, long, value_name = "SUITE")]
    output: PathBuf,

    /// The name of the case, if there is only one
    #[arg(long)]
    name: Option<PathBuf>,

    #[command(flatten)]
    unpacking: Unpacking,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Cases(Vec<Case>);

#[derive(Serialize)]
struct Case {
    folder: String,
    new: bool,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let opened =
            self.sources.iter().map(|source| Link::all_in(source).map_err(terminal::error));
        let sources: Vec<_> = opened.flatten().collect();
        if sources.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        let any_unread = sources.len() < self.sources.len();
        let links = self.unpacking.choice.among(sources.concat())?;
        ensure!(
            self.name.is_none() || links.len() == 1,
            "--name is for one link, and there are {}; see --only",
            links.len()
        );

        let size = |link: &Link| link.summary().input_size.unwrap_or_default();
        let bar = ProgressBar::default();
        let total = links.iter().fold(0, |sum: u64, (_, link)| sum.saturating_add(size(link)));
        let show = |progress| bar.update(progress);
        let workers = Workers::for_bytes(total, &show);
        let unpack = |(name, link): &(String, Link)| {
            let extracted = match &self.name {
                Some(name) => extract_as(link, name, &self.output, self.unpacking.limit()),
                None => extract(link, name, &self.output, self.unpacking.limit()),
            };
            workers.advance(size(link));
            extracted
        };
        let results: Vec<_> = links.par_iter().map(unpack).collect();
        drop(bar);

        let extracted =
            results.into_iter().filter_map(|result| result.map_err(terminal::error).ok());
        let cases: Vec<_> =
            extracted.map(|case| Case { folder: shown(&case.folder), new: case.is_new }).collect();
        let any_failed = any_unread || cases.len() < links.len();
        self.format.beside([]).print(&Cases(cases))?;
        Ok(terminal::exit_code(any_failed))
    }
}

impl fmt::Display for Cases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = |case: &Case| if case.new { "" } else { " (already there)" };
        self.0.iter().try_for_each(|case| writeln!(f, "{}{}", case.folder, note(case)))
    }
}
