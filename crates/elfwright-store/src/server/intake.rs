//! Takes a stranger's file into the store. What is said of the file counts for nothing: its ID, its
//! rank and its hash come from its bytes, and no path that it names is opened.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_debuginfo::{Keep, is_link_reproducer};
use elfwright_elf::{Data, Elf, Input};
use elfwright_locate::{has_skeletons, supplementary_id};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::shared::Shared;
use crate::layout::{Blob, Digest, Record, Stamp, header_text};
use crate::publish::{
    debug_fingerprint, executable_fingerprint, id_of, is_dwz_file, name_table_of,
    names_fingerprint, rank_of,
};
use crate::store::{Readers, Writer};
use crate::{BuildId, Error, Result, Slot};

/// DWARF inflates to some ten times its size. A small file may do far better, and does no harm.
const MAX_RATIO: u64 = 100;
const HARMLESS_SIZE: u64 = 64 << 20;
const MAX_NAME: usize = 255;
const MAX_FINGERPRINTS: usize = 4;

/// What a sender says of a file. None of it decides what is served under which ID: it names the
/// file, and lets a publisher know its own input again.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Hints {
    pub(super) blob: Option<Blob>,
    pub(super) name: String,
    pub(super) origin: Option<Stamp>,
    pub(super) fingerprints: Vec<Digest>,
    pub(super) is_from_split_dwarf: bool,
}

/// Why a file is not taken.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unfit {
    #[error("it is no whole ELF file: {0}")]
    Damaged(String),
    #[error("it has another build ID")]
    OtherBuild,
    #[error("it has neither DWARF nor a symbol table")]
    NothingToGive,
    #[error("it is a debug file, not a program or library")]
    NotExecutable,
    #[error("its sections inflate to {size} bytes, and the limit for it is {limit}")]
    Inflates { size: u64, limit: u64 },
}

impl From<elfwright_elf::Error> for Unfit {
    fn from(error: elfwright_elf::Error) -> Self {
        Self::Damaged(error.without_path())
    }
}

impl From<Error> for Unfit {
    fn from(error: Error) -> Self {
        match error {
            Error::Elf(error) => error.into(),
            other => Self::Damaged(other.to_string()),
        }
    }
}

/// A file that has passed the checks.
pub(super) struct Arrival {
    pub(super) slot: Slot,
    pub(super) record: Record,
    content: Data,
    pub(super) dwz_file: Option<BuildId>,
}

impl Arrival {
    /// Of a debug slot, `claimed` says only that it is one. This blocks.
    pub(super) fn check(
        shared: &Shared,
        id: &BuildId,
        claimed: &Slot,
        file: &Input,
        hints: Hints,
    ) -> std::result::Result<Self, Unfit> {
        let content = file.data();
        let blob = Writer::name_of(&content)?;
        if let Slot::Source(_) = claimed {
            let record = source_record(claimed, blob, hints);
            return Ok(Self { slot: claimed.clone(), record, content, dwz_file: None });
        }
        let elf = Elf::parse(content.clone())?;
        check_inflated_size(&elf, blob.size, shared.options.max_inflated_size)?;
        if id_of(&elf)?.as_deref() != Some(id.as_bytes()) {
            return Err(Unfit::OtherBuild);
        }
        let (slot, fingerprint) = match claimed {
            Slot::Executable if elf.is_debug_file() => return Err(Unfit::NotExecutable),
            Slot::Executable => (Slot::Executable, executable_fingerprint(&elf)?),
            _ if let Some(rank) = rank_of(&elf) => {
                // Split units are of no use without their `.dwo` files, and must not hide the
                // file that has them folded in.
                let rank = if has_skeletons(&elf) { Keep::Symbols } else { rank };
                (Slot::Debug(rank), debug_fingerprint(&elf, rank)?)
            }
            _ => {
                let table = name_table_of(&elf).ok_or(Unfit::NothingToGive)?;
                (Slot::Names(table), names_fingerprint(&elf)?)
            }
        };
        let mut fingerprints = hints.fingerprints;
        fingerprints.truncate(MAX_FINGERPRINTS);
        if !fingerprints.contains(&fingerprint) {
            fingerprints.push(fingerprint);
        }
        let record = Record {
            blob,
            name: file_name(&hints.name),
            origin: hints.origin,
            fingerprints,
            has_reproducer: elf.sections().any(|(_, section)| is_link_reproducer(section)),
            is_from_split_dwarf: hints.is_from_split_dwarf,
        };
        let dwz_file = supplementary_id(&elf).filter(|_| !is_dwz_file(&elf));
        Ok(Self { slot, record, content, dwz_file: dwz_file.and_then(|id| BuildId::new(&id)) })
    }

    /// Returns the record that was there first, if one was. This blocks.
    pub(super) fn store(&self, shared: &Shared, id: &BuildId) -> Result<Option<Record>> {
        let writer = Writer::unchecked(&shared.store);
        // With the same bytes, adding them again puts back a blob that has been lost.
        let first = writer.record(id, &self.slot)?;
        if first.as_ref().is_some_and(|first| first.blob != self.record.blob) {
            return Ok(first);
        }
        self.dwz_file.iter().try_for_each(|id| writer.retain(id))?;
        writer.add(id, &self.slot, &self.record, &self.content, Readers::All)
    }
}

pub(super) fn source_record(slot: &Slot, blob: Blob, hints: Hints) -> Record {
    Record {
        blob,
        name: if let Slot::Source(path) = slot { header_text(path) } else { String::new() },
        origin: hints.origin,
        fingerprints: vec![blob.blake3],
        has_reproducer: false,
        is_from_split_dwarf: false,
    }
}

/// It goes by the headers, as nothing is ever inflated past the size that they give.
fn check_inflated_size(elf: &Elf, file_size: u64, limit: u64) -> std::result::Result<(), Unfit> {
    let sections = elf.sections().map(|(_, section)| section).filter(|it| it.has_bytes());
    let size = sections.map(|section| section.content.size()).fold(0, u64::saturating_add);
    let limit = limit.min(file_size.saturating_mul(MAX_RATIO).max(HARMLESS_SIZE));
    if size > limit { Err(Unfit::Inflates { size, limit }) } else { Ok(()) }
}

/// As a record has it: with no folder, and safe in a header.
fn file_name(hint: &str) -> String {
    let path = Vec::from_iter(percent_decode_str(hint));
    let name = Path::new(OsStr::from_bytes(&path)).file_name().unwrap_or_default();
    header_text(&name.as_bytes()[..name.len().min(MAX_NAME)])
}
