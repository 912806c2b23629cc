//! Reading a whole store, to find what is lost or damaged.

use std::collections::HashMap;

use elfwright_debuginfo::Progress;
use elfwright_debuginfo::batch::Workers;
use futures_util::TryStreamExt;
use rayon::prelude::*;

use super::Upkeep;
use super::catalog::{AnyRecord, Sharing, dwz_key, still_names};
use super::list::{ListedBuild, listed_builds};
use crate::layout::{BUILDS, Blob, Record, RecordKey};
use crate::{BuildId, Error, Result, Store};

/// What a check of a store has found.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Verified {
    /// How many builds there are.
    pub builds: usize,
    /// How many blobs their records name.
    pub blobs: usize,
    /// The size of those.
    pub bytes: u64,
    /// All that is wrong, in the order of the keys.
    pub flaws: Vec<Flaw>,
}

/// An object that is not as it should be.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Flaw {
    /// The object's key.
    pub key: String,
    /// What is wrong with it.
    pub kind: FlawKind,
    /// The same in words.
    pub message: String,
    /// The keys of the records that need it.
    pub records: Vec<String>,
}

/// What can be wrong with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FlawKind {
    /// It is not there.
    Lost,
    /// It has other bytes.
    Damaged,
    /// It could not be read, so it may be in order.
    Unreadable,
}

impl Flaw {
    fn of(key: String, error: &Error, records: Vec<String>) -> Self {
        let kind = if error.is_damage() { FlawKind::Damaged } else { FlawKind::Unreadable };
        let message = match error {
            Error::Store { fault: crate::StoreFault::Damaged { why, .. }, .. } => why.clone(),
            Error::Store { fault, .. } => fault.to_string(),
            other => other.to_string(),
        };
        Self { key, kind, message, records }
    }
}

impl Upkeep<'_> {
    /// Reads every record, hashes every blob that one names, and looks for each dwz file.
    pub fn verify(&self, progress: &(dyn Fn(Progress) + Sync)) -> Result<Verified> {
        let store = self.writer.store;
        let builds = listed_builds(store, BUILDS, "", usize::MAX)?;
        let keys: Vec<_> = builds.iter().flat_map(ListedBuild::record_keys).collect();
        self.run(|| {
            let read: Vec<_> = keys.par_iter().map(|key| blob_of(store, key)).collect();
            let (mut users, mut flaws) = (HashMap::<Blob, Vec<String>>::new(), Vec::new());
            for (&key, blob) in keys.iter().zip(read) {
                match blob {
                    Ok(Some(blob)) => users.entry(blob).or_default().push(key.clone()),
                    Ok(None) => {}
                    Err(error) => flaws.push(Flaw::of(key.clone(), &error, Vec::new())),
                }
            }
            let bytes = users.keys().fold(0, |sum: u64, blob| sum.saturating_add(blob.size));
            let (blobs, workers) = (users.len(), Workers::for_bytes(bytes, progress));
            flaws.par_extend(users.into_par_iter().filter_map(|(blob, records)| {
                let flaw = check(store, blob, records);
                workers.advance(blob.size);
                flaw
            }));
            flaws.sort_by(|left, right| {
                (&left.key, &left.records).cmp(&(&right.key, &right.records))
            });
            Ok(Verified { builds: builds.len(), blobs, bytes, flaws })
        })
    }
}

/// A record that is served must have all that a server reads.
fn blob_of(store: &Store, key: &str) -> Result<Option<Blob>> {
    Ok(match RecordKey::parse(key).map(|key| key.kind) {
        Some(
            "all" | "lines" | "symbols" | "dynsym" | "minidebuginfo" | "executable" | "sources",
        ) => store.block_on(store.json::<Record>(key))?.map(|record| record.blob),
        _ => store.block_on(store.json::<AnyRecord>(key))?.map(|record| record.blob),
    })
}

/// A build may be removed and published again while it is read, so only a flaw that lasts counts.
fn check(store: &Store, blob: Blob, mut records: Vec<String>) -> Option<Flaw> {
    find_flaw(store, blob, &records)?;
    records.retain(|key| still_names(store, key, blob).unwrap_or(true));
    let flaw = find_flaw(store, blob, &records)?;
    records.iter().any(|key| still_names(store, key, blob).unwrap_or(true)).then_some(flaw)
}

fn find_flaw(store: &Store, blob: Blob, records: &[String]) -> Option<Flaw> {
    let lost = |key, message: &str| Flaw {
        key,
        kind: FlawKind::Lost,
        message: message.into(),
        records: records.to_vec(),
    };
    let found = store.block_on(is_there(store, blob)).and_then(|is_there| {
        if !is_there {
            return Ok(Some(lost(blob.key(), "publish its file again")));
        }
        let missing = missing_dwz_file(store, blob, records)?;
        Ok(missing.map(|id| lost(dwz_key(&id), "it is a dwz file; publish it")))
    });
    found.unwrap_or_else(|error| Some(Flaw::of(blob.key(), &error, records.to_vec())))
}

/// Fails if it is there with other bytes.
async fn is_there(store: &Store, blob: Blob) -> Result<bool> {
    let damaged =
        |why| store.damaged(blob.key(), format!("{why}; delete it, and publish its file again"));
    match store.size(&blob.key()).await? {
        None => return Ok(false),
        Some(size) if size != blob.size => {
            return Err(damaged(format!("it has {size} bytes, not {}", blob.size)));
        }
        Some(_) => {}
    }
    let (mut chunks, mut hasher) = (store.read(&blob, 0..blob.size).await?, blake3::Hasher::new());
    while let Some(chunk) = chunks.try_next().await.map_err(|why| store.failed(why))? {
        hasher.update(&chunk);
    }
    match blob.blake3 == hasher.finalize().into() {
        true => Ok(true),
        false => Err(damaged("it does not match its hash".into())),
    }
}

/// An executable is of use without its DWARF, so only a debug file counts.
fn missing_dwz_file(store: &Store, blob: Blob, records: &[String]) -> Result<Option<BuildId>> {
    let Some(key) = records.iter().find(|key| key.ends_with(".all")) else { return Ok(None) };
    let Sharing::Needs(id) = Sharing::of(store, key, blob)? else { return Ok(None) };
    Ok(store.block_on(store.size(&dwz_key(&id)))?.is_none().then_some(id))
}
