//! Which functions of the old file may go, and which addresses with them.

use foldhash::{HashMap, HashSet};
use gimli::{DwAt, constants as dw};

use crate::model::{Addresses, EntryId, LowestSymbols, Program, UnitId};
use crate::text::{Text, Texts};

const ORIGINS: [DwAt; 2] = [dw::DW_AT_abstract_origin, dw::DW_AT_call_origin];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Live,
    Discarded,
    /// An earlier entry describes the same copy of the same function, and as fully.
    Repeats(EntryId),
}

pub(crate) struct Liveness<'a> {
    program: &'a Program,
    /// Of the functions that are not live.
    fates: HashMap<EntryId, Fate>,
    /// The abstract functions that those were made from, or call.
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
        let mut descriptions = HashMap::<_, Vec<EntryId>>::default();
        for (&id, ranges) in &program.function_ranges {
            let is_real = |range: &&Addresses| {
                program.image.is_code(range.start)
                    && **range != (1..1)
                    && (range.start != 0 || may_be_at_zero(program, id, range.end, texts))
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
                let earlier = descriptions.entry((code, function)).or_default();
                match earlier.iter().find(|&&first| says_as_much(program, first, id)) {
                    Some(&first) => Fate::Repeats(first),
                    None => {
                        earlier.push(id);
                        Fate::Live
                    }
                }
            };
            if fate != Fate::Live {
                this.fates.insert(id, fate);
                let origins = (id..program[id].end)
                    .flat_map(|id| ORIGINS.map(|name| program.target(id, name)))
                    .flatten();
                this.dead_origins.extend(origins.filter(|&id| {
                    program.is_function(id) && !program.is_pinned(id) && !program.is_declaration(id)
                }));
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

    /// That of the innermost function that an entry is in, if any.
    pub(crate) fn fate_around(&self, id: EntryId) -> Fate {
        let function = self.program.ancestors(id).find(|&id| self.program.is_function(id));
        function.map_or(Fate::Live, |function| self.fate(function))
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
        let claims_nothing_at_zero = || {
            let mut lowest = self.program.units[unit].ranges.iter().filter(|it| it.start <= 1);
            lowest.clone().next().is_some()
                && lowest.all(|it| it.is_empty() || self.is_dead_range(unit, it))
        };
        self.is_dead_range(unit, range) || (range.start == 0 && claims_nothing_at_zero())
    }

    fn is_dead_range(&self, unit: UnitId, range: &Addresses) -> bool {
        if !self.program.image.is_code(range.start)
            || (range.start == 0 && !self.fits_at_zero(unit, range.end))
        {
            return true;
        }
        let Some(pieces) = self.pieces.get(&(unit, range.start)) else { return false };
        // Where live and dead code start together, as at address 0, only the length tells.
        let is_exact = pieces.iter().any(|&(end, _)| end == range.end);
        pieces.iter().all(|&(end, fate)| fate != Fate::Live || (is_exact && end != range.end))
    }

    /// Real code at 0 neither ends inside the function there, nor reaches into another unit's code.
    fn fits_at_zero(&self, unit: UnitId, size: u64) -> bool {
        let functions = &self.program.image.lowest_symbols.functions;
        let others = self.program.units.iter().enumerate().filter(|&(other, _)| other != unit);
        let mut ranges = others.flat_map(|(_, other)| &other.ranges);
        (functions.is_empty() || functions.iter().any(|function| function.1 <= size))
            && !ranges.any(|it| !it.is_empty() && (1..size).contains(&it.start))
    }

    /// Whether a unit describes the function at this range more than once.
    pub(crate) fn is_repeated(&self, unit: UnitId, range: &Addresses) -> bool {
        let mut pieces = self.pieces.get(&(unit, range.start)).into_iter().flatten();
        pieces.any(|&(end, fate)| end == range.end && fate != Fate::Live)
    }
}

/// A unit that was built with `-g1` describes a function without its type and its variables.
fn says_as_much(program: &Program, first: EntryId, second: EntryId) -> bool {
    let has_type = |id| program.lineage(id).any(|id| program.has(id, dw::DW_AT_type));
    (has_type(first) || !has_type(second))
        && variable_names(program, second).is_subset(&variable_names(program, first))
}

fn variable_names(program: &Program, function: EntryId) -> HashSet<Text> {
    let is_own_variable = |&id: &EntryId| {
        matches!(program[id].tag, dw::DW_TAG_variable | dw::DW_TAG_formal_parameter)
            && program.owner(id) == Some(function)
    };
    let variables = (function..program[function].end).filter(is_own_variable);
    variables.map(|id| program.inherited_name(id)).collect()
}

/// Linkers put discarded functions at address 0, so only the symbols tell which one is really there.
fn may_be_at_zero(program: &Program, id: EntryId, size: u64, texts: &Texts) -> bool {
    let LowestSymbols { functions, has_table, next_function } = &program.image.lowest_symbols;
    if functions.is_empty() {
        return !has_table && next_function.is_none_or(|next| size <= next);
    }
    // A clone's symbol has a suffix, and a static function of C++ may lack a linkage name.
    let name = texts.show(program.linkage_name(id).unwrap_or_else(|| program.inherited_name(id)));
    functions.iter().any(|function| function.0 == name.as_bytes() || function.1 == size)
}
