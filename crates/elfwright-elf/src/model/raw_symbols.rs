//! Edits a symbol table without decoding it. `.dynsym` is loaded, so its entries must stay put.

use object::elf::{SHN_LORESERVE, Sym32, Sym64, SymbolSection};
use object::pod::slice_from_bytes_mut;
use object::{Pod, U16};

use crate::{ByteOrder, Class, Encoding};

/// Asks `new_section` about each symbol that is defined in a section, with that section's index and
/// the symbol's value. An answer replaces the index. Returns whether there was any.
pub(crate) fn change_sections(
    table: &mut [u8],
    encoding: Encoding,
    new_section: impl Fn(u16, u64) -> Option<SymbolSection>,
) -> bool {
    let order = encoding.byte_order;
    let mut changed = false;
    let mut change = |section: &mut U16<ByteOrder, SymbolSection>, value: u64| {
        let old = section.get(order).0;
        if (1..SHN_LORESERVE).contains(&old)
            && let Some(new) = new_section(old, value)
        {
            section.set(order, new);
            changed = true;
        }
    };
    match encoding.class {
        Class::Elf32 => {
            for symbol in entries::<Sym32<ByteOrder>>(table) {
                change(&mut symbol.st_shndx, symbol.st_value.get(order).into());
            }
        }
        Class::Elf64 => {
            for symbol in entries::<Sym64<ByteOrder>>(table) {
                change(&mut symbol.st_shndx, symbol.st_value.get(order));
            }
        }
    }
    changed
}

fn entries<T: Pod>(table: &mut [u8]) -> &mut [T] {
    let count = table.len() / size_of::<T>();
    slice_from_bytes_mut(table, count).expect("they fit, and need no alignment").0
}
