//! A build that is published again is still in use, so it must not pass for an old one.
//!
//! The note of that works as a pin does. A publisher writes it and then waits for sweeps, and
//! `remove --older-than` announces its sweep and then reads the dates again.

use std::time::{Duration, SystemTime};

use elfwright_debuginfo::Keep;
use futures_util::future::try_join_all;

use super::Writer;
use crate::layout::{last_part, renewal_key};
use crate::{BuildId, NameTable, Result, Slot};

/// A fleet publishes the same libraries from every host, and most of those runs need write nothing.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

const BELOW_ALL: [Slot; 5] = [
    Slot::Debug(Keep::Lines),
    Slot::Debug(Keep::Symbols),
    Slot::Names(NameTable::MiniDebugInfo),
    Slot::Names(NameTable::Dynamic),
    Slot::Executable,
];

impl Writer<'_> {
    /// Once this returns, what the store has of the build counts as new.
    pub(crate) fn renew(&self, id: &BuildId) -> Result<()> {
        #[cfg(feature = "client")]
        if let super::Objects::Remote(remote) = &self.store.objects {
            return self.store.wait_for(remote.renew(id));
        }
        let key = renewal_key(id);
        let is_old = |time: SystemTime| time.elapsed().is_ok_and(|age| age > RENEW_AFTER);
        if self.stored_at(id)?.is_some_and(is_old)
            && self.store.wait_for(self.store.objects.modified(&key))?.is_none_or(is_old)
        {
            self.signal(&key, Vec::new())?;
        }
        self.wait_for_sweeps_of(last_part(&key))
    }

    /// `None` if the store does not have the build.
    fn stored_at(&self, id: &BuildId) -> Result<Option<SystemTime>> {
        let stored = async |slot: Slot| self.store.objects.modified(&slot.key(id)).await;
        self.store.wait_for(async {
            Ok(match stored(Slot::Debug(Keep::All)).await? {
                Some(time) => Some(time),
                None => try_join_all(BELOW_ALL.map(stored)).await?.into_iter().flatten().max(),
            })
        })
    }
}
