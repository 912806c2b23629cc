//! The index of a build. It is derived from the build's best debug file, so unlike all else in a
//! store it is replaced when it is out of date or damaged.
//!
//! Its record has the hash of that debug file's blob as its one fingerprint. An index whose build has
//! gained a richer file, or has been removed and published anew, is thereby seen to be out of date.

use elfwright_debuginfo::Keep;
use elfwright_elf::{Data, Elf, Input};
use elfwright_locate::{Located, supplementary_id};
use elfwright_symbolize::{Reason, is_sound_index, make_index};

use super::{Readers, Store, Writer};
use crate::layout::{Blob, Record};
use crate::{BuildId, Result, Slot};

/// How many files a writer keeps of those that it has sent to a bucket.
const MAX_COPIES: usize = 8;

/// What came of giving a build an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// It has one now, of this many bytes.
    Made(u64),
    /// It had one already.
    Present,
    /// The store has no DWARF of code under this ID.
    NothingToIndex,
    /// Part of its DWARF is missing or damaged.
    Impossible(Reason),
}

/// How closely a stored file is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    Size,
    Content,
}

impl Store {
    /// The index that was made from the debug file of `debug`. One that cannot be had is no error.
    pub(crate) async fn find_index(&self, id: &BuildId, debug: &Blob) -> Option<Record> {
        let index = self.record(id, &Slot::Index).await.ok()??;
        let is_usable =
            index.fingerprints == [debug.blake3] && self.holds(&index.blob).await.ok()?;
        is_usable.then_some(index)
    }
}

impl Writer<'_> {
    /// Makes the index of a stored build, unless it has one. No path that a file names is opened.
    pub(crate) fn add_index(&self, id: &BuildId, scrutiny: Scrutiny) -> Result<Indexing> {
        let store = self.store;
        let Some((Keep::Lines | Keep::All, debug)) = store.block_on(store.find_debug_file(id))?
        else {
            return Ok(Indexing::NothingToIndex);
        };
        let old = store.block_on(async { Ok(store.find_index(id, &debug.blob).await) })?;
        let is_sound = |old: &Record| {
            let opened = self.open_file(&old.blob, Scrutiny::Content);
            opened.is_ok_and(|(data, _)| is_sound_index(&data, id.as_bytes()))
        };
        if let Some(old) = old.as_ref().filter(|old| scrutiny == Scrutiny::Size || is_sound(old)) {
            // Its debug file may have been opened to more readers since.
            if store.path_of(&old.blob).is_some()
                && let Ok(Some((_, readers))) = self.open_build(&debug.blob, Scrutiny::Size)
            {
                self.admit(&old.blob, readers);
            }
            return Ok(Indexing::Present);
        }
        // An index of damaged bytes would go on giving wrong names after they have been mended.
        let Some((located, readers)) = self.open_build(&debug.blob, Scrutiny::Content)? else {
            return Ok(Indexing::NothingToIndex);
        };
        let content = match make_index(&located) {
            Ok(bytes) => Data::from(bytes),
            Err(why) => return Ok(Indexing::Impossible(why)),
        };
        let record = Record {
            blob: Self::name_of(&content)?,
            origin: None,
            fingerprints: vec![debug.blob.blake3],
            has_reproducer: false,
            is_from_split_dwarf: false,
            ..debug
        };
        if let Some(damaged) = old {
            // The new one has the same hash, and would be taken to be there already.
            self.delete(&damaged.blob.key())?;
        }
        match self.record(id, &Slot::Index) {
            Ok(None) => {}
            Ok(Some(old))
                if (old.blob, &old.fingerprints) == (record.blob, &record.fingerprints) => {}
            _ => self.delete(&Slot::Index.key(id))?,
        }
        self.add(id, &Slot::Index, &record, &content, readers)?;
        Ok(Indexing::Made(record.blob.size))
    }

    /// Spares [`add_index`](Self::add_index) the download of what has just been uploaded.
    pub(super) fn keep_copy(&self, blob: &Blob, content: &Data) {
        if self.store.path_of(blob).is_none() {
            let mut copies = self.copies.lock().expect("nothing panics while it is held");
            copies.retain(|(other, _)| other != blob);
            copies.truncate(MAX_COPIES - 1);
            copies.insert(0, (*blob, content.clone()));
        }
    }

    /// A debug file with its dwz file, and who may read both. `None` if it is a dwz file itself.
    fn open_build(&self, debug: &Blob, scrutiny: Scrutiny) -> Result<Option<(Located, Readers)>> {
        let parse =
            |blob: &Blob, data| Elf::parse(data).map_err(|why| self.store.damaged(blob.key(), why));
        let (data, readers) = self.open_file(debug, scrutiny)?;
        let located = Located::alone(parse(debug, data)?);
        if !located.best().sections().any(|(_, section)| section.is_allocated()) {
            return Ok(None);
        }
        let dwz_id = supplementary_id(located.best()).and_then(|id| BuildId::new(&id));
        let dwz = dwz_id.map(|id| self.record(&id, &Slot::Debug(Keep::All))).transpose()?;
        let Some(Record { blob, .. }) = dwz.flatten() else { return Ok(Some((located, readers))) };
        let (data, dwz_readers) = self.open_file(&blob, scrutiny)?;
        self.keep_copy(&blob, &data);
        let located = located.clone().with_supplementary(parse(&blob, data)?).unwrap_or(located);
        Ok(Some((located, readers.and(dwz_readers))))
    }

    fn open_file(&self, blob: &Blob, scrutiny: Scrutiny) -> Result<(Data, Readers)> {
        if let Some(path) = self.store.path_of(blob) {
            let input = self
                .holds(blob)?
                .then(|| Input::open(path))
                .ok_or_else(|| self.store.lost(blob))??;
            if scrutiny == Scrutiny::Content {
                self.store.check_hash(blob, &input.data())?;
            }
            return Ok((input.data(), Readers::of(&input)));
        }
        let mut copies = self.copies.lock().expect("nothing panics while it is held");
        let copy = copies.extract_if(.., |(other, _)| other == blob).next();
        drop(copies);
        Ok((copy.map_or_else(|| self.download(blob), |(_, data)| Ok(data))?, Readers::All))
    }

    #[cfg(feature = "client")]
    fn download(&self, blob: &Blob) -> Result<Data> {
        Ok(self.store.open_blob(blob)?.data())
    }

    #[cfg(not(feature = "client"))]
    fn download(&self, _: &Blob) -> Result<Data> {
        Err(self.store.failed(std::io::Error::other("downloading takes the feature `client`")))
    }
}
