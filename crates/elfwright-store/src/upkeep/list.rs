//! The builds in a store.

use std::time::SystemTime;

use elfwright_debuginfo::Keep;
use rayon::prelude::*;

use super::Upkeep;
use super::catalog::AnyRecord;
use crate::layout::{BUILDS, RecordKey, build_prefix, is_record};
use crate::store::Listed;
use crate::{BuildId, NameTable, Result, Slot, Store};

/// What a store has of one build.
#[derive(Clone, Debug)]
pub struct StoredBuild {
    /// Its build ID.
    pub id: BuildId,
    /// The name that its best file was published under, percent-encoded.
    pub name: String,
    /// The rank of the debug file that is served.
    pub rank: Option<Keep>,
    /// Whether the program or library is stored.
    pub has_executable: bool,
    /// How many sources are stored.
    pub sources: usize,
    /// The size of its files other than sources, which builds share.
    pub bytes: u64,
    /// When it was last published, to the hour if that added nothing.
    pub published: SystemTime,
}

/// Builds, in the order of their IDs.
#[derive(Clone, Debug)]
pub struct BuildList {
    /// As many as were asked for.
    pub builds: Vec<StoredBuild>,
    /// If there are more, the ID to go on after.
    pub next: Option<BuildId>,
}

/// The records of one build and the note of its renewal, as a listing shows them.
pub(super) struct ListedBuild {
    pub(super) id: BuildId,
    pub(super) records: Vec<Listed>,
}

impl Upkeep<'_> {
    pub(super) fn find_build(&self, id: &BuildId) -> Result<Option<ListedBuild>> {
        let prefix = build_prefix(id);
        let (folder, _) = prefix.rsplit_once('/').expect("a build is in a folder");
        let next = listed_builds(self.writer.store, folder, &prefix, 1)?.pop();
        Ok(next.filter(|build| build.id == *id))
    }

    /// Up to `limit` builds, from the first whose ID comes after `after`.
    pub fn list(&self, after: Option<&BuildId>, limit: usize) -> Result<BuildList> {
        let store = self.writer.store;
        // This sorts after each key of that build, and before those of any longer ID.
        let after = after.map_or_else(String::new, |id| format!("{}.~", build_prefix(id)));
        let mut listed = listed_builds(store, BUILDS, &after, limit.saturating_add(1))?;
        let has_more = listed.len() > limit;
        listed.truncate(limit);
        let next = listed.last().filter(|_| has_more).map(|build| build.id.clone());
        let describe = |build: &ListedBuild| build.describe(store);
        let builds = self.run(|| listed.par_iter().map(describe).collect::<Result<_>>())?;
        Ok(BuildList { builds, next })
    }
}

/// The first `limit` builds under `prefix` whose keys sort after `after`.
pub(super) fn listed_builds(
    store: &Store,
    prefix: &str,
    after: &str,
    limit: usize,
) -> Result<Vec<ListedBuild>> {
    let mut builds = Vec::<ListedBuild>::new();
    for listed in store.list(prefix, after) {
        let listed = listed?;
        let Some(RecordKey { id, .. }) = RecordKey::parse(&listed.key) else { continue };
        if let Some(build) = builds.last_mut().filter(|build| build.id == id) {
            build.records.push(listed);
        } else if builds.len() < limit {
            builds.push(ListedBuild { id, records: vec![listed] });
        } else {
            break;
        }
    }
    Ok(builds)
}

impl ListedBuild {
    pub(super) fn record_keys(&self) -> impl Iterator<Item = &String> {
        self.records.iter().map(|record| &record.key).filter(|key| is_record(key))
    }

    /// An index may be made long after its build was published.
    pub(super) fn published(&self) -> SystemTime {
        let published = self.records.iter().filter(|record| !record.key.contains(".index"));
        published.map(|record| record.modified).max().unwrap_or(self.records[0].modified)
    }

    pub(super) fn describe(&self, store: &Store) -> Result<StoredBuild> {
        let has = |slot: &Slot| {
            let key = slot.key(&self.id);
            self.records.iter().any(|record| record.key == key)
        };
        let ranks = [Keep::All, Keep::Lines, Keep::Symbols];
        let rank = ranks.into_iter().find(|&rank| has(&Slot::Debug(rank)));
        let names = [NameTable::MiniDebugInfo, NameTable::Dynamic].map(Slot::Names);
        let names = names.into_iter().find(has);
        let best = rank.map(Slot::Debug).or(names).unwrap_or(Slot::Executable).key(&self.id);
        let mut build = StoredBuild {
            id: self.id.clone(),
            name: String::new(),
            rank,
            has_executable: has(&Slot::Executable),
            sources: 0,
            bytes: 0,
            published: self.published(),
        };
        for key in self.record_keys() {
            if RecordKey::parse(key).is_some_and(|key| key.kind == "sources") {
                build.sources += 1;
            } else if let Some(record) = AnyRecord::read_if_whole(store, key)? {
                build.bytes = build.bytes.saturating_add(record.blob.size);
                if *key == best {
                    build.name = record.name;
                }
            }
        }
        Ok(build)
    }
}
