//! Deleting what publishers may be about to name, with no lock and no database.
//!
//! Each side writes what it intends, and only then reads what the other intends:
//!
//! | A publisher | A sweep |
//! |---|---|
//! | writes a *pin* for a blob | writes a *notice* of the blobs that no record names |
//! | lists notices, and waits for those with its blob | lists pins, and then looks for new records |
//! | stores the blob if it is not there | deletes what is still neither pinned nor named |
//! | writes its record, and drops the pin | drops the notice |
//!
//! Whichever writes second sees the other. So a sweep never waits, and a publisher waits only for
//! a sweep that may be deleting its very blob. Either may be killed: a pin expires after a day,
//! and a notice once its pulse has stopped. A dwz file is kept in the same way, by a pin for its record.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::SystemTime;

use rayon::prelude::*;

use super::Writer;
use super::notice::{LEASE, Notice, PULSE_EVERY};
use crate::layout::{PIN_LIFETIME, PINS, PULSE_SUFFIX, SWEEPS, last_part, pinned_name};
use crate::runtime::random;
use crate::{Result, StoreFault};

/// When the last pulse was begun, or `None` once one has come too late. The wall clock is used, as
/// it goes on while a machine sleeps.
struct Lease(Mutex<Option<SystemTime>>);

impl Lease {
    fn is_held(&self) -> bool {
        let renewed = *self.0.lock().expect("nothing panics while it is held");
        renewed.is_some_and(|time| time.elapsed().is_ok_and(|age| age < LEASE))
    }

    fn renew(&self, begun: SystemTime) {
        let renewed = self.is_held().then_some(begun);
        *self.0.lock().expect("nothing panics while it is held") = renewed;
    }
}

impl Writer<'_> {
    /// The last part of each key that a publisher has pinned.
    pub(crate) fn pinned(&self) -> Result<HashSet<String>> {
        let pins: Vec<_> = self.store.list(PINS, "").collect::<Result<_>>()?;
        let fresh = pins.iter().filter(|pin| !pin.is_older_than(PIN_LIFETIME));
        Ok(fresh.filter_map(|pin| pinned_name(&pin.key)).map(str::to_owned).collect())
    }

    /// Deletes each of `keys` that is not pinned, and not among those that `needed` returns after
    /// a new look at the records. Returns those that it has deleted.
    pub(crate) fn sweep(
        &self,
        mut keys: HashSet<String>,
        needed: impl FnOnce() -> Result<HashSet<String>>,
    ) -> Result<HashSet<String>> {
        if keys.is_empty() {
            return Ok(keys);
        }
        let sweep = format!("{SWEEPS}/{:016x}", random());
        let pulse = format!("{sweep}{PULSE_SUFFIX}");
        let notice = Notice::new(keys.iter().map(|key| last_part(key).to_owned()).collect());
        let lease = Lease(Mutex::new(Some(SystemTime::now())));
        self.signal(&sweep, serde_json::to_vec(&notice).expect("it has no map keys"))?;

        let mut may_be_deleting = false;
        let swept = self.with_pulse(&pulse, &lease, || {
            let pinned = self.pinned()?;
            let needed = needed()?;
            keys.retain(|key| !pinned.contains(last_part(key)) && !needed.contains(key));
            may_be_deleting = true;
            keys.par_iter().try_for_each(|key| match lease.is_held() {
                true => self.delete(key),
                false => Err(self.store.failed(StoreFault::HeldUp)),
            })?;
            may_be_deleting = false;
            Ok(())
        });
        // A request that has failed may still arrive, so its notice is left to run out.
        let ended = match may_be_deleting {
            true => Ok(()),
            false => self.delete(&sweep).and_then(|()| self.delete(&pulse)),
        };
        swept.and(ended).map(|()| keys)
    }

    fn with_pulse(
        &self,
        key: &str,
        lease: &Lease,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(PULSE_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let begun = SystemTime::now();
                    if self.signal(key, random().to_string().into()).is_ok() {
                        lease.renew(begun);
                    }
                }
            });
            let _working = working;
            work()
        })
    }
}
