//! Adding a file to a store, beside other publishers and `gc`.

use std::collections::hash_map::Entry;

use elfwright_debuginfo::Keep;
use elfwright_elf::Data;

use super::{Readers, Writer};
use crate::layout::Record;
use crate::{BuildId, Result, Slot};

impl Writer<'_> {
    /// Fills a slot, or returns the record that got there first. Either way the store then holds
    /// the blob of `record`, which must be [`name_of`](Self::name_of) `content`.
    pub(crate) fn add(
        &self,
        id: &BuildId,
        slot: &Slot,
        record: &Record,
        content: &Data,
        readers: Readers,
    ) -> Result<Option<Record>> {
        #[cfg(feature = "client")]
        if let super::Objects::Remote(remote) = &self.store.objects {
            return self.store.wait_for(remote.upload(id, slot, record, content));
        }
        let pin = self.pin(&record.blob.key())?;
        if self.holds(&record.blob)? {
            self.admit(&record.blob, readers);
        } else {
            self.put(&record.blob, content, readers)?;
        }
        pin.check_fresh()?;
        if matches!(slot, Slot::Debug(Keep::Lines | Keep::All)) {
            self.keep_copy(&record.blob, content);
        }
        self.claim(id, slot, record)
    }

    /// The same for a blob that the store may hold already. `None` if it does not.
    pub(crate) fn add_if_held(
        &self,
        id: &BuildId,
        slot: &Slot,
        record: &Record,
    ) -> Result<Option<Option<Record>>> {
        if !self.holds(&record.blob)? {
            return Ok(None);
        }
        // It must be there after it is pinned, too.
        let _pin = self.pin(&record.blob.key())?;
        self.holds(&record.blob)?.then(|| self.claim(id, slot, record)).transpose()
    }

    /// From now on, and while this writer lives, nothing removes the dwz file `id`.
    pub(crate) fn retain(&self, id: &BuildId) -> Result<()> {
        let key = Slot::Debug(Keep::All).key(id);
        let mut pins = self.lasting_pins.lock().expect("nothing panics while it is held");
        if let Entry::Vacant(unpinned) = pins.entry(key) {
            let pin = self.pin(unpinned.key())?.leave();
            unpinned.insert(pin);
        }
        Ok(())
    }

    fn claim(&self, id: &BuildId, slot: &Slot, new: &Record) -> Result<Option<Record>> {
        const TRIES: usize = 5;
        let mut json = serde_json::to_vec(new).expect("a record has no map keys");
        json.push(b'\n');
        for _ in 0..TRIES {
            if self.create(&slot.key(id), json.clone())? {
                return Ok(None);
            }
            // If it is not there after all, its build has just been removed.
            if let Some(first) = self.record(id, slot)? {
                return Ok(Some(first));
            }
        }
        Err(self.store.damaged(slot.key(id), "it can be neither created nor read"))
    }
}
