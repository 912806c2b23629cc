//! Freeing the room of what no record names.

use std::collections::HashSet;
use std::time::Duration;

use rayon::prelude::*;

use super::catalog::{Catalog, Sharing};
use super::released::Released;
use super::{Deleting, Upkeep};
use crate::Result;
use crate::layout::{
    BLOBS, Blob, PIN_LIFETIME, PINS, PULSE_SUFFIX, SWEEPS, is_sweep, is_unfinished, pinned_name,
};
use crate::store::Listed;

/// How to collect garbage.
#[derive(Clone, Copy, Debug)]
pub struct CollectOptions {
    /// A blob that no record has named stays until it is this old. That protects publishers which
    /// write no pins, as those of the first release.
    pub grace: Duration,
    /// Whether to delete.
    pub deleting: Deleting,
}

impl Default for CollectOptions {
    fn default() -> Self {
        Self { grace: Duration::from_secs(3600), deleting: Deleting::ForReal }
    }
}

/// What was deleted, or in a dry run would be.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Collected {
    /// Blobs that no record names.
    pub blobs: Tally,
    /// The dwz files that only removed builds needed. Their blobs count among `blobs`.
    pub dwz_files: usize,
    /// What killed processes have left behind.
    pub leftovers: Tally,
    /// Blobs that no record names, but that stay: they are new, or a publisher is about to name them.
    pub spared: Tally,
}

/// Some objects.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Tally {
    /// Their number.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
}

impl Tally {
    fn of(objects: &[Listed]) -> Self {
        Self { files: objects.len(), bytes: objects.iter().map(|object| object.size).sum() }
    }
}

impl Upkeep<'_> {
    /// Deletes the blobs that no record names, and the dwz files that only removed builds needed.
    /// It deletes nothing if a record cannot be read, and never an object that it does not know.
    pub fn collect_garbage(&self, options: CollectOptions) -> Result<Collected> {
        self.run(|| {
            let (mut released, notes) = Released::read_all(&self.writer)?;
            let mut catalog = Catalog::read(self.writer.store)?;
            let dwz_files = self.collect_dwz_files(&mut catalog, &mut released, options)?;
            let mut collected = Collected { dwz_files, ..Collected::default() };

            let (named, mut leftovers) = (catalog.named_blobs(), catalog.unfinished.clone());
            let mut unnamed = Vec::new();
            for listed in self.writer.store.list(BLOBS, "") {
                match listed? {
                    listed if is_unfinished(&listed.key) => leftovers.push(listed),
                    blob if Blob::hash_in(&blob.key).is_some() && !named.contains(&blob.key) => {
                        unnamed.push(blob)
                    }
                    _ => {}
                }
            }
            let is_due = |blob: &&Listed| {
                released.blobs.contains(&blob.key) || blob.is_older_than(options.grace)
            };
            let due = unnamed.iter().filter(is_due).map(|blob| blob.key.clone()).collect();
            let named_by_now = || catalog.refresh().map(|()| catalog.named_blobs());
            let swept = self.sweep(due, options.deleting, named_by_now)?;
            let (gone, spared): (Vec<_>, Vec<_>) =
                unnamed.into_iter().partition(|blob| swept.contains(&blob.key));
            (collected.blobs, collected.spared) = (Tally::of(&gone), Tally::of(&spared));
            collected.leftovers = self.collect_leftovers(leftovers, options.deleting)?;

            if options.deleting == Deleting::ForReal {
                // What a pin has saved this time is still released.
                released.blobs =
                    &released.blobs & &spared.into_iter().map(|blob| blob.key).collect();
                released.write(&self.writer)?;
                notes.iter().try_for_each(|note| self.writer.delete(note))?;
            }
            Ok(collected)
        })
    }

    /// Releases their blobs in turn, and leaves in `released` the dwz files that a pin has saved.
    fn collect_dwz_files(
        &self,
        catalog: &mut Catalog,
        released: &mut Released,
        options: CollectOptions,
    ) -> Result<usize> {
        let mut candidates = Vec::new();
        for key in std::mem::take(&mut released.dwz_files) {
            // A damaged or hostile file may name any build as its dwz file.
            if let Some(blob) = catalog.blob_of(&key)
                && matches!(Sharing::of(self.writer.store, &key, blob), Ok(Sharing::IsDwzFile))
            {
                candidates.push((key, blob));
            }
        }
        if candidates.is_empty() {
            return Ok(0);
        }
        let keys: HashSet<_> = candidates.iter().map(|(key, _)| key.clone()).collect();
        let swept = self.sweep_dwz_files(keys, catalog, options.deleting)?;
        catalog.forget(&swept);
        let needed = catalog.needed_dwz_files()?;
        for (key, blob) in candidates {
            if swept.contains(&key) {
                released.blobs.insert(blob.key());
            } else if !needed.contains(&key) {
                released.dwz_files.insert(key);
            }
        }
        Ok(swept.len())
    }

    fn collect_leftovers(&self, mut leftovers: Vec<Listed>, deleting: Deleting) -> Result<Tally> {
        for listed in [PINS, SWEEPS].into_iter().flat_map(|it| self.writer.store.list(it, "")) {
            let listed = listed?;
            if is_signal(&listed.key) {
                leftovers.push(listed);
            }
        }
        leftovers.retain(|leftover| leftover.is_older_than(PIN_LIFETIME));
        if deleting == Deleting::ForReal {
            leftovers.par_iter().try_for_each(|leftover| self.writer.delete(&leftover.key))?;
        }
        Ok(Tally::of(&leftovers))
    }
}

fn is_signal(key: &str) -> bool {
    let notice = key.strip_suffix(PULSE_SUFFIX).unwrap_or(key);
    pinned_name(key).is_some() || is_sweep(notice) || is_unfinished(key)
}
