//! What is left alone for a while after a time-out, so that nobody waits for it twice.
//!
//! A server that is slow with one file is unpacking it, and still has the others. A whole origin is
//! left alone only if it cannot be reached, or is silent about several files in a row.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::FetchOptions;
use super::cache::Cache;
use crate::{BuildId, Error, FetchFault, Result};

const REST: Duration = Duration::from_secs(60);
const MAX_IN_A_ROW: usize = 3;

pub(super) struct Silences {
    /// With the time-outs: a longer one is a new question, which earlier silence does not answer.
    origin: String,
    /// The cache tells other processes, but may be read-only.
    recent: Mutex<HashMap<String, Instant>>,
    in_a_row: AtomicUsize,
}

impl Silences {
    pub(super) fn of(origin: &str, options: &FetchOptions) -> Self {
        let origin = format!("{origin} {:?} {:?}", options.connect_timeout, options.timeout);
        Self { origin, recent: Mutex::default(), in_a_row: AtomicUsize::new(0) }
    }

    /// Calls `fetch`, unless the origin or this file of it is being left alone.
    pub(super) fn unless_resting<T>(
        &self,
        cache: &Cache,
        id: &BuildId,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let file = format!("{} {id}", self.origin);
        if self.is_resting(cache, &self.origin) || self.is_resting(cache, &file) {
            return Err(FetchFault::LeftAlone.into());
        }
        let rest = |what: &str| {
            cache.mark_silent(what);
            self.remember(what);
        };
        let fetched = fetch();
        match &fetched {
            Err(Error::Fetch(FetchFault::Unreachable(_))) => rest(&self.origin),
            Err(Error::Fetch(FetchFault::Silent(_))) => {
                let is_dead = self.in_a_row.fetch_add(1, Relaxed) + 1 >= MAX_IN_A_ROW;
                rest(if is_dead { &self.origin } else { &file });
            }
            // It has been retried at length, but the next process may have better settings.
            #[cfg(feature = "s3")]
            Err(Error::Store { fault: crate::StoreFault::Objects(_), .. }) => {
                self.remember(&self.origin)
            }
            _ => self.in_a_row.store(0, Relaxed),
        }
        fetched
    }

    fn is_resting(&self, cache: &Cache, what: &str) -> bool {
        let since = self.recent.lock().expect("nothing panics while it is held").get(what).copied();
        since.is_some_and(|time| time.elapsed() < REST) || cache.was_silent_within(what, REST)
    }

    fn remember(&self, what: &str) {
        let mut recent = self.recent.lock().expect("nothing panics while it is held");
        recent.retain(|_, time| time.elapsed() < REST);
        recent.insert(what.to_owned(), Instant::now());
    }
}
