//! Opens the DWARF of a file, and finds out which of it describes the code at address zero.
//!
//! Firmware often has code there, and the linker points all discarded code there too. So every
//! function and every sequence of lines that starts at zero is only a *claim*. The symbol at zero
//! decides by name and size. Failing that, the true claim is the one that ends where other code
//! starts. If that leaves a doubt, none is believed.

use std::ops::Range;

use elfwright_elf::abi;
use gimli::UnitOffset;

use crate::code::{Code, CodeSymbol};
use crate::declaration::Declaration;
use crate::discarded::{AtZero, Owner};
use crate::error::Result;
use crate::file::DwarfFile;
use crate::functions::FunctionList;
use crate::lines::SequenceAtZero;
use crate::reader::Dwarf;
use crate::unit::Unit;

/// The most padding that is taken to lie between two pieces of code.
const MAX_PADDING: u64 = 15;

impl DwarfFile {
    /// A reader. It has parsed nothing yet, unless the file is linked and has code at address zero.
    pub fn dwarf(&self) -> Result<Dwarf<'_>> {
        let at_zero = match &self.code.lowest {
            Some(Range { start: 0, .. }) if self.elf().header().kind == abi::ET_REL => {
                AtZero::Everything
            }
            Some(Range { start: 0, end }) => {
                let claims = Claims::collect(&Dwarf::new(self, AtZero::Everything)?, *end);
                claims.judge(&self.code).map_or(AtZero::Nothing, AtZero::Only)
            }
            _ => AtZero::Nothing,
        };
        Dwarf::new(self, at_zero)
    }
}

struct Claim {
    owner: Owner,
    /// The function, if there is one, and its size.
    function: Option<(Declaration, u64)>,
}

struct Claims {
    all: Vec<Claim>,
    /// Where the first code starts that is described and is not at zero, or else the section ends.
    next_code: u64,
}

impl Claims {
    fn collect(dwarf: &Dwarf, end_of_section: u64) -> Self {
        let mut claims = Self { all: Vec::new(), next_code: end_of_section };
        for offset in dwarf.unit_offsets().0 {
            // A damaged unit claims nothing, and tells its damage to whoever reads it next.
            let _ = dwarf.read_unit(offset).and_then(|unit| claims.add(dwarf, &unit));
        }
        claims
    }

    fn add<'a>(&mut self, dwarf: &Dwarf<'a>, unit: &Unit<'a>) -> Result<()> {
        let starts: Vec<_> = unit.ranges()?.iter().map(|range| range.start).collect();
        self.next_code = starts.iter().copied().filter(|&it| it > 1).fold(self.next_code, u64::min);
        if !starts.contains(&0) {
            return Ok(());
        }
        let sequences = unit.sequences_at_zero()?;
        let listed = dwarf.scan_of(unit).and_then(|scan| scan.list());
        let FunctionList { entries, ranges, .. } = listed.unwrap_or_default();
        let owner = |function: Option<UnitOffset>, sequence: Option<&SequenceAtZero>, size| Owner {
            unit: unit.offset(),
            function,
            sequence: sequence.map(|sequence| sequence.id),
            end: sequence.map_or(size, |sequence| sequence.end),
        };
        if entries.is_empty() || unit.language() == Some(gimli::DW_LANG_Mips_Assembler) {
            let claim = |sequence| Claim { owner: owner(None, Some(sequence), 0), function: None };
            self.all.extend(sequences.iter().map(claim));
        }

        let later = ranges.iter().filter(|(range, _)| range.start > 0);
        let later_ends: foldhash::HashSet<_> = later.map(|(range, _)| range.end).collect();
        for (range, index) in ranges.iter().filter(|(range, _)| range.start == 0) {
            let entry = entries[*index as usize];
            let declared = dwarf.entry(unit, entry).declaration()?;
            // Its sequence ends with it or with a later function, and starts near its declaration.
            let unlikeliness = |sequence: &&SequenceAtZero| {
                let ends_well = sequence.end == range.end || later_ends.contains(&sequence.end);
                (!ends_well, sequence.first_line.abs_diff(declared.line))
            };
            let long_enough = sequences.iter().filter(|sequence| sequence.end >= range.end);
            let owner = owner(Some(entry), long_enough.min_by_key(unlikeliness), range.end);
            self.all.push(Claim { owner, function: Some((declared, range.end)) });
        }
        Ok(())
    }

    fn judge(&self, code: &Code) -> Option<Owner> {
        let symbols = code.symbols();
        let at_zero = &symbols[..symbols.partition_point(|symbol| symbol.start == 0)];
        let is_named = |claim: &&Claim| at_zero.iter().any(|symbol| claim.is_for(symbol, code));
        let named: Vec<_> = self.all.iter().filter(is_named).collect();
        if let [first, others @ ..] = &named[..] {
            // Each unit that has a copy of an inline function describes it.
            let is_one_function = others.iter().all(|other| other.function == first.function);
            return if is_one_function { Some(first.owner) } else { self.best_fit(&named, &[]) };
        }
        if at_zero.iter().any(|symbol| symbol.is_data) {
            return None;
        }
        let may_be_true = |claim: &&Claim| at_zero.is_empty() || claim.function.is_none();
        match &self.all.iter().filter(may_be_true).collect::<Vec<_>>()[..] {
            [only] if only.function.is_none() && only.owner.end <= self.next_code => {
                Some(only.owner)
            }
            claims => self.best_fit(claims, symbols),
        }
    }

    /// The one claim that ends closest to where the next code or one of `symbols` starts.
    fn best_fit(&self, claims: &[&Claim], symbols: &[CodeSymbol]) -> Option<Owner> {
        let padding_after = |claim: &Claim| {
            let end = claim.owner.end;
            let next_symbol = symbols.get(symbols.partition_point(|symbol| symbol.start < end));
            let next = next_symbol.map_or(self.next_code, |it| it.start.min(self.next_code));
            next.checked_sub(end).filter(|&padding| padding <= MAX_PADDING)
        };
        let least = claims.iter().filter_map(|claim| padding_after(claim)).min()?;
        let mut best = claims.iter().filter(|claim| padding_after(claim) == Some(least));
        let first = best.next()?;
        best.next().is_none().then_some(first.owner)
    }
}

impl Claim {
    fn is_for(&self, symbol: &CodeSymbol, code: &Code) -> bool {
        self.function.as_ref().is_some_and(|(declared, size)| {
            declared.has_symbol(code.name_of(symbol)) && [0, *size].contains(&symbol.size)
        })
    }
}
