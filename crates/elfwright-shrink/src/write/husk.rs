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

/// Whether a variable is a static one that has outlived its function.
pub(super) fn is_live_static<'a>(plan: &Plan, unit: &Unit<'a>, entry: &Entry<'a>) -> Result<bool> {
    let Some(Value::Expression(location)) = entry.get(DW_AT_location) else { return Ok(false) };
    let mut operations = Operations::new(location, unit.encoding);
    // It may be in pieces, or at an offset within several that the compiler has merged.
    let (mut has_live_address, mut follows_address) = (false, false);
    while let Some(operation) = operations.next()? {
        let address = match (operation.code, operation.operand) {
            // Any offset among the thread-local variables may be a real one.
            (DW_OP_form_tls_address | DW_OP_GNU_push_tls_address, _) => return Ok(true),
            // A local variable that points to a static one.
            (DW_OP_stack_value, _) if follows_address => return Ok(false),
            (DW_OP_addr, _) => {
                Some(unit.cursor(operation.before).number(unit.encoding.address_size)?)
            }
            (DW_OP_addrx | DW_OP_GNU_addr_index, Operand::AddressIndex(index)) => {
                Some(unit.indexed_address(index)?)
            }
            _ => None,
        };
        follows_address = address.is_some();
        has_live_address |=
            address.is_some_and(|it| plan.code(unit).may_hold_data(it, unit.encoding));
    }
    Ok(has_live_address)
}
