//! The fetches that are under way, and those that have lately come to nothing.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::relays::Relays;

const REMEMBER_MISS: Duration = Duration::from_secs(60);
const REMEMBER_FAILURE: Duration = Duration::from_secs(5);
/// Anybody can ask for any number of IDs.
const MAX_REMEMBERED: usize = 50_000;

/// How a fetch has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::server) enum Fetched {
    /// Nobody has it, or only a poorer debug file, which has been stored.
    Missing,
    /// Nobody had it, but the request came round to a server that is still asking others.
    CameBack,
    Failed,
    Stored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Asking,
    Receiving,
    Done(Fetched),
}

/// The hash of a query, which takes little room however long a source's path is.
pub(super) type FileKey = blake3::Hash;

#[derive(Debug, Default)]
pub(super) struct Flights {
    /// The relays are those of a request that could not wait for the flight which all others share.
    pub(super) under_way: HashMap<(FileKey, Relays), watch::Receiver<Stage>>,
    remembered: HashMap<FileKey, (Fetched, Instant)>,
    oldest_first: VecDeque<FileKey>,
}

impl Flights {
    pub(super) fn recall(&self, file: &FileKey) -> Option<Fetched> {
        let &(fetched, until) = self.remembered.get(file)?;
        (Instant::now() < until).then_some(fetched)
    }

    pub(super) fn remember(&mut self, file: FileKey, fetched: Fetched) {
        let period = match fetched {
            Fetched::Missing => REMEMBER_MISS,
            Fetched::Failed => REMEMBER_FAILURE,
            Fetched::CameBack | Fetched::Stored => return,
        };
        if self.remembered.insert(file, (fetched, Instant::now() + period)).is_none() {
            self.oldest_first.push_back(file);
        }
        if self.oldest_first.len() > MAX_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.remembered.remove(&oldest);
        }
    }
}
