//! Functions that gold has discarded, and whose DWARF lies over real code.
//!
//! One may have just the address and the size of a real function, and lines too. Only its name gives
//! it away, as the symbol there has another.

use std::ops::Range;

use elfwright_elf::abi;
use gimli::UnitOffset;

use crate::code::{CodeSymbol, Spans};
use crate::error::Result;
use crate::functions::FunctionList;
use crate::range_map::RangeMap;
use crate::reader::Dwarf;
use crate::unit::Unit;

impl<'a> Dwarf<'a> {
    /// Whether the symbols give the first or the last byte of `range` to another than `function`.
    pub(crate) fn is_impostor(
        &self,
        unit: &Unit<'a>,
        function: UnitOffset,
        range: &Range<u64>,
        shadow: u64,
    ) -> bool {
        let code = unit.discarded.code;
        // Symbols may have been renamed. Outside firmware, whose code starts far lower, that is
        // much likelier than an exact fit by discarded code that has left no other trace.
        let fits = |it: &CodeSymbol| (it.start, it.size) == (range.start, range.end - range.start);
        if code.elf.header().kind == abi::ET_DYN
            && !unit.discarded.is_in_shadow(range.start, shadow)
            && code.symbols_around(range.start).any(fits)
        {
            return false;
        }
        let Ok(declared) = self.entry(unit, function).declaration() else { return false };
        [range.start, range.end - 1].into_iter().any(|address| {
            let mut symbols = code.symbols_around(address).peekable();
            symbols.peek().is_some()
                && !symbols.any(|it| declared.may_have_symbol(code.name_of(it)))
        })
    }

    /// The code that `unit` describes. Of a range that starts with a discarded function, only the
    /// unit's real functions are left.
    pub fn real_ranges(&self, unit: &Unit<'a>) -> Result<Vec<Range<u64>>> {
        let mut ranges = unit.ranges()?;
        if !unit.discarded.code.is_from_gold {
            return Ok(ranges);
        }
        // In strict DWARF 2 a unit states one range, and only `.debug_aranges` has the others.
        let stated = RangeMap::new(ranges.iter().map(|range| (range.clone(), ())).collect());
        let listed = self.index.suspects_of(&self.main, unit.offset()).iter();
        let unstated = listed.filter(|range| stated.get(range.start).is_none());
        let shadow = unit.shadow();
        ranges.extend(unstated.filter(|it| !unit.is_phantom(it, Spans::Several, shadow)).cloned());
        if !ranges.iter().any(|range| unit.discarded.is_suspect(range.start, shadow)) {
            return Ok(ranges);
        }
        // If its entries are missing or damaged, its lines are still of use.
        let Ok(FunctionList { ranges: functions, phantom_starts, .. }) =
            self.scan_of(unit).and_then(|scan| scan.list())
        else {
            return Ok(ranges);
        };
        let (mut sound, mut doubtful) = (Vec::new(), Vec::new());
        for range in ranges {
            match phantom_starts.contains(&range.start) {
                true => doubtful.push((range, ())),
                false => sound.push(range),
            }
        }
        let doubtful = RangeMap::new(doubtful);
        let functions = functions.into_iter().map(|(range, _)| range);
        sound.extend(functions.filter(|range| doubtful.get(range.start).is_some()));
        Ok(sound)
    }
}
