//! Whether one file holds all the debug info that another does.

use elfwright_elf::{Definition, Elf, Printable, Section, Symbol, SymbolTable, abi};
use elfwright_locate::SharedLink;
use foldhash::{HashMap, HashSet};

use crate::Result;
use crate::build::Build;
use crate::contents::{Keep, is_shrunk_mark, moves_to_debug_file};
use crate::shrunk_dwarf::{has_shrunk_dwarf, shrink_dwarf};

/// Names the first debug section or symbol of `wanted` that `holder` lacks.
pub(crate) fn first_missing(wanted: &Elf, holder: &Elf) -> Result<Option<String>> {
    // The DWARF of `--keep lines` has other bytes than the full DWARF, but says nothing more.
    let is_slimmer = (Keep::of(wanted), Keep::of(holder)) == (Keep::Lines, Keep::All);
    if !is_slimmer && let Some(section) = first_missing_dwarf(wanted, holder)? {
        return Ok(Some(section));
    }
    first_missing_symbol(wanted, holder)
}

/// The same for a file that was shrunk together with others, and a `holder` with the same build ID.
/// Its bytes depend on those others and cannot be made again, so its DWARF is only checked for what
/// can be stripped by itself.
pub(crate) fn first_missing_of_sharer(wanted: &Elf, holder: &Elf) -> Result<Option<String>> {
    const PARTS: [&str; 6] = [
        ".debug_info",
        ".debug_line",
        ".debug_macro",
        ".debug_macinfo",
        ".debug_frame",
        ".gdb_index",
    ];
    let has = |elf, name: &str| debug_sections(elf).any(|it| *it.plain_name() == *name.as_bytes());
    match PARTS.into_iter().find(|name| has(wanted, name) && !has(holder, name)) {
        Some(name) => Ok(Some(name.into())),
        None => first_missing_symbol(wanted, holder),
    }
}

/// Shrinking loses nothing and always gives the same bytes, so if only one of the two is shrunk, it
/// is held against what the other would shrink to.
fn first_missing_dwarf(wanted: &Elf, holder: &Elf) -> Result<Option<String>> {
    let shrunk = |elf: &Elf| {
        let mut shrunk = elf.clone();
        // If it stays as it is, the comparison finds that the two differ.
        let _ = shrink_dwarf(&mut shrunk, &Build::of(elf), None);
        shrunk
    };
    match (has_shrunk_dwarf(wanted), has_shrunk_dwarf(holder)) {
        (true, false) => first_missing_section(wanted, &shrunk(holder)),
        (false, true) => first_missing_section(&shrunk(wanted), holder),
        _ => first_missing_section(wanted, holder),
    }
}

fn first_missing_section(wanted: &Elf, holder: &Elf) -> Result<Option<String>> {
    // An object may have several sections of one name. They are matched in order.
    let mut held: HashMap<_, Vec<_>> = HashMap::default();
    for section in debug_sections(holder).rev() {
        held.entry(section.plain_name()).or_default().push(section);
    }
    for section in debug_sections(wanted) {
        let name = section.plain_name();
        let Some(other) = held.get_mut(&name).and_then(Vec::pop) else {
            return Ok(Some(Printable(&name).to_string()));
        };
        let is_same = if SharedLink::is_section(section) {
            // The path in it depends on the folder that the file is in.
            let id = |elf| SharedLink::read(elf).map(|link| link.id);
            id(wanted) == id(holder)
        } else {
            is_stored_alike(section, other)? || inflates_alike(section, other)?
        };
        if !is_same {
            return Ok(Some(format!("a different {}", Printable(&name))));
        }
    }
    Ok(None)
}

fn debug_sections(elf: &Elf) -> impl DoubleEndedIterator<Item = &Section> {
    elf.sections()
        .map(|(_, section)| section)
        .filter(|section| section.has_bytes() && moves_to_debug_file(section))
        .filter(|section| !is_shrunk_mark(section))
}

fn is_stored_alike(left: &Section, right: &Section) -> Result<bool> {
    let (left, right) = (&left.content, &right.content);
    Ok(match (left.stored(), right.stored()) {
        (Some(ours), Some(theirs)) => {
            left.format() == right.format()
                && ours.len() == theirs.len()
                && ours.checksum()? == theirs.checksum()?
        }
        (ours, theirs) => ours.is_none() && theirs.is_none() && left.size() == right.size(),
    })
}

fn inflates_alike(left: &Section, right: &Section) -> Result<bool> {
    let (left, right) = (&left.content, &right.content);
    Ok(left.size() == right.size() && left.checksum()? == right.checksum()?)
}

fn first_missing_symbol(wanted_file: &Elf, holder: &Elf) -> Result<Option<String>> {
    fn keys(table: &SymbolTable) -> impl Iterator<Item = (&[u8], u64, u64)> {
        table.iter().map(|(_, symbol)| (table.name(symbol), symbol.value, symbol.size))
    }
    let (wanted, held) = (wanted_file.symbols()?, holder.symbols()?);
    // One is mostly a copy of the other, and hashing is far slower than this.
    if keys(&wanted).eq(keys(&held)) {
        return Ok(None);
    }
    let known: HashSet<_> = keys(&held).collect();
    let is_in_movable_section = |symbol: &Symbol| match symbol.definition {
        Definition::Section(id) => wanted_file.section(id).is_some_and(is_for_loader),
        _ => false,
    };
    let missing = wanted.iter().map(|(_, symbol)| symbol).find(|symbol| {
        symbol.kind != abi::STT_SECTION
            && !known.contains(&(wanted.name(symbol), symbol.value, symbol.size))
            && !is_in_movable_section(symbol)
    });
    Ok(missing.map(|symbol| format!("the symbol {}", Printable(wanted.name(symbol)))))
}

/// Whether patchelf may move or resize the section when it sets an RPATH or an interpreter. No debug
/// info describes these. They are known by name, as a debug file has placeholders of one type.
pub(crate) fn is_for_loader(section: &Section) -> bool {
    const NAMES: [&[u8]; 5] = [b".dynamic", b".dynstr", b".dynsym", b".interp", b".gnu.hash"];
    section.is_allocated() && (NAMES.contains(&&section.name[..]) || section.kind == abi::SHT_NOTE)
}

/// Whether the loaded sections of the two have the same addresses and sizes.
pub(crate) fn has_same_layout(left: &Elf, right: &Elf) -> bool {
    fn layout(elf: &Elf) -> impl Iterator<Item = (u64, u64)> {
        let allocated = elf.sections().filter(|(_, section)| section.is_allocated());
        allocated.map(|(_, section)| (section.address, section.content.size()))
    }
    layout(left).eq(layout(right))
}

/// Whether each section of the two is stored in the same bytes.
pub(crate) fn has_same_sections(left: &Elf, right: &Elf) -> Result<bool> {
    fn outline(elf: &Elf) -> impl Iterator<Item = (&[u8], Option<u64>)> {
        let stored_size = |section: &Section| section.content.stored().map(|data| data.len());
        elf.sections().map(move |(_, section)| (&section.name[..], stored_size(section)))
    }
    if !outline(left).eq(outline(right)) {
        return Ok(false);
    }
    for ((_, ours), (_, theirs)) in left.sections().zip(right.sections()) {
        if !is_stored_alike(ours, theirs)? {
            return Ok(false);
        }
    }
    Ok(true)
}
