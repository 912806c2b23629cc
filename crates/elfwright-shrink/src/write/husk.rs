//! What is left of a dead function, and of a shared class, where something inside it must stay.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use crate::obstacle::Result;
use crate::plan::Plan;
use crate::read::{Entry, Operand, Operations, Unit, Value, places_code};

/// Makes the definition of an aggregate a declaration.
pub(super) fn reduce_to_name(entry: &mut Entry) {
    entry.attributes.retain(|attribute| attribute.name == DW_AT_name);
    entry.push(DW_AT_declaration, Value::Flag(true));
}

/// Takes the addresses from an entry of a dead function. The function itself becomes a declaration,
/// by whose name gdb finds the live copy that a call leads to.
pub(super) fn take_code_from<'a>(plan: &Plan<'_, 'a>, entry: &mut Entry<'a>) -> Result<()> {
    entry.attributes.retain(|attribute| !places_code(attribute.name));
    if entry.tag != DW_TAG_subprogram {
        return Ok(());
    }
    // An entry that has a specification does not count as a declaration, so it takes over the names.
    let original = entry.clone();
    plan.dwarf.for_each_origin(&original, |_, origin| {
        for attribute in &origin.attributes {
            let is_wanted = matches!(
                attribute.name,
                DW_AT_name | DW_AT_linkage_name | DW_AT_MIPS_linkage_name | DW_AT_external
            );
            if is_wanted && entry.get(attribute.name).is_none() {
                entry.attributes.push(*attribute);
            }
        }
        Ok(())
    })?;
    entry.attributes.retain(|attribute| match attribute.name {
        DW_AT_abstract_origin | DW_AT_specification => matches!(attribute.value, Value::Opaque(..)),
        DW_AT_object_pointer | DW_AT_declaration => false,
        _ => true,
    });
    entry.push(DW_AT_declaration, Value::Flag(true));
    Ok(())
}

/// Whether it is a static variable that has outlived its function.
pub(super) fn is_live_static<'a>(plan: &Plan, unit: &Unit<'a>, entry: &Entry<'a>) -> Result<bool> {
    let Some(Value::Expression(location)) = entry.get(DW_AT_location) else { return Ok(false) };
    let mut operations = Operations::new(location, unit.encoding);
    let Some(first) = operations.next()?.filter(|_| operations.rest().is_empty()) else {
        return Ok(false);
    };
    let address = match (first.code, first.operand) {
        (DW_OP_addr, _) => unit.cursor(first.before).number(unit.encoding.address_size)?,
        (DW_OP_addrx | DW_OP_GNU_addr_index, Operand::AddressIndex(index)) => {
            unit.indexed_address(index)?
        }
        _ => return Ok(false),
    };
    Ok(entry.tag == DW_TAG_variable && plan.code.may_hold_data(address, unit.encoding))
}
