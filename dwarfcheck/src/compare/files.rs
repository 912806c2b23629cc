//! The two files, and all that is known of them before any entry is compared.

use foldhash::HashMap;

use super::originals::{Originals, Siblings};
use super::side::{Catalog, Side};
use crate::Rules;
use crate::liveness::Liveness;
use crate::model::{EntryId, Program, UnitId, UnitKey};
use crate::text::Texts;

pub(super) struct Files<'a> {
    pub(super) old: Side<'a>,
    pub(super) new: Side<'a>,
    pub(super) texts: &'a Texts,
    pub(super) rules: Rules,
    pub(super) liveness: Liveness<'a>,
    /// The old definitions of types, by label.
    pub(super) definitions: Catalog,
    pub(super) originals: Originals,
    pub(super) siblings: &'a Siblings,
    /// The new file's entries that stand alone, by shape: all, and those of partial units.
    pub(super) by_shape: Catalog,
    pub(super) shared_by_shape: Catalog,
    /// The same by name.
    pub(super) by_name: Catalog,
    pub(super) shared_by_name: Catalog,
    new_units: HashMap<UnitKey, UnitId>,
}

impl<'a> Files<'a> {
    pub(super) fn new(
        (old, new): (&'a Program, &'a Program),
        siblings: &'a Siblings,
        texts: &'a Texts,
        rules: Rules,
    ) -> Self {
        let liveness = Liveness::new(old, texts);
        let (old, new) = (Side::new(old), Side::new(new));
        let definitions = old.ids().filter(|&id| old.is_definition_of_aggregate(id));
        let mut originals = Originals::default();
        originals.add(&old, &old.shapes);
        let shapes =
            || new.ids().filter(|&id| new.stands_alone(id)).map(|id| (new.shapes.shape(id), id));
        let names = || new.contents.iter().flat_map(|contents| &contents.names).copied();
        let is_shared = |&(_, id): &(u64, EntryId)| new.unit_of(id).key == UnitKey::Partial;
        Self {
            definitions: definitions.map(|id| (old.shapes.label(&old, id), id)).collect(),
            originals,
            siblings,
            by_shape: shapes().collect(),
            shared_by_shape: shapes().filter(is_shared).collect(),
            by_name: names().collect(),
            shared_by_name: names().filter(is_shared).collect(),
            new_units: new
                .units
                .iter()
                .enumerate()
                .rev()
                .map(|(id, unit)| (unit.key, id))
                .collect(),
            old,
            new,
            texts,
            rules,
            liveness,
        }
    }

    pub(super) fn counterpart(&self, old_unit: UnitId) -> Option<UnitId> {
        match self.old.units[old_unit].key {
            UnitKey::Partial => None,
            key => self.new_units.get(&key).copied(),
        }
    }

    /// The old compile and type units. Of type units with one signature, readers use the first.
    pub(super) fn old_units(&self) -> impl Iterator<Item = UnitId> {
        (0..self.old.units.len()).filter(|&unit| {
            self.old.units[unit].key != UnitKey::Partial && !self.is_repeated_type_unit(unit)
        })
    }

    pub(super) fn is_repeated_type_unit(&self, old_unit: UnitId) -> bool {
        let UnitKey::Type(signature) = self.old.units[old_unit].key else { return false };
        self.old
            .unit_types
            .get(&signature)
            .is_some_and(|&id| self.old[id].unit as UnitId != old_unit)
    }
}
