//! Where Go's table is, and what only `runtime.moduledata` knows about it.

use elfwright_elf::{Content, Section, View, abi};
use elfwright_locate::Located;

use super::image::Image;
use super::supplement::SUPPLEMENT;
use super::table::{Table, VERSIONS};
use super::{GoTable, SECTION};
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

impl GoTable {
    /// `None` if it is no Go program.
    pub(crate) fn find(
        located: &Located,
        runtime_text: impl FnOnce() -> Option<u64>,
    ) -> Option<Result<Self, Reason>> {
        let is_go = located.section(Section::is_go_table).is_some();
        let image = (is_go || located.has_inferred_sections()).then(|| Image::new(located))?;
        let found = match located.section(|section| section.name.ends_with(SECTION)) {
            Some((_, section)) => in_section(&image, section),
            None => Ok(search(&image)?),
        };
        Some(found.and_then(|(mut table, module)| {
            if let Some((_, section)) = located.section(|section| section.name == SUPPLEMENT) {
                return Self::with_supplement(table, section);
            }
            if table.counts_from_text() {
                // Go 1.26 leaves the table's own field zero, and in a PIE it is the loader's to fill.
                let text = (module.and_then(|module| image.field(module, TEXT)))
                    .or(Some(table.text).filter(|&text| text != 0))
                    .or_else(runtime_text)
                    .or_else(|| whole_text(located, &table));
                table.text =
                    text.ok_or_else(|| Reason::damaged("the start of Go's code is not known"))?;
            }
            let mut bases = FUNCTION_DATA.filter_map(|index| image.field(module?, index));
            let base = bases.find(|&base| image.at(base).is_some_and(|at| table.has_trees_at(at)));
            let trees = base.and_then(|base| image.data_at(base)).map(Content::Plain);
            Ok(Self { table, trees: trees.as_ref().map(View::new).transpose()? })
        }))
    }
}

fn in_section(image: &Image, section: &Section) -> Result<(Table, Option<u64>), Reason> {
    let table = Table::parse(View::new(&section.content)?, image.endian)?;
    let labelled = image.loaded().find(|part| part.section.name == b".go.module");
    let module = (labelled.map(|part| part.section.address))
        .or_else(|| module_of(image, &table, section.is_allocated().then_some(section.address)?));
    Ok((table, module))
}

/// A C linker merges the table of a PIE into `.data.rel.ro`.
fn search(image: &Image) -> Option<(Table, Option<u64>)> {
    let parts = image.loaded().filter(|part| part.section.name != b".text");
    let candidates = parts.flat_map(|part| {
        let starts = VERSIONS.into_iter().flat_map(|version| {
            let start = Table::start_of(version, image.endian);
            memchr::memmem::find_iter(part.bytes(), &start).collect::<Vec<_>>()
        });
        starts.filter_map(|offset| {
            let address = part.section.address.wrapping_add(offset as u64);
            let rest = part.section.content.stored()?.skip(offset as u64);
            Table::looks_right(&part.bytes()[offset..]).then_some((address, rest))
        })
    });
    candidates.take(MAX_CANDIDATES).find_map(|(address, rest)| {
        let parse = |data| Table::parse(View::new(&Content::Plain(data)).ok()?, image.endian).ok();
        let module = module_of(image, &parse(rest.clone())?, address)?;
        let end = image.field(module, FUNCTIONS)?.checked_add(image.field(module, FUNCTIONS_SIZE)?);
        Some((parse(rest.prefix(end?.checked_sub(address)?))?, Some(module)))
    })
}

fn module_of(image: &Image, table: &Table, address: u64) -> Option<u64> {
    let names = address.checked_add(table.names_offset())?;
    let mut candidates = image.pointers_to(address).take(MAX_CANDIDATES);
    candidates.find(|&module| image.field(module, NAMES) == Some(names))
}

/// The address of `.text` if Go's code fills it. With cgo, C code comes first.
fn whole_text(located: &Located, table: &Table) -> Option<u64> {
    let (_, text) = located.best().section_by_name(".text")?;
    let unused = text.content.size().checked_sub(table.text_size().ok()?)?;
    (text.flags.contains(abi::SHF_EXECINSTR) && unused <= TEXT_PADDING).then_some(text.address)
}
