use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use elfwright_store::{CollectOptions, Collected, Tally, Upkeep};
use indicatif::HumanBytes;
use serde::Serialize;

use super::builds::DryRun;
use crate::store_options::StoreOptions;
use crate::terminal::{ResultFormat, count};

/// Delete what no build needs any more
#[derive(clap::Args)]
#[command(after_help = "\
It is safe while publishers and servers are running.

Examples:
  elfwright store gc --store /srv/debug --dry-run
  elfwright store gc --store s3://symbols/prod")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreOptions,

    /// Spare a blob that no build has ever named until it is this old [default: 1h]
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    grace: Option<Duration>,

    #[command(flatten)]
    run: DryRun,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Collection {
    dry_run: bool,
    #[serde(flatten)]
    collected: Collected,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open()?;
        let grace = self.grace.unwrap_or(CollectOptions::default().grace);
        let options = CollectOptions { grace, deleting: self.run.deleting() };
        let collected = Upkeep::new(&store)?.collect_garbage(options)?;
        self.format.beside([]).print(&Collection { dry_run: self.run.dry_run, collected })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Collected { blobs, dwz_files, leftovers, spared } = self.collected;
        let total =
            |it: Tally, noun| format!("{} ({})", count(it.files, noun), HumanBytes(it.bytes));
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        write!(f, "{verb} {}", total(blobs, "blob"))?;
        if dwz_files > 0 {
            write!(f, ", among them {}", count(dwz_files, "dwz file"))?;
        }
        if leftovers.files > 0 {
            write!(f, ", and {}", total(leftovers, "leftover"))?;
        }
        if spared.files > 0 {
            write!(f, "; spared {} that a publisher may yet name", total(spared, "blob"))?;
        }
        writeln!(f)
    }
}
