//! Downloads, and which origins are silent, kept for the next process.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use elfwright_debuginfo::Keep;
use elfwright_elf::{Data, Durability, Elf, Input, StagedFile, TEMP_PREFIX};
use elfwright_symbolize::{INDEX_VERSION, is_sound_index};

use crate::error::cannot;
use crate::publish::{id_of, rank_of};
use crate::{BuildId, FetchFault, Result};

const KEEP_UNUSED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const PRUNE_EVERY: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Cache<'a>(pub(super) &'a Path);

pub(super) struct Cached {
    pub(super) input: Input,
    /// `None` if it has neither DWARF nor symbols.
    pub(super) rank: Option<Keep>,
}

pub(super) enum CachedIndex {
    Found(Input),
    Missing,
    /// Making one has failed, which an empty file stands for.
    Impossible,
}

impl Cached {
    pub(super) fn check(input: Input, id: &BuildId) -> Result<Self> {
        let damaged = |why: elfwright_elf::Error| FetchFault::Damaged(why.kind().to_string());
        let elf = Elf::read(&input).map_err(damaged)?;
        if id_of(&elf).map_err(damaged)?.as_deref() != Some(id.as_bytes()) {
            return Err(FetchFault::WrongBuildId.into());
        }
        Ok(Self { rank: rank_of(&elf), input })
    }
}

impl Cache<'_> {
    fn file(&self, id: &BuildId) -> PathBuf {
        self.0.join(format!("{id}.debug"))
    }

    /// A file that has been damaged counts as absent, and the next download replaces it.
    pub(super) fn get(&self, id: &BuildId) -> Option<Cached> {
        Cached::check(Input::open(self.file(id)).ok()?, id).ok()
    }

    fn create(&self) -> Result<()> {
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(self.0).map_err(cannot("create", self.0))
    }

    pub(super) fn start_download(&self, id: &BuildId) -> Result<StagedFile> {
        self.create()?;
        self.prune();
        Ok(StagedFile::create(&self.file(id), 0o600)?)
    }

    /// Keeps a download if it is the right file, and no poorer than the one that is there.
    pub(super) fn keep(&self, download: StagedFile, id: &BuildId) -> Result<Cached> {
        let rank = Cached::check(download.read_back()?, id)?.rank;
        if let Some(old) = self.get(id).filter(|old| old.rank > rank) {
            return Ok(old);
        }
        // After a power cut, a file with holes could pass the check of its headers for good.
        download.commit(Durability::Synced)?;
        Ok(Cached { input: Input::open(self.file(id))?, rank })
    }

    fn index_file(&self, id: &BuildId) -> PathBuf {
        self.0.join(format!("{id}.{INDEX_VERSION}.index"))
    }

    /// It is checked as it is read.
    pub(super) fn index(&self, id: &BuildId) -> CachedIndex {
        match Input::open(self.index_file(id)) {
            Ok(empty) if empty.data().is_empty() => CachedIndex::Impossible,
            Ok(index) => CachedIndex::Found(index),
            Err(_) => CachedIndex::Missing,
        }
    }

    pub(super) fn start_index(&self, id: &BuildId) -> Result<StagedFile> {
        self.create()?;
        Ok(StagedFile::create(&self.index_file(id), 0o600)?)
    }

    pub(super) fn keep_index(
        &self,
        staged: StagedFile,
        id: &BuildId,
        index: &Data,
    ) -> Result<Input> {
        if !is_sound_index(index, id.as_bytes()) {
            return Err(FetchFault::Damaged("its index is not sound".into()).into());
        }
        staged.fill(index)?;
        staged.commit(Durability::Synced)?;
        Ok(Input::open(self.index_file(id))?)
    }

    pub(super) fn mark_index_impossible(&self, empty: StagedFile) {
        let _ = empty.commit(Durability::Synced);
    }

    /// The next run then gets a new one.
    pub(super) fn drop_index_if_damaged(&self, id: &BuildId) {
        if let CachedIndex::Found(index) = self.index(id)
            && !is_sound_index(&index.data(), id.as_bytes())
        {
            let _ = fs::remove_file(self.index_file(id));
        }
    }

    /// The name has the size, so that a tag says nothing of a file that has taken this one's place.
    fn tag_file(&self, origin: &str, id: &BuildId, cached: &Input) -> PathBuf {
        let subject = format!("{origin} {id} {}", cached.metadata().len());
        self.0.join(format!("{}.etag", blake3::hash(subject.as_bytes())))
    }

    /// The `ETag` of a file from `origin` that was no richer than `cached`.
    pub(super) fn tag(&self, origin: &str, id: &BuildId, cached: &Input) -> Option<String> {
        fs::read_to_string(self.tag_file(origin, id, cached)).ok().filter(|tag| !tag.is_empty())
    }

    pub(super) fn set_tag(&self, origin: &str, id: &BuildId, cached: &Input, tag: &str) {
        let _ = fs::write(self.tag_file(origin, id, cached), tag);
    }

    fn silence_mark(&self, origin: &str) -> PathBuf {
        self.0.join(format!("{}.silent", blake3::hash(origin.as_bytes())))
    }

    pub(super) fn was_silent_within(&self, origin: &str, period: Duration) -> bool {
        is_within(self.silence_mark(origin).metadata().and_then(|mark| mark.modified()), period)
    }

    /// This, tags and pruning only save time and space, so they may fail.
    pub(super) fn mark_silent(&self, origin: &str) {
        let _ = self.create().map(|()| File::create(self.silence_mark(origin)));
    }

    fn prune(&self) {
        let mark = self.0.join("pruned");
        if is_within(mark.metadata().and_then(|mark| mark.modified()), PRUNE_EVERY) {
            return;
        }
        let _ = File::create(mark);
        for path in fs::read_dir(self.0).into_iter().flatten().flatten().map(|file| file.path()) {
            let used = path.metadata().and_then(|file| Ok(file.accessed()?.max(file.modified()?)));
            if is_ours(&path) && !is_within(used, KEEP_UNUSED_FOR) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Whether pruning may remove it. The folder may be shared with other clients.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_unfinished = name.starts_with(TEMP_PREFIX) || name.ends_with(".part");
    is_unfinished
        || [".debug", ".etag", ".index", ".silent"].iter().any(|suffix| name.ends_with(suffix))
}

fn is_within(time: std::io::Result<SystemTime>, period: Duration) -> bool {
    time.is_ok_and(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < period)
}
