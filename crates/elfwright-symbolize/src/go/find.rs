//! Where Go's table is, and what only `runtime.moduledata` knows about it.

use elfwright_elf::{Content, Data, Section, View, abi};
use elfwright_locate::Located;

use super::image::{Image, Part};
use super::pclntab::{self, Pclntab, VERSIONS};
use super::supplement::{self, Supplement};
use super::table::GoTable;
use crate::address::FileAddress;
use crate::reason::Reason;

/// Fields of `runtime.moduledata`, in words. A pointer and six slices come first.
const NAMES: u64 = 1;
const FUNCTIONS: u64 = 13;
const FUNCTIONS_SIZE: u64 = 14;
const TEXT: u64 = 22;
/// `gofunc` moves between releases that share a table version: it is 38 in 1.18, and 40 in 1.20.
const FUNCTION_DATA: std::ops::Range<u64> = 38..46;
/// Go pads its functions to at most this.
const TEXT_PADDING: u64 = 64;
/// Other data that starts like a table is rare, and each such place costs a pass over the data.
const MAX_CANDIDATES: usize = 16;

struct FoundTable {
    pclntab: Pclntab,
    /// The address of `runtime.moduledata`.
    module: Option<u64>,
}

/// `None` if it is not a Go program. `runtime_text` gives that symbol, and is seldom needed.
pub(crate) fn find(
    located: &Located,
    runtime_text: impl FnOnce() -> Option<FileAddress>,
) -> Option<Result<GoTable, Reason>> {
    // Without section headers, only a search can tell.
    if located.section(Section::is_go_table).is_none() && !located.has_inferred_sections() {
        return None;
    }
    let image = Image::new(located);
    let found = match located.section(|section| section.name.ends_with(pclntab::SECTION)) {
        Some((_, section)) => in_section(&image, section),
        None => Ok(search(&image)?),
    };
    let supplement = located.section(|section| section.name == supplement::SECTION);
    Some(found.and_then(|found| match supplement {
        Some((_, section)) => with_supplement(found.pclntab, section),
        None => with_module_data(found, &image, located, runtime_text),
    }))
}

fn with_supplement(mut pclntab: Pclntab, section: &Section) -> Result<GoTable, Reason> {
    let bytes = section.read()?;
    let Supplement { text, trees } = Supplement::parse(&bytes)?;
    pclntab.text = text;
    let trees = if trees.is_empty() { None } else { Some(View::new(&trees.to_vec().into())?) };
    Ok(GoTable { pclntab, trees })
}

fn with_module_data(
    FoundTable { mut pclntab, module }: FoundTable,
    image: &Image,
    located: &Located,
    runtime_text: impl FnOnce() -> Option<FileAddress>,
) -> Result<GoTable, Reason> {
    let field = |index| image.field(module?, index);
    if pclntab.counts_from_text() {
        // Go 1.26 leaves the table's own field zero, and in a PIE it is the loader's to fill.
        let own_field = (pclntab.text != 0).then_some(pclntab.text);
        pclntab.text = field(TEXT)
            .or(own_field)
            .or_else(|| Some(runtime_text()?.0))
            .or_else(|| whole_text(located, &pclntab))
            .ok_or_else(|| Reason::damaged("the start of Go's code is not known"))?;
    }
    let has_trees = |&address: &u64| image.at(address).is_some_and(|at| pclntab.has_trees_at(at));
    let start_of_trees = FUNCTION_DATA.filter_map(field).find(has_trees);
    let trees = match start_of_trees.and_then(|address| image.data_at(address)) {
        Some(data) => Some(View::new(&Content::Plain(data))?),
        None => None,
    };
    Ok(GoTable { pclntab, trees })
}

fn in_section(image: &Image, section: &Section) -> Result<FoundTable, Reason> {
    let pclntab = Pclntab::parse(View::new(&section.content)?, image.endian)?;
    let module = match image.loaded().find(|part| part.section.name == b".go.module") {
        Some(part) => Some(part.section.address),
        None if section.is_allocated() => module_of(image, &pclntab, section.address),
        None => None,
    };
    Ok(FoundTable { pclntab, module })
}

/// A C linker merges the table of a PIE into `.data.rel.ro`, where only its first bytes give it away.
fn search(image: &Image) -> Option<FoundTable> {
    let parts = image.loaded().filter(|part| part.section.name != b".text");
    let mut candidates = parts.flat_map(|part| candidates_in(image, part)).take(MAX_CANDIDATES);
    candidates.find_map(|(address, rest)| confirm(image, address, &rest))
}

/// Each address at which a table seems to start, with the bytes from there on.
fn candidates_in<'a>(image: &'a Image, part: &'a Part) -> impl Iterator<Item = (u64, Data)> {
    let offsets = VERSIONS.into_iter().flat_map(|version| {
        let magic = Pclntab::magic(version, image.endian);
        memchr::memmem::find_iter(part.bytes(), &magic).into_owned()
    });
    offsets.filter(|&offset| Pclntab::looks_right(&part.bytes()[offset..])).filter_map(|offset| {
        let rest = part.section.content.stored()?.skip(offset as u64);
        Some((part.section.address.wrapping_add(offset as u64), rest))
    })
}

/// The real table is the one that `runtime.moduledata` points to. That also says where it ends.
fn confirm(image: &Image, address: u64, rest: &Data) -> Option<FoundTable> {
    let parse = |data| Pclntab::parse(View::new(&Content::Plain(data)).ok()?, image.endian).ok();
    let module = module_of(image, &parse(rest.clone())?, address)?;
    let end = image.field(module, FUNCTIONS)?.checked_add(image.field(module, FUNCTIONS_SIZE)?)?;
    let pclntab = parse(rest.prefix(end.checked_sub(address)?))?;
    Some(FoundTable { pclntab, module: Some(module) })
}

/// `runtime.moduledata` starts with a pointer to the table at `address`, and then one to its names.
fn module_of(image: &Image, pclntab: &Pclntab, address: u64) -> Option<u64> {
    let names = address.checked_add(pclntab.names_offset())?;
    let mut candidates = image.pointers_to(address).take(MAX_CANDIDATES);
    candidates.find(|&module| image.field(module, NAMES) == Some(names))
}

/// The address of `.text` if Go's code fills it. With cgo, C code comes first.
fn whole_text(located: &Located, pclntab: &Pclntab) -> Option<u64> {
    let (_, text) = located.best().section_by_name(".text")?;
    let unused = text.content.size().checked_sub(pclntab.text_size().ok()?)?;
    (text.flags.contains(abi::SHF_EXECINSTR) && unused <= TEXT_PADDING).then_some(text.address)
}
