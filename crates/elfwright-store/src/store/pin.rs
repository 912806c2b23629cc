//! A writer's promise that it is about to name an object. `sweep.rs` explains why that is enough.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::Writer;
use super::notice::{DEAD_AFTER, Notice};
use crate::layout::{PIN_LIFETIME, PINS, PULSE_SUFFIX, SWEEPS, is_sweep, last_part, pinned_name};
use crate::runtime::random;
use crate::{Result, StoreFault};

const POLL_EVERY: Duration = Duration::from_millis(50);

/// While it lives, no sweep deletes its object.
pub(super) struct Pin<'a> {
    writer: &'a Writer<'a>,
    key: Option<String>,
    made: SystemTime,
}

impl Writer<'_> {
    /// Once this returns, the object `key` stays if it is there, or once it is written.
    pub(super) fn pin(&self, key: &str) -> Result<Pin<'_>> {
        let (key, made) =
            (format!("{PINS}/{}.{:016x}", last_part(key), random()), SystemTime::now());
        let pin = Pin { writer: self, key: Some(key.clone()), made };
        self.place_pin(&key).map(|()| pin)
    }

    /// Writes the pin `key`, and waits for any sweep that may have been too early to see it.
    pub(crate) fn place_pin(&self, key: &str) -> Result<()> {
        if self.is_remote() {
            return self.signal(key, Vec::new());
        }
        if self.store.objects.folder().is_some() {
            // If it has been unmounted, the folders would be made again on the disk below it.
            self.store.block_on(self.store.check())?;
        }
        self.signal(key, Vec::new())?;
        pinned_name(key).map_or(Ok(()), |name| self.wait_for_sweeps_of(name))
    }

    pub(super) fn wait_for_sweeps_of(&self, name: &str) -> Result<()> {
        for sweep in self.store.list(SWEEPS, "") {
            let sweep = sweep?.key;
            if is_sweep(&sweep)
                && let Some(notice) = self.notice(&sweep)?
                && notice.names.contains(name)
            {
                self.wait_for_end(&sweep, &notice)?;
            }
        }
        Ok(())
    }

    fn notice(&self, sweep: &str) -> Result<Option<Arc<Notice>>> {
        let mut known = self.sweeps.lock().expect("nothing panics while it is held");
        if !known.contains_key(sweep) {
            let Some(notice) = self.store.block_on(self.store.json(sweep))? else {
                return Ok(None);
            };
            known.insert(sweep.to_owned(), Arc::new(notice));
        }
        Ok(known.get(sweep).cloned())
    }

    fn wait_for_end(&self, sweep: &str, notice: &Notice) -> Result<()> {
        let (store, pulse_key) = (self.store, format!("{sweep}{PULSE_SUFFIX}"));
        let (mut last_pulse, mut since) = (None, Instant::now());
        while store.wait_for(store.objects.size(sweep))?.is_some() {
            let silence = since.elapsed();
            let pulse = store.wait_for(store.objects.get(&pulse_key))?;
            // A bucket may yet carry out what a dead process has asked of it.
            let is_over = store.objects.folder().is_some() && notice.has_process_ended();
            if pulse != last_pulse {
                (last_pulse, since) = (pulse, Instant::now());
            } else if is_over || silence > DEAD_AFTER {
                // Nobody need wait for it again, even if this writer may not delete.
                let harmless = Arc::new(Notice::new(Default::default()));
                self.sweeps.lock().expect("nothing panics").insert(sweep.to_owned(), harmless);
                let _ = (self.delete(sweep), self.delete(&pulse_key));
                break;
            }
            std::thread::sleep(POLL_EVERY.max(silence / 10));
        }
        Ok(())
    }
}

impl Pin<'_> {
    /// Fails if its writer has been held up for so long that sweeps may soon ignore it.
    pub(super) fn check_fresh(&self) -> Result<()> {
        match self.made.elapsed() {
            Ok(age) if age > PIN_LIFETIME / 2 => Err(self.writer.store.failed(StoreFault::HeldUp)),
            _ => Ok(()),
        }
    }

    /// Leaves it in the store, and returns its key.
    pub(super) fn leave(mut self) -> String {
        self.key.take().expect("it has its key until it is consumed")
    }
}

impl Drop for Pin<'_> {
    /// A publisher need not have the right to delete: a pin that stays expires by itself.
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            let _ = self.writer.delete(key);
        }
    }
}
