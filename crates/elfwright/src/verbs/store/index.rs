use std::fmt;
use std::process::ExitCode;

use elfwright_store::{BuildId, Indexing, Upkeep};
use indicatif::HumanBytes;
use serde::Serialize;

use super::builds::build_id;
use crate::store_options::StoreOptions;
use crate::terminal::{self, ResultFormat, count};

/// Make the indexes that are missing or damaged, from which `symbolize` answers at once
#[derive(clap::Args)]
#[command(after_help = "\
`publish` makes an index for each build. This is for those that came another way.

Examples:
  elfwright store index --store /srv/debug")]
pub(crate) struct Args {
    /// Build IDs, in hexadecimal [default: all]
    #[arg(value_name = "ID", value_parser = build_id)]
    ids: Vec<BuildId>,

    #[command(flatten)]
    store: StoreOptions,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Default, Serialize)]
struct Indexed {
    made: usize,
    bytes: u64,
    present: usize,
    nothing_to_index: usize,
    failed: Vec<Failure>,
}

#[derive(Serialize)]
struct Failure {
    build_id: String,
    message: String,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open()?;
        let upkeep = Upkeep::new(&store)?;
        let mut indexed = Indexed::default();
        let is_whole_store = self.ids.is_empty();
        for id in if is_whole_store { upkeep.build_ids()? } else { self.ids } {
            match upkeep.add_index(&id) {
                Ok(Some(Indexing::Made(bytes))) => {
                    indexed.made += 1;
                    indexed.bytes += bytes;
                }
                Ok(Some(Indexing::Present)) => indexed.present += 1,
                Ok(Some(Indexing::NothingToIndex)) => indexed.nothing_to_index += 1,
                Ok(Some(Indexing::Impossible(why))) => indexed.fail(&id, why),
                // It has been removed since it was listed.
                Ok(None) if is_whole_store => {}
                Ok(None) => indexed.fail(&id, "the store does not have it"),
                Err(error) => indexed.fail(&id, error),
            }
        }
        self.format.beside([]).print(&indexed)?;
        Ok(terminal::exit_code(!indexed.failed.is_empty()))
    }
}

impl Indexed {
    fn fail(&mut self, id: &BuildId, why: impl fmt::Display) {
        terminal::warning(format_args!("{id} gets no index: {why}"));
        self.failed.push(Failure { build_id: id.to_string(), message: why.to_string() });
    }
}

impl fmt::Display for Indexed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { made, bytes, present, .. } = self;
        let (made, bytes) = (count(*made, "build"), HumanBytes(*bytes));
        writeln!(f, "indexed {made} ({bytes}); {present} had an index already")
    }
}
