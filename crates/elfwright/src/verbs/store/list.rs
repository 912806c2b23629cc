use std::fmt;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use elfwright_store::{BuildId, Upkeep};
use serde::Serialize;

use super::builds::{BuildLine, build_id};
use crate::store_options::StoreOptions;
use crate::terminal::ResultFormat;

/// Show each build: its ID, when it was published, its rank, size and name
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright store list --store /srv/debug
  elfwright store list --store s3://symbols/prod --limit 1000 --json")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreOptions,

    /// Show no more than N builds
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// Start after this build, the last of the page before
    #[arg(long, value_name = "ID", value_parser = build_id)]
    after: Option<BuildId>,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Page {
    builds: Vec<BuildLine>,
    next: Option<String>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open()?;
        let limit = self.limit.map_or(usize::MAX, NonZeroUsize::get);
        let list = Upkeep::new(&store)?.list(self.after.as_ref(), limit)?;
        let page = Page {
            builds: list.builds.into_iter().map(BuildLine::from).collect(),
            next: list.next.map(|id| id.to_string()),
        };
        self.format.beside([]).print(&page)?;
        if let Some(next) = page.next.filter(|_| !self.format.is_json()) {
            crate::terminal::note(format_args!("there are more; go on with --after {next}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.builds.iter().try_for_each(|build| build.fmt(f))
    }
}
