//! Resolves calls and addresses as libbpf does when it loads an object.

use elfwright_elf::{Elf, Symbol, SymbolTable};

use super::{Address, Instruction, Object, Operation, Reference, address_of, is_code};
use crate::wording::printable;
use crate::{Error, Result};

pub(super) fn resolve(object: &mut Object, elf: &Elf, symbols: &SymbolTable) -> Result<()> {
    for (_, table) in elf.sections() {
        let code = table.relocated().filter(|&id| elf.section(id).is_some_and(is_code));
        let Some(section) = code else { continue };
        for entry in elf.relocations(table)? {
            let place = object.instruction_at(Address { section, offset: entry.r_offset });
            let Some((id, index)) = place else { continue };
            let symbol = symbols.at(entry.r_sym as usize).ok_or_else(|| {
                let why = format!("a relocation names symbol {}, which is missing", entry.r_sym);
                Error::malformed(format_args!("section {}", printable(&table.name)), why)
            })?;
            let reference = relocated(object, (id, index), elf, symbols, symbol)?;
            object.functions[id].references.insert(index, reference);
        }
    }
    for id in 0..object.functions.len() {
        for index in 0..object.functions[id].code.len() {
            let function = &object.functions[id];
            if let Operation::Call(distance) = function.code[index].operation()
                && !function.references.contains_key(&index)
            {
                let callee = callee(object, id, jump(function.address_of(index), distance))?;
                object.functions[id].references.insert(index, callee);
            }
        }
    }
    let patched = object.btf.iter().flat_map(|btf| &btf.relocations);
    let patched = patched.filter_map(|(&at, &how)| Some((object.instruction_at(at)?, how)));
    for ((id, index), how) in patched.collect::<Vec<_>>() {
        object.functions[id].references.entry(index).or_insert(Reference::CoRe(how));
    }
    Ok(())
}

fn relocated(
    object: &Object,
    (id, index): (usize, usize),
    elf: &Elf,
    symbols: &SymbolTable,
    symbol: &Symbol,
) -> Result<Reference> {
    let Some(base) = address_of(symbol) else {
        return Ok(Reference::Extern(printable(symbols.name(symbol))));
    };
    let instruction = object.functions[id].code[index];
    if let Operation::Call(distance) = instruction.operation() {
        return callee(object, id, jump(base, distance));
    }
    let target = Address { offset: base.offset.wrapping_add(instruction.imm as u64), ..base };
    match elf.section(base.section) {
        Some(section) if is_code(section) => callee(object, id, target),
        Some(section) if section.name.starts_with(b".rodata") => Ok(Reference::ReadOnly(target)),
        _ => Ok(Reference::Data(target)),
    }
}

fn jump(from: Address, distance: i32) -> Address {
    let bytes = (i64::from(distance) + 1) * Instruction::SIZE as i64;
    Address { offset: from.offset.wrapping_add_signed(bytes), ..from }
}

fn callee(object: &Object, caller: usize, target: Address) -> Result<Reference> {
    match object.instruction_at(target) {
        Some((id, 0)) => Ok(Reference::Function(id)),
        _ => Err(Error::malformed(
            format_args!("function {}", object.functions[caller].name),
            format_args!("it calls offset {:#x}, where no function starts", target.offset),
        )),
    }
}
