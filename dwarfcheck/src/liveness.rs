//! Which functions of the old file may go, and which addresses with them.

use foldhash::{HashMap, HashSet};

use crate::model::{Addresses, EntryId, Program, UnitId};
use crate::text::Texts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Live,
    Discarded,
    /// An earlier entry describes the same copy of the same function.
    Repeats(EntryId),
}

pub(crate) struct Liveness<'a> {
    program: &'a Program,
    /// Of the functions that are not live.
    fates: HashMap<EntryId, Fate>,
    /// The abstract functions that those were made from.
    dead_origins: HashSet<EntryId>,
    /// The end and the fate of each piece of a function, by its unit and its start.
    pieces: HashMap<(UnitId, u64), Vec<(u64, Fate)>>,
}

impl<'a> Liveness<'a> {
    pub(crate) fn new(program: &'a Program, texts: &Texts) -> Self {
        let mut this = Self {
            program,
            fates: HashMap::default(),
            dead_origins: HashSet::default(),
            pieces: HashMap::default(),
        };
        let mut first_descriptions = HashMap::default();
        for (&id, ranges) in &program.function_ranges {
            let is_real = |range: &&Addresses| {
                program.image.is_code(range.start)
                    && (range.start != 0 || may_be_at_zero(program, id, texts))
            };
            let code: Vec<_> = ranges.iter().filter(is_real).cloned().collect();
            let fate = if code.is_empty() {
                Fate::Discarded
            } else {
                // Two static functions may have one name, and be folded.
                let linkage_name = program.linkage_name(id);
                let is_external =
                    linkage_name.is_some_and(|name| !texts.show(name).starts_with("_ZL"));
                let place = (!is_external).then(|| program.inherited_place(id));
                let function = (
                    program.inherited_name(id),
                    linkage_name,
                    place.map(|place| (place.line, place.column)),
                );
                match *first_descriptions.entry((code, function)).or_insert(id) {
                    first if first == id => Fate::Live,
                    first => Fate::Repeats(first),
                }
            };
            if fate != Fate::Live {
                this.fates.insert(id, fate);
                let origins = (id..program[id].end)
                    .filter_map(|id| program.target(id, gimli::DW_AT_abstract_origin));
                this.dead_origins.extend(
                    origins.filter(|&id| program.is_function(id) && !program.is_pinned(id)),
                );
            }
            for range in ranges {
                let start = (program[id].unit as UnitId, range.start);
                this.pieces.entry(start).or_default().push((range.end, fate));
            }
        }
        this
    }

    pub(crate) fn fate(&self, id: EntryId) -> Fate {
        self.fates.get(&id).copied().unwrap_or(Fate::Live)
    }

    /// An abstract function that live code needs is still checked, through the reference to it.
    pub(crate) fn may_go(&self, id: EntryId) -> bool {
        self.program.is_function(id)
            && (self.fates.contains_key(&id) || self.dead_origins.contains(&id))
    }

    pub(crate) fn functions_that_may_go(&self) -> impl Iterator<Item = EntryId> {
        self.fates.keys().chain(&self.dead_origins).copied()
    }

    /// Whether a unit may lose a range, or the lines for it.
    pub(crate) fn range_may_go(&self, unit: UnitId, range: &Addresses) -> bool {
        if !self.program.image.is_code(range.start) {
            return true;
        }
        let Some(pieces) = self.pieces.get(&(unit, range.start)) else { return false };
        // Where live and dead code start together, as at address 0, only the length tells.
        let is_exact = pieces.iter().any(|&(end, _)| end == range.end);
        pieces.iter().all(|&(end, fate)| fate != Fate::Live || (is_exact && end != range.end))
    }

    /// Whether a unit describes the function at this range more than once.
    pub(crate) fn is_repeated(&self, unit: UnitId, range: &Addresses) -> bool {
        let mut pieces = self.pieces.get(&(unit, range.start)).into_iter().flatten();
        pieces.any(|&(end, fate)| end == range.end && fate != Fate::Live)
    }
}

/// Linkers put discarded functions at address 0, so only the symbols tell which one is really there.
fn may_be_at_zero(program: &Program, id: EntryId, texts: &Texts) -> bool {
    let name = texts.show(program.linkage_name(id).unwrap_or_else(|| program.inherited_name(id)));
    let symbols = &program.image.symbols_at_zero;
    symbols.is_empty() || symbols.iter().any(|symbol| symbol == name.as_bytes())
}
