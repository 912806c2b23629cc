//! What is kept of one unit.

use std::ops::Range;
use std::sync::Arc;

use elfwright_dwarf::{
    Declaration, Dwarf, Error, Function, Position, Result, ScopeTree, Slice, Unit,
};
use foldhash::HashMap;
use gimli::{DebugInfoOffset, DwLang};

/// Units that wait to be written, each with its old offset. One that has no code is `None`.
pub(super) type Batch<'a> = Vec<(DebugInfoOffset, Result<Option<SlimUnit<'a>>>)>;

pub(super) struct SlimUnit<'a> {
    pub(super) unit: Unit<'a>,
    pub(super) name: Option<Slice<'a>>,
    pub(super) producer: Option<Slice<'a>>,
    pub(super) language: Option<DwLang>,
    pub(super) ranges: Vec<Range<u64>>,
    /// The distinct functions that `scopes` are instances of.
    pub(super) declarations: Vec<Arc<Declaration>>,
    /// In depth-first order.
    pub(super) scopes: Vec<SlimScope>,
    /// Why functions or names are missing, if any are. The line table is kept all the same.
    pub(super) loss: Option<Error>,
}

pub(super) struct SlimScope {
    /// An index in `scopes`, for an inlined call.
    pub(super) parent: Option<usize>,
    /// An index in `declarations`.
    pub(super) declaration: usize,
    pub(super) call_site: Position,
    pub(super) ranges: Vec<Range<u64>>,
}

impl<'a> SlimUnit<'a> {
    /// `None` for a unit that describes no code.
    pub(super) fn read(dwarf: &Dwarf<'a>, offset: DebugInfoOffset) -> Result<Option<Self>> {
        let unit = dwarf.read_unit(offset)?;
        let ranges = dwarf.real_ranges(&unit)?;
        if ranges.is_empty() {
            return Ok(None);
        }
        // If the split unit is missing, that shows below, as the loss of the functions.
        let full = dwarf.full_unit(&unit).unwrap_or(&unit);
        let (reader, language) = (full.entries(), full.language());
        let producer = reader.entry(reader.root_offset())?.attr_value(gimli::DW_AT_producer);
        let producer = producer.and_then(|value| reader.attr_string(value).ok());
        let name = reader.name;

        let mut collected = Collected::default();
        let added = dwarf.functions(&unit).and_then(|functions| {
            functions.all().iter().try_for_each(|function| collected.add(dwarf, &unit, function))
        });
        let Collected { declarations, scopes, lost_name, .. } = collected;
        let loss = added.err().or(lost_name);
        Ok(Some(Self { unit, name, producer, language, ranges, declarations, scopes, loss }))
    }

    /// Takes in the code of another unit that has the same line table and build folder.
    pub(super) fn absorb(&mut self, other: Self) {
        let (first_scope, first_declaration) = (self.scopes.len(), self.declarations.len());
        self.scopes.extend(other.scopes.into_iter().map(|scope| SlimScope {
            parent: scope.parent.map(|parent| parent + first_scope),
            declaration: scope.declaration + first_declaration,
            ..scope
        }));
        self.declarations.extend(other.declarations);
        self.ranges.extend(other.ranges);
        self.loss = self.loss.take().or(other.loss);
    }
}

#[derive(Default)]
struct Collected {
    declarations: Vec<Arc<Declaration>>,
    index_of: HashMap<Arc<Declaration>, usize>,
    scopes: Vec<SlimScope>,
    lost_name: Option<Error>,
}

impl Collected {
    fn add<'a>(&mut self, dwarf: &Dwarf<'a>, unit: &Unit<'a>, function: &Function) -> Result<()> {
        let tree = dwarf.read_scopes(unit, function)?;
        let is_needed = needed_scopes(&tree);
        let mut new_index = vec![0; tree.scopes.len()];
        for (index, scope) in tree.scopes.iter().enumerate().filter(|&(index, _)| is_needed[index])
        {
            let declaration = dwarf.declaration(unit, scope).unwrap_or_else(|error| {
                self.lost_name = Some(error);
                Arc::default()
            });
            let declaration = self.intern(declaration);
            new_index[index] = self.scopes.len();
            self.scopes.push(SlimScope {
                parent: scope.parent().map(|parent| new_index[parent]),
                declaration,
                call_site: scope.call_site(),
                ranges: Vec::new(),
            });
        }
        for (range, scope) in tree.ranges {
            self.scopes[new_index[scope as usize]].ranges.push(range);
        }
        Ok(())
    }

    fn intern(&mut self, declaration: Arc<Declaration>) -> usize {
        *self.index_of.entry(declaration).or_insert_with_key(|declaration| {
            self.declarations.push(declaration.clone());
            self.declarations.len() - 1
        })
    }
}

/// For each scope, whether it has code or is on the way to one that has.
fn needed_scopes(tree: &ScopeTree) -> Vec<bool> {
    let mut is_needed = vec![false; tree.scopes.len()];
    for &(_, scope) in &tree.ranges {
        is_needed[scope as usize] = true;
    }
    // A parent comes before its children, so one pass backwards reaches every ancestor.
    for (index, scope) in tree.scopes.iter().enumerate().rev() {
        if is_needed[index]
            && let Some(parent) = scope.parent()
        {
            is_needed[parent] = true;
        }
    }
    is_needed
}
