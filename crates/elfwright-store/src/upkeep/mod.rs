//! Listing, checking and shrinking a store, while others use it.

mod catalog;
mod collect;
mod index;
mod list;
mod released;
mod remove;
mod verify;

pub use collect::{CollectOptions, Collected, Tally};
pub use list::{BuildList, StoredBuild};
use rayon::{ThreadPool, ThreadPoolBuilder};
pub use remove::{KeptBuild, Removed, Selection, WhyKept};
pub use verify::{Flaw, FlawKind, Verified};

use crate::store::Writer;
use crate::{Location, Result, Store};

/// A bucket is slow to answer, but answers many at once.
const REQUESTS_AT_ONCE: usize = 16;

/// Whether to delete, or only to tell what would go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deleting {
    /// Delete.
    #[default]
    ForReal,
    /// Write nothing at all.
    DryRun,
}

/// Lists, removes, collects and verifies. All of it is safe beside running publishers and servers.
pub struct Upkeep<'a> {
    writer: Writer<'a>,
    /// For a bucket. A folder is read on the usual threads.
    waiting_threads: Option<ThreadPool>,
}

impl<'a> Upkeep<'a> {
    /// Fails unless `store` is a folder or a bucket that has been published to.
    pub fn new(store: &'a Store) -> Result<Self> {
        let writer = Writer::open_existing(store)?;
        let start = || ThreadPoolBuilder::new().num_threads(REQUESTS_AT_ONCE).build();
        let is_bucket = matches!(store.location(), Location::Bucket { .. });
        let waiting_threads = is_bucket.then(start).transpose();
        let waiting_threads =
            waiting_threads.map_err(|why| store.failed(std::io::Error::other(why)))?;
        Ok(Self { writer, waiting_threads })
    }

    fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.waiting_threads {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
