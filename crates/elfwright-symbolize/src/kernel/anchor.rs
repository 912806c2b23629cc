//! Ties the kernel's symbols to those of a file, which tells where the file was loaded.

use elfwright_elf::abi;

use super::kallsyms::{Kallsyms, KernelSymbol};
use crate::address::FileAddress;
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;
use crate::symbols::NamedSymbol;

/// How many functions are compared, to tell whether a file is the kernel that the symbols are of.
const SAMPLES: usize = 256;
/// Less than this is padding between one function and the next symbol.
const MAX_PADDING: u64 = 64;

/// How far the image has moved from the addresses in `vmlinux`; this wraps.
pub(super) fn slide_of_image(symbols: &Kallsyms, vmlinux: &Symbolizer) -> Result<u64, Reason> {
    let other_build =
        || Reason::Unreadable("this vmlinux is not the kernel that the symbols are of".into());
    let slide_of =
        |name: &[u8]| Some(symbols.address_of(name)?.wrapping_sub(vmlinux.address_of(name)?.0));
    let functions: Vec<_> =
        symbols.iter().filter(|symbol| symbol.is_code() && symbol.owner().is_none()).collect();
    let slide = slide_of(b"_stext").or_else(|| slide_of(functions.first()?.name()));
    let slide = slide.ok_or_else(other_build)?;

    let (mut agree, mut disagree) = (0, 0);
    for symbol in functions.iter().step_by(functions.len().div_ceil(SAMPLES).max(1)) {
        let starts: Vec<_> = vmlinux.symbols_called(symbol.name()).map(|it| it.start.0).collect();
        if starts.contains(&symbol.address().wrapping_sub(slide)) {
            agree += 1;
        } else if !starts.is_empty() {
            disagree += 1;
        }
    }
    if agree > 0 && disagree == 0 { Ok(slide) } else { Err(other_build()) }
}

/// Whether the functions that the list gives for the module called `name` have their sizes in `file`.
pub(super) fn is_file_of_module(symbols: &Kallsyms, name: &str, file: &Symbolizer) -> bool {
    let functions =
        symbols.iter().filter(|symbol| symbol.is_code() && symbol.owner() == Some(name));
    let mut rooms =
        functions.filter_map(|it| Some((it.name(), it.end()? - it.address()))).peekable();
    let fits = |(name, room)| file.symbols_called(name).any(|it| has_room_of(room, &it, file));
    rooms.peek().is_some() && rooms.take(SAMPLES).all(fits)
}

/// The start of the function that a kernel's report calls `name+OFFSET/size`. There the size is the
/// distance to the next symbol.
pub fn function_of_size(file: &Symbolizer, name: &[u8], size: u64) -> Result<FileAddress, Reason> {
    let fitting = file.symbols_called(name).filter(|symbol| has_room_of(size, symbol, file));
    let mut symbols: Vec<_> = fitting.collect();
    if symbols.len() > 1 {
        symbols.retain(|symbol| !has_other_symbol_before(size, symbol, file));
    }
    match symbols[..] {
        [only] => Ok(only.start),
        [] => Err(Reason::UnknownLayout("the file has no function of that name and size".into())),
        _ => Err(Reason::UnknownLayout("several functions have that name and size".into())),
    }
}

/// Whether another symbol starts less than `room` bytes after `function`, and still has the last.
fn has_other_symbol_before(room: u64, function: &NamedSymbol, file: &Symbolizer) -> bool {
    let last = function.start.checked_add(room.saturating_sub(1));
    last.and_then(|last| file.symbol_at(last)).is_some_and(|other| other.start > function.start)
}

/// Whether the kernel may count `room` bytes from `function` to its next symbol.
fn has_room_of(room: u64, function: &NamedSymbol, file: &Symbolizer) -> bool {
    let is_padding = |rest| rest < MAX_PADDING || ends_section(function, file);
    function.size == 0 || room.checked_sub(function.size).is_some_and(is_padding)
}

/// The kernel counts the last function of a module to the end of its page.
fn ends_section(symbol: &NamedSymbol, file: &Symbolizer) -> bool {
    let (elf, end) = (file.located().best(), symbol.start.0.saturating_add(symbol.size));
    let code = elf.sections().filter(|(_, section)| section.flags.contains(abi::SHF_EXECINSTR));
    let mut ends = code.filter_map(|(_, section)| file.section_addresses(&section.name));
    elf.is_relocatable() && ends.any(|section| section.end.0.wrapping_sub(end) < MAX_PADDING)
}

/// What the file of a module calls `address`, which lies in `symbol`.
///
/// The loader places each section on its own, but within a function the distances stay.
pub(super) fn address_in_module(
    symbol: KernelSymbol,
    address: u64,
    module: &Symbolizer,
) -> Option<FileAddress> {
    let start = start_in_module(symbol, module)?;
    let found = start.checked_add(address - symbol.address())?;
    (module.symbol_at(found)?.start == start).then_some(found)
}

/// Static functions may share a name. Then the right one has a neighbour at the right distance.
fn start_in_module(symbol: KernelSymbol, module: &Symbolizer) -> Option<FileAddress> {
    let mut starts: Vec<_> = module.symbols_called(symbol.name()).map(|it| it.start).collect();
    for neighbour in [symbol.next(), symbol.previous()].into_iter().flatten() {
        if starts.len() > 1 {
            let distance = neighbour.address().wrapping_sub(symbol.address());
            let has_neighbour = |start: &FileAddress| {
                let mut called = module.symbols_called(neighbour.name());
                called.any(|other| other.start.0 == start.0.wrapping_add(distance))
            };
            if starts.iter().any(has_neighbour) {
                starts.retain(has_neighbour);
            }
        }
    }
    if let [only] = starts[..] { Some(only) } else { None }
}
