//! Taking builds out of a store. This deletes records, and leaves their blobs to `gc`.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use super::catalog::{AnyRecord, Catalog, Sharing, dwz_key};
use super::list::{ListedBuild, listed_builds};
use super::released::Released;
use super::{Deleting, StoredBuild, Upkeep};
use crate::layout::{BUILDS, last_part, renewal_key};
use crate::{BuildId, Result};

/// Which builds to remove.
#[derive(Clone, Debug)]
pub enum Selection {
    /// These.
    Ids(Vec<BuildId>),
    /// Those that nobody has published for this long.
    OlderThan(Duration),
}

/// What came of removing.
#[derive(Clone, Debug, Default)]
pub struct Removed {
    /// The builds that are gone, or in a dry run would be.
    pub builds: Vec<StoredBuild>,
    /// Those that were selected but not removed.
    pub kept: Vec<KeptBuild>,
}

/// A build that was not removed.
#[derive(Clone, Debug)]
pub struct KeptBuild {
    /// Its build ID.
    pub id: BuildId,
    /// The reason.
    pub why: WhyKept,
}

/// Why a build was not removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum WhyKept {
    #[error("it is not in the store")]
    NotFound,
    #[error("it is a dwz file that other builds need; remove those first")]
    Needed,
}

/// A build that is to go, and what it uses.
struct Doomed {
    build: StoredBuild,
    keys: Vec<String>,
    blobs: Vec<String>,
    needs: Vec<BuildId>,
    is_dwz_file: bool,
}

impl Upkeep<'_> {
    /// Removes all records of the builds. A dwz file stays while another build needs it.
    pub fn remove(&self, selection: &Selection, deleting: Deleting) -> Result<Removed> {
        self.run(|| {
            let mut removed = Removed::default();
            let selected = self.select(selection, &mut removed.kept)?;
            let doomed: Vec<_> =
                selected.par_iter().map(|build| self.examine(build)).collect::<Result<_>>()?;
            let (dwz_files, mut gone): (Vec<_>, Vec<_>) =
                doomed.into_iter().partition(|build| build.is_dwz_file);
            if deleting == Deleting::ForReal {
                self.delete_builds(&mut gone, selection)?;
            }

            let unneeded = self.delete_unneeded(&dwz_files, &gone, deleting)?;
            let (dwz_files, needed): (Vec<_>, Vec<_>) =
                dwz_files.into_iter().partition(|it| unneeded.contains(&dwz_key(&it.build.id)));
            if deleting == Deleting::ForReal {
                release(&dwz_files).write(&self.writer)?;
            }
            gone.extend(dwz_files);
            let keep = |it: Doomed| KeptBuild { id: it.build.id, why: WhyKept::Needed };
            removed.kept.extend(needed.into_iter().map(keep));
            removed.builds = gone.into_iter().map(|doomed| doomed.build).collect();
            removed.builds.sort_by(|left, right| left.id.cmp(&right.id));
            Ok(removed)
        })
    }

    fn select(&self, selection: &Selection, kept: &mut Vec<KeptBuild>) -> Result<Vec<ListedBuild>> {
        let store = self.writer.store;
        match selection {
            Selection::OlderThan(age) => {
                let limit = SystemTime::now().checked_sub(*age);
                let mut builds = listed_builds(store, BUILDS, "", usize::MAX)?;
                builds.retain(|build| limit.is_some_and(|limit| build.published() < limit));
                Ok(builds)
            }
            Selection::Ids(ids) => {
                let mut builds = Vec::new();
                for id in BTreeSet::from_iter(ids) {
                    match self.find_build(id)? {
                        Some(build) => builds.push(build),
                        None => kept.push(KeptBuild { id: id.clone(), why: WhyKept::NotFound }),
                    }
                }
                Ok(builds)
            }
        }
    }

    /// Removing is the way to be rid of a damaged build, so damage is no obstacle.
    fn examine(&self, listed: &ListedBuild) -> Result<Doomed> {
        let store = self.writer.store;
        let mut doomed = Doomed {
            build: listed.describe(store)?,
            keys: listed.record_keys().cloned().collect(),
            blobs: Vec::new(),
            needs: Vec::new(),
            is_dwz_file: false,
        };
        for key in &doomed.keys {
            let Some(AnyRecord { blob, .. }) = AnyRecord::read_if_whole(store, key)? else {
                continue;
            };
            doomed.blobs.push(blob.key());
            match Sharing::of(store, key, blob) {
                Ok(Sharing::IsDwzFile) => doomed.is_dwz_file = true,
                Ok(Sharing::Needs(id)) => doomed.needs.push(id),
                Err(error) if !error.is_damage() => return Err(error),
                Ok(Sharing::Alone) | Err(_) => {}
            }
        }
        doomed.keys.push(renewal_key(&listed.id));
        Ok(doomed)
    }

    /// Leaves in `builds` those that it has deleted.
    fn delete_builds(&self, builds: &mut Vec<Doomed>, selection: &Selection) -> Result<()> {
        // The note comes first, so that a kill cannot leave a dwz file behind for good.
        release(builds).write(&self.writer)?;
        match selection {
            Selection::Ids(_) => builds.par_iter().try_for_each(|build| {
                build.keys.iter().try_for_each(|it| self.writer.delete(it))
            })?,
            Selection::OlderThan(_) => self.delete_if_still_selected(builds, selection)?,
        }
        // A `gc` that has run in between has found their files in use, and dropped that note.
        release(builds).write(&self.writer)
    }

    /// A publisher may have renewed some of them since they were selected.
    fn delete_if_still_selected(
        &self,
        builds: &mut Vec<Doomed>,
        selection: &Selection,
    ) -> Result<()> {
        let keys_of = |build: &Doomed| build.keys.clone();
        let deleted = self.writer.sweep(builds.iter().flat_map(keys_of).collect(), || {
            let selected = self.select(selection, &mut Vec::new())?;
            let selected: HashSet<_> = selected.into_iter().map(|build| build.id).collect();
            let renewed = builds.iter().filter(|it| !selected.contains(&it.build.id));
            Ok(renewed.flat_map(keys_of).collect())
        })?;
        builds.retain(|it| deleted.contains(&renewal_key(&it.build.id)));
        Ok(())
    }

    /// Returns the keys of those `dwz_files` that no build but those that are `gone` needs.
    fn delete_unneeded(
        &self,
        dwz_files: &[Doomed],
        gone: &[Doomed],
        deleting: Deleting,
    ) -> Result<HashSet<String>> {
        if dwz_files.is_empty() {
            return Ok(HashSet::new());
        }
        let mut catalog = Catalog::read(self.writer.store)?;
        if deleting == Deleting::DryRun {
            catalog.forget(gone.iter().flat_map(|build| &build.keys));
        }
        let keys = dwz_files.iter().map(|file| dwz_key(&file.build.id)).collect();
        self.sweep_dwz_files(keys, &mut catalog, deleting)
    }

    /// Deletes those of the records `keys` that no stored file needs, and returns them.
    pub(super) fn sweep_dwz_files(
        &self,
        mut keys: HashSet<String>,
        catalog: &mut Catalog,
        deleting: Deleting,
    ) -> Result<HashSet<String>> {
        if !keys.is_empty() {
            let needed = catalog.needed_dwz_files()?;
            keys.retain(|key| !needed.contains(key));
        }
        self.sweep(keys, deleting, || catalog.refresh().and_then(|()| catalog.needed_dwz_files()))
    }

    /// As the writer's, which a dry run only imitates.
    pub(super) fn sweep(
        &self,
        mut keys: HashSet<String>,
        deleting: Deleting,
        needed: impl FnOnce() -> Result<HashSet<String>>,
    ) -> Result<HashSet<String>> {
        if deleting == Deleting::ForReal {
            return self.writer.sweep(keys, needed);
        }
        let pinned = self.writer.pinned()?;
        keys.retain(|key| !pinned.contains(last_part(key)));
        Ok(keys)
    }
}

fn release(builds: &[Doomed]) -> Released {
    Released {
        blobs: builds.iter().flat_map(|build| build.blobs.clone()).collect(),
        dwz_files: builds.iter().flat_map(|build| &build.needs).map(dwz_key).collect(),
    }
}
