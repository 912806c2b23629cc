//! Variables, which sanitizers ask about: the one at an address, and those in a function's frame.

use gimli::{DebugInfoOffset, DwAt, Register};
use rayon::prelude::*;

use crate::declaration::Declaration;
use crate::entry::Entry;
use crate::error::Result;
use crate::locations::{fixed_address, frame_offset, frame_register};
use crate::reader::{Dwarf, Globals};
use crate::text::Text;
use crate::unit::Unit;
use crate::walk::next_abbreviation;

/// LLVM's own attribute, which gimli has no name for.
const DW_AT_LLVM_TAG_OFFSET: DwAt = DwAt(0x3e03);

/// A variable or a parameter, as the source has it.
#[derive(Clone, Debug)]
pub struct DeclaredVariable {
    /// Its name, and where it is declared.
    pub declaration: Declaration,
    /// Its size in bytes.
    pub size: Option<u64>,
}

/// A variable or a parameter of a function.
#[derive(Clone, Debug)]
pub struct LocalVariable {
    /// What it is.
    pub declared: DeclaredVariable,
    /// The function that it belongs to, which may be inlined.
    pub function: Option<Text>,
    /// Where it is on the stack, counted from the frame's base.
    pub frame_offset: Option<i64>,
    /// What HWAddressSanitizer adds to the frame's tag for it.
    pub tag_offset: Option<u64>,
}

/// A function or an inlined call whose children are being read.
struct OpenFunction {
    depth: isize,
    name: Option<Text>,
    frame_register: Option<Register>,
}

impl DeclaredVariable {
    fn read(entry: &Entry) -> Result<Self> {
        Ok(Self { declaration: entry.declaration()?, size: entry.type_size()? })
    }
}

impl<'a> Dwarf<'a> {
    /// The variable that starts at `address`. The first call reads every unit.
    pub fn global_at(&self, address: u64) -> Result<Option<DeclaredVariable>> {
        // The scan uses the pool, so it must not hold the lock.
        let globals = self.globals.get().unwrap_or_else(|| {
            let (units, _) = self.unit_offsets();
            let in_unit = |offset| self.globals_in(offset).unwrap_or_default();
            // Backwards, so that of several units with one variable the first wins.
            let all = units.into_par_iter().rev().flat_map_iter(in_unit).collect();
            self.globals.get_or_init(|| all)
        });
        let Some(&(unit, offset)) = globals.get(&address) else { return Ok(None) };
        let unit = self.unit(unit)?;
        DeclaredVariable::read(&self.entry(&unit, offset)).map(Some)
    }

    fn globals_in(&self, unit_offset: DebugInfoOffset) -> Result<Globals> {
        let unit = self.read_unit(unit_offset)?;
        let unit = self.full_unit(&unit)?;
        let (mut entries, mut found) = (unit.raw.entries_raw(None)?, Globals::default());
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            if abbreviation.tag() != gimli::DW_TAG_variable {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            for &specification in abbreviation.attributes() {
                let attribute = entries.read_attribute(specification)?;
                if attribute.name() == gimli::DW_AT_location
                    && let Some(place) = attribute.exprloc_value()
                    && let Some(address) = fixed_address(unit, place)
                {
                    found.insert(address, (unit_offset, offset));
                }
            }
        }
        Ok(found)
    }

    /// The parameters and variables of the innermost function at `address` in `unit`, and of all
    /// that is inlined in it.
    pub fn locals_at(&self, unit: &Unit<'a>, address: u64) -> Result<Vec<LocalVariable>> {
        let Some(function) = self.functions(unit)?.at(address) else { return Ok(Vec::new()) };
        let scopes = self.scopes(unit, function)?;
        let Some(scope) = scopes.chain_at(address).next() else { return Ok(Vec::new()) };
        let full = self.full_unit(unit)?;

        let mut locals = Vec::new();
        let mut open: Vec<OpenFunction> = Vec::new();
        let mut cursor = full.raw.entries_at_offset(scope.entry())?;
        while let Some(next) = cursor.next_dfs()? {
            let (depth, is_scope_itself) = (next.depth(), open.is_empty());
            // Depths count from the scope, so the next entry of depth zero is past its end.
            if !is_scope_itself && depth <= 0 {
                break;
            }
            while open.pop_if(|function| function.depth >= depth).is_some() {}
            let entry = self.entry(unit, next.offset());
            if is_scope_itself || next.tag() == gimli::DW_TAG_inlined_subroutine {
                let name = entry.declaration()?.name;
                open.push(OpenFunction { depth, name, frame_register: frame_register(full, next) });
            } else if matches!(next.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter)
                && let Some(function) = open.last()
            {
                let in_frame = |place| frame_offset(full, place, function.frame_register);
                let tag_offset = next.attr_value(DW_AT_LLVM_TAG_OFFSET);
                locals.push(LocalVariable {
                    frame_offset: entry.locations()?.into_iter().find_map(in_frame),
                    declared: DeclaredVariable::read(&entry)?,
                    function: function.name.clone(),
                    tag_offset: tag_offset.and_then(|offset| offset.udata_value()),
                });
            }
        }
        Ok(locals)
    }
}
