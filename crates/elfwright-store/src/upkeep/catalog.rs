//! Every record of a store: which blob it names, and which dwz file that needs.

use std::collections::{HashMap, HashSet};

use elfwright_debuginfo::Keep;
use elfwright_elf::Elf;
use elfwright_locate::supplementary_id;
use rayon::prelude::*;
use serde::Deserialize;

use crate::layout::{BUILDS, Blob, RecordKey, is_record, is_unfinished};
use crate::publish::is_dwz_file;
use crate::store::Listed;
use crate::{BuildId, Result, Slot, Store};

/// What any kind of record has, even one that a later release has written.
#[derive(Deserialize)]
pub(super) struct AnyRecord {
    pub(super) blob: Blob,
    #[serde(default)]
    pub(super) name: String,
}

impl AnyRecord {
    /// `None` also if it is damaged, which is for `verify` to tell.
    pub(super) fn read_if_whole(store: &Store, key: &str) -> Result<Option<Self>> {
        store
            .block_on(store.json(key))
            .or_else(|error| if error.is_damage() { Ok(None) } else { Err(error) })
    }
}

/// How a stored file takes part in sharing DWARF.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    Alone,
    IsDwzFile,
    Needs(BuildId),
}

impl Sharing {
    /// It reads the headers of the blob, if `key` is that of a file that can have all its DWARF.
    pub(super) fn of(store: &Store, key: &str, blob: Blob) -> Result<Self> {
        let kind = RecordKey::parse(key).map(|key| key.kind);
        if !matches!(kind, Some("all" | "executable")) {
            return Ok(Self::Alone);
        }
        store.parse(blob, |data| {
            let elf = Elf::parse(data)?;
            if is_dwz_file(&elf) {
                return Ok(Self::IsDwzFile);
            }
            Ok(supplementary_id(&elf)
                .and_then(|id| BuildId::new(&id))
                .map_or(Self::Alone, Self::Needs))
        })
    }
}

pub(super) fn dwz_key(id: &BuildId) -> String {
    Slot::Debug(Keep::All).key(id)
}

struct Cataloged {
    version: Option<String>,
    blob: Blob,
    /// `None` until it is asked for.
    sharing: Option<Sharing>,
}

pub(super) struct Catalog<'a> {
    store: &'a Store,
    records: HashMap<String, Cataloged>,
    /// What killed publishers have left among the records.
    pub(super) unfinished: Vec<Listed>,
}

impl<'a> Catalog<'a> {
    /// A record that cannot be read is an error, as it may name anything.
    pub(super) fn read(store: &'a Store) -> Result<Self> {
        let mut catalog = Self { store, records: HashMap::new(), unfinished: Vec::new() };
        catalog.refresh().map(|()| catalog)
    }

    /// Lists the records again, and reads those that are new.
    pub(super) fn refresh(&mut self) -> Result<()> {
        let (mut earlier, mut new) = (std::mem::take(&mut self.records), Vec::new());
        self.unfinished.clear();
        for listed in self.store.list(BUILDS, "") {
            let listed = listed?;
            match earlier.remove(&listed.key) {
                Some(known) if known.version.is_some() && known.version == listed.version => {
                    self.records.insert(listed.key, known);
                }
                _ if is_unfinished(&listed.key) => self.unfinished.push(listed),
                _ if is_record(&listed.key) => new.push(listed),
                _ => {}
            }
        }
        let read = |Listed { key, version, .. }| {
            let record: Option<AnyRecord> = self.store.block_on(self.store.json(&key))?;
            Ok(record.map(|record| (key, Cataloged { version, blob: record.blob, sharing: None })))
        };
        let new: Vec<_> = new.into_par_iter().map(read).collect::<Result<_>>()?;
        self.records.extend(new.into_iter().flatten());
        // A folder that has been unmounted has no records either.
        self.store.block_on(self.store.check())
    }

    /// Goes on as if these records had been deleted.
    pub(super) fn forget<'k>(&mut self, keys: impl IntoIterator<Item = &'k String>) {
        for key in keys {
            self.records.remove(key);
        }
    }

    pub(super) fn blob_of(&self, key: &str) -> Option<Blob> {
        self.records.get(key).map(|record| record.blob)
    }

    pub(super) fn named_blobs(&self) -> HashSet<String> {
        self.records.values().map(|record| record.blob.key()).collect()
    }

    /// The keys of the dwz files that stored files need. A file that cannot be read is an error, as
    /// it may need any.
    pub(super) fn needed_dwz_files(&mut self) -> Result<HashSet<String>> {
        let store = self.store;
        let unknown = self.records.par_iter_mut().filter(|(_, record)| record.sharing.is_none());
        unknown.try_for_each(|(key, record)| {
            match Sharing::of(store, key, record.blob) {
                Ok(sharing) => record.sharing = Some(sharing),
                Err(_) if !still_names(store, key, record.blob)? => {}
                Err(error) => return Err(error),
            }
            Ok(())
        })?;
        let needed = self.records.values().filter_map(|record| match &record.sharing {
            Some(Sharing::Needs(id)) => Some(dwz_key(id)),
            _ => None,
        });
        Ok(needed.collect())
    }
}

/// A blob that is missing is no damage if its record has been removed in the meantime.
pub(super) fn still_names(store: &Store, key: &str, blob: Blob) -> Result<bool> {
    let record: Option<AnyRecord> = store.block_on(store.json(key))?;
    Ok(record.is_some_and(|record| record.blob == blob))
}
