//! From build IDs to open modules.
//!
//! A module is cached under the hash of its stored file, and each request reads the records of its
//! builds. So nothing has to tell the cache of a richer file or of a removed build.

use std::collections::HashMap;

use axum::http::StatusCode;
use elfwright_debuginfo::Keep;
use elfwright_elf::Elf;
use elfwright_locate::{Located, Locator, supplementary_id};
use elfwright_symbolize::{CacheStatistics, ModuleCache, Reason, Symbolizer};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use crate::layout::Blob;
use crate::publish::id_of;
use crate::server::lookup::Lookup;
use crate::server::upstream::Relays;
use crate::{BuildId, Error, FetchFault, Result, Slot};

const LOOKUPS_AT_ONCE: usize = 32;
/// A richer file would give the same answers.
const LINES: Slot = Slot::Debug(Keep::Lines);

/// The best file of a build, or why there is none.
type Choice = Result<Blob, Reason>;

pub(super) struct Builds {
    files: StoredFiles,
    /// It is only ever asked by content, so it never searches.
    open: ModuleCache,
}

#[derive(Clone)]
struct StoredFiles {
    lookup: Lookup,
}

impl Builds {
    pub(super) fn new(lookup: Lookup, cache_size: u64) -> Self {
        Self {
            files: StoredFiles { lookup },
            open: ModuleCache::new(Locator::default(), cache_size),
        }
    }

    pub(super) fn statistics(&self) -> CacheStatistics {
        self.open.statistics()
    }

    /// These builds as the store has them now. Each is opened when it is first used, which blocks.
    pub(super) async fn look_up(&self, ids: Vec<BuildId>, relays: Relays) -> Result<ModuleCache> {
        let (files, open) = (self.files.clone(), self.open.clone());
        let deadline = files.deadline();
        let choices = stream::iter(ids).map(|id| files.choose(id, &relays, deadline));
        let chosen: HashMap<_, _> = choices.buffer_unordered(LOOKUPS_AT_ONCE).try_collect().await?;
        Ok(ModuleCache::for_builds(move |id| {
            let found = BuildId::new(id).and_then(|id| chosen.get_key_value(&id));
            let (id, choice) = found.ok_or_else(not_published)?;
            let blob = choice.clone()?;
            let name = format!("{id} {}", blob.blake3);
            open.of_content(name.as_bytes(), || files.open_module(id, blob, &relays))
        }))
    }
}

impl StoredFiles {
    fn deadline(&self) -> Instant {
        Instant::now() + self.lookup.shared.options.timeout
    }

    async fn choose(
        &self,
        id: BuildId,
        relays: &Relays,
        deadline: Instant,
    ) -> Result<(BuildId, Choice)> {
        let choice = match self.best_file(&id, relays, deadline).await {
            Err(error) if error.is_damage() => Err(self.reason_for(&error)),
            choice => choice?,
        };
        Ok((id, choice))
    }

    /// Upstream is waited for until `deadline`.
    async fn best_file(&self, id: &BuildId, relays: &Relays, deadline: Instant) -> Result<Choice> {
        let lookup = &self.lookup;
        let found = if lookup.upstreams.is_empty() {
            lookup.find(id, &LINES, relays).await?
        } else if let Ok(found) = timeout_at(deadline, lookup.find(id, &LINES, relays)).await {
            found?
        } else {
            lookup.stored(id, &LINES).await?.ok_or(StatusCode::GATEWAY_TIMEOUT)
        };
        let why_not = match found {
            Ok(stored) => return Ok(Ok(stored.record.blob)),
            Err(StatusCode::NOT_FOUND) => not_published(),
            Err(StatusCode::GATEWAY_TIMEOUT) => {
                Reason::SearchFailed("upstream has not sent it yet".into())
            }
            Err(_) => Reason::SearchFailed("upstream has failed".into()),
        };
        Ok(lookup.names(id).await?.map(|names| names.blob).ok_or(why_not))
    }

    fn open_module(&self, id: &BuildId, blob: Blob, relays: &Relays) -> Result<Symbolizer, Reason> {
        match self.open_index(id, blob, relays) {
            Some(indexed) => Ok(indexed),
            None => self.locate(id, blob, relays).map(Symbolizer::new),
        }
    }

    /// An index checks what it reads. If it turns out to be damaged, the debug file answers.
    fn open_index(&self, id: &BuildId, debug: Blob, relays: &Relays) -> Option<Symbolizer> {
        let shared = &self.lookup.shared;
        let find = shared.in_time(async { Ok(shared.store.find_index(id, &debug).await) });
        let record = shared.store.block_on(find).ok()??;
        let index = shared.store.open_blob(&record.blob).ok()?;
        let (files, own_id, relays) = (self.clone(), id.clone(), relays.clone());
        let debug_file = move || files.locate(&own_id, debug, &relays);
        Symbolizer::from_index(&index.data(), id.as_bytes(), debug_file)
    }

    /// A stored file with its dwz file. No path that it names is opened.
    fn locate(&self, id: &BuildId, blob: Blob, relays: &Relays) -> Result<Located, Reason> {
        let located = Located::alone(self.read(id, blob).map_err(|it| self.reason_for(&it))?);
        let Some(dwz_id) = supplementary_id(located.best()).and_then(|id| BuildId::new(&id)) else {
            return Ok(located);
        };
        let store = &self.lookup.shared.store;
        let choice = store.block_on(self.best_file(&dwz_id, relays, self.deadline()));
        let Ok(dwz_blob) = choice.map_err(|it| self.reason_for(&it))? else { return Ok(located) };
        let dwz_file = self.read(&dwz_id, dwz_blob).map_err(|it| self.reason_for(&it))?;
        Ok(located.clone().with_supplementary(dwz_file).unwrap_or(located))
    }

    /// Damage need not show in DWARF, and would then give wrong names. So the hash is checked.
    fn read(&self, id: &BuildId, blob: Blob) -> Result<Elf> {
        let store = &self.lookup.shared.store;
        let input = store.open_blob(&blob)?;
        let is_checked_copy = store.path_of(&blob).is_none();
        if !is_checked_copy {
            store.check_hash(&blob, &input.data())?;
        }
        let elf = Elf::read(&input).ok();
        elf.filter(|elf| id_of(elf).is_ok_and(|own| own.as_deref() == Some(id.as_bytes())))
            .ok_or_else(|| store.damaged(blob.key(), format!("it is no file of the build {id}")))
    }

    /// The details go to the operator, as they tell where the store is.
    fn reason_for(&self, error: &Error) -> Reason {
        self.lookup.shared.report(error);
        if error.is_damage() || matches!(error, Error::Fetch(FetchFault::Damaged(_))) {
            return Reason::Damaged("the stored file is lost or does not match its record".into());
        }
        Reason::SearchFailed("the store could not give the file".into())
    }
}

fn not_published() -> Reason {
    Reason::NoDebugInfo("the store: not there".into())
}
