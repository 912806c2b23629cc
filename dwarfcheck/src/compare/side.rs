//! One of the two files, with the tables that find its entries.

use std::ops::{Deref, Range};

use foldhash::{HashMap, HashSet};
use gimli::constants as dw;

use crate::model::{EntryId, Program, UnitId};
use crate::shape::{Shapes, hash};
use crate::text::Texts;

pub(super) struct Side<'a> {
    program: &'a Program,
    pub(super) shapes: Shapes,
    pub(super) contents: Vec<Contents>,
}

/// What a unit has at the top and in its namespaces.
#[derive(Default)]
pub(super) struct Contents {
    imports: Vec<UnitId>,
    pub(super) pinned: Vec<EntryId>,
    pub(super) inline_namespaces: Vec<EntryId>,
    /// What a debugger can look up, by a hash of the qualified name.
    pub(super) names: Vec<(u64, EntryId)>,
}

impl Deref for Side<'_> {
    type Target = Program;

    fn deref(&self) -> &Program {
        self.program
    }
}

impl<'a> Side<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let mut side = Self { program, shapes: Shapes::new(program), contents: Vec::new() };
        for unit in &program.units {
            let mut contents = Contents::default();
            side.collect(unit.entries.start, &mut contents);
            side.contents.push(contents);
        }
        side
    }

    fn collect(&self, scope: EntryId, contents: &mut Contents) {
        // C keeps the tags of structs apart from other names.
        let ordinary_name =
            |id: EntryId| (hash((self.shapes.path(scope), self[id].name, "ordinary")), id);
        for id in self.children(scope) {
            contents.imports.extend(self.imported_partial_unit(id));
            if self.is_pinned(id) {
                contents.pinned.push(id);
            }
            let (tag, is_named) = (self[id].tag, !self[id].name.is_empty());
            if tag == dw::DW_TAG_namespace && self.has(id, dw::DW_AT_export_symbols) {
                contents.inline_namespaces.push(id);
            }
            if tag == dw::DW_TAG_namespace || self.is_import_block(id) {
                self.collect(id, contents);
            } else if self.is_aggregate(id) {
                if is_named && !self.is_declaration(id) {
                    contents.names.push((self.shapes.path(id), id));
                }
                if !self.has(id, dw::DW_AT_enum_class) {
                    let enumerators =
                        self.children(id).filter(|&child| self[child].tag == dw::DW_TAG_enumerator);
                    contents.names.extend(enumerators.map(ordinary_name));
                }
            } else if is_named
                && !matches!(
                    tag,
                    dw::DW_TAG_subprogram | dw::DW_TAG_label | dw::DW_TAG_imported_declaration
                )
            {
                contents.names.push(ordinary_name(id));
            }
        }
    }

    /// A unit and all that it imports, in the order in which a name is looked up.
    pub(super) fn visible_from(&self, unit: UnitId) -> Vec<UnitId> {
        let (mut visible, mut seen, mut stack) = (Vec::new(), HashSet::default(), vec![unit]);
        while let Some(unit) = stack.pop() {
            if seen.insert(unit) {
                visible.push(unit);
                stack.extend(self.contents[unit].imports.iter().rev());
            }
        }
        visible
    }

    pub(super) fn describe(&self, id: EntryId, texts: &Texts) -> String {
        let (position, name) =
            (self.show_position(self[id].position), texts.show(self.inherited_name(id)));
        // The name of a template can fill a screen.
        format!("{position} {} `{name:.160}`", self[id].tag)
    }
}

/// Entries by a hash. Each list is in the order of the file.
#[derive(Default)]
pub(super) struct Catalog(HashMap<u64, Vec<EntryId>>);

impl FromIterator<(u64, EntryId)> for Catalog {
    fn from_iter<T: IntoIterator<Item = (u64, EntryId)>>(entries: T) -> Self {
        let mut catalog = Self::default();
        for (key, id) in entries {
            catalog.0.entry(key).or_default().push(id);
        }
        catalog
    }
}

impl Catalog {
    pub(super) fn all(&self, key: u64) -> &[EntryId] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn within(&self, key: u64, range: &Range<EntryId>) -> &[EntryId] {
        let all = self.all(key);
        let rest = &all[all.partition_point(|&id| id < range.start)..];
        &rest[..rest.partition_point(|&id| id < range.end)]
    }
}
