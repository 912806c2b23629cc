use std::fmt;
use std::process::ExitCode;

use elfwright_store::{Flaw, FlawKind, Upkeep, Verified};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::store_options::StoreOptions;
use crate::terminal::{self, ProgressBar, ResultFormat, count};

/// Read the whole store, and name each file that is lost or damaged
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if anything is wrong.

Examples:
  elfwright store verify --store /srv/debug
  elfwright store verify --store s3://symbols/prod --json")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreOptions,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Findings(Verified);

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (store, bar) = (self.store.open()?, ProgressBar::default());
        let findings = Findings(Upkeep::new(&store)?.verify(&|progress| bar.update(progress))?);
        drop(bar);
        self.format.beside([]).print(&findings)?;
        Ok(terminal::exit_code(!findings.0.flaws.is_empty()))
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verified { builds, blobs, bytes, flaws } = &self.0;
        for Flaw { key, kind, message, records } in flaws {
            let state = match kind {
                FlawKind::Lost => "is lost",
                FlawKind::Damaged => "is damaged",
                FlawKind::Unreadable => "cannot be read",
            };
            writeln!(f, "{key} {state}: {message}")?;
            records.iter().try_for_each(|record| writeln!(f, "  needed by {record}"))?;
        }
        let verdict =
            if flaws.is_empty() { "all in order".into() } else { count(flaws.len(), "flaw") };
        let (builds, blobs) = (count(*builds, "build"), count(*blobs, "blob"));
        writeln!(f, "checked {builds}, {blobs} ({}): {verdict}", HumanBytes(*bytes))
    }
}
