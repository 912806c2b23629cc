//! Filling one slot, with as little work as what is there already allows.

use std::path::Path;

use elfwright_elf::{Data, Input, Plan};

use super::Added;
use crate::layout::{Digest, Record, Stamp, header_text};
use crate::store::{Readers, Writer};
use crate::{BuildId, Refusal, Result, Slot};

/// A file that is to fill a slot.
pub(super) struct Candidate<'a> {
    pub(super) id: &'a BuildId,
    pub(super) slot: Slot,
    pub(super) path: &'a Path,
    pub(super) input: Option<&'a Input>,
    pub(super) has_reproducer: bool,
    /// What fills the slot now.
    pub(super) first: Option<Record>,
    /// Whether a record with other fingerprints has the same content all the same.
    pub(super) is_other_form_of: &'a dyn Fn(&Record) -> Result<bool>,
}

/// What is to be stored, before the work of writing it.
pub(super) struct Recipe {
    pub(super) plan: Plan,
    /// If it differs from the input's.
    pub(super) fingerprint: Option<Digest>,
    pub(super) is_from_split_dwarf: bool,
}

impl From<Plan> for Recipe {
    fn from(plan: Plan) -> Self {
        Self { plan, fingerprint: None, is_from_split_dwarf: false }
    }
}

impl Candidate<'_> {
    /// Adds nothing if the slot has this content already, and fails if it has other content.
    pub(super) fn publish(
        &self,
        writer: &Writer,
        fingerprint: impl FnOnce() -> Result<Digest>,
        recipe: impl FnOnce() -> Result<Recipe>,
    ) -> Result<Added> {
        let first = self.first.as_ref();
        let is_whole = first.map_or(Ok(false), |it| writer.holds(&it.blob))?;
        let usable = first.filter(|first| is_whole && self.asks_no_more_than(first));
        if let Some(same) = usable.filter(|first| first.is_from(self.input)) {
            writer.admit(&same.blob, self.readers());
            return Ok(Added::NOTHING);
        }
        let fingerprint = fingerprint()?;
        if let Some(same) = usable.filter(|first| first.fingerprints.contains(&fingerprint)) {
            // A fingerprint leaves some bytes out, so only the same bytes open a blob to more readers.
            if writer.shuts_out(&same.blob, self.readers())
                && Writer::name_of(&self.write(recipe()?.plan)?)? == same.blob
            {
                writer.admit(&same.blob, self.readers());
            }
            return Ok(Added::NOTHING);
        }

        let recipe = recipe()?;
        let fingerprints: Vec<_> = [fingerprint].into_iter().chain(recipe.fingerprint).collect();
        if let Some(first) = first {
            self.require_same(first, &fingerprints)?;
            return if is_whole {
                Ok(Added::NOTHING)
            } else {
                self.mend(writer, first, recipe.plan)
            };
        }
        let content = self.write(recipe.plan)?;
        let blob = Writer::name_of(&content)?;
        let record = Record {
            blob,
            name: self.name(),
            origin: self.input.map(Stamp::of),
            fingerprints,
            has_reproducer: self.has_reproducer,
            is_from_split_dwarf: recipe.is_from_split_dwarf,
        };
        match writer.add(self.id, &self.slot, &record, &content, self.readers())? {
            None => Ok(Added::file(blob.size)),
            Some(first) => self.require_same(&first, &record.fingerprints).map(|()| Added::NOTHING),
        }
    }

    /// Puts back a blob that someone has removed.
    fn mend(&self, writer: &Writer, first: &Record, plan: Plan) -> Result<Added> {
        let content = self.write(plan)?;
        if Writer::name_of(&content)? != first.blob {
            let why = "its blob is lost, and this file with these options does not give it back; \
                       remove the record";
            return Err(writer.store.damaged(self.slot.key(self.id), why));
        }
        writer.add(self.id, &self.slot, first, &content, self.readers())?;
        Ok(Added::file(first.blob.size))
    }

    /// A private copy, so that the bytes that are hashed are those that are stored.
    fn write(&self, plan: Plan) -> Result<Data> {
        let content = plan.into_data()?;
        self.input.map_or(Ok(()), Input::check_unchanged)?;
        Ok(content)
    }

    fn readers(&self) -> Readers {
        self.input.map_or(Readers::All, Readers::of)
    }

    fn asks_no_more_than(&self, first: &Record) -> bool {
        first.has_reproducer || !self.has_reproducer
    }

    fn require_same(&self, first: &Record, fingerprints: &[Digest]) -> Result<()> {
        let is_same = fingerprints.iter().any(|ours| first.fingerprints.contains(ours));
        if self.asks_no_more_than(first) && (is_same || (self.is_other_form_of)(first)?) {
            return Ok(());
        }
        let (id, slot, first) = (self.id.clone(), self.slot.clone(), first.name.clone());
        Err(Refusal::Conflict { id, slot, first }.at(self.path))
    }

    /// The publisher's folders are nobody's business. A source's path is in the DWARF anyway.
    fn name(&self) -> String {
        header_text(match &self.slot {
            Slot::Source(path) => path,
            _ => self.path.file_name().unwrap_or_default().as_encoded_bytes(),
        })
    }
}
