//! The record that lets `merge` give back the original bytes. docs/limits.md has its encoding.
//!
//! It tiles the original with extents. Most point into one of the two halves, in terms that survive
//! recompressing the debug file and stripping further. The headers and any bytes that belong to no
//! section are stored in it.

mod extent;
mod tiling;

use elfwright_elf::{Checksum, Content, Data, DebugLink, Elf, Plan, Section, SectionId, abi};
use elfwright_locate::SharedLink;
use serde::{Deserialize, Serialize};

use crate::{Problem, Result};
use extent::Extent;
use tiling::{MAX_STORED, Tiling};

pub(crate) const SECTION: &[u8] = b".elfwright.merge";
const VERSION: u8 = 1;
/// Two buffers of this size stay in the cache.
const COMPARED_AT_ONCE: u64 = 128 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    len: u64,
    crc: u32,
    extents: Vec<Extent>,
}

impl Record {
    /// For a split of `elf` whose debug file keeps every section at its index.
    pub(crate) fn of(elf: &Elf, stripped: &Elf, original: Checksum) -> Result<Self> {
        let mut tiling = Tiling::new(elf);
        for range in elf.header_ranges() {
            tiling.store(range)?;
        }
        claim_what_stripping_changes(&mut tiling, elf, stripped)?;
        claim_loaded_bytes(&mut tiling, elf, stripped);
        if let Some(range) = elf.payload().and_then(|payload| payload.range_in(elf.original())) {
            tiling.claim_whole(range.clone(), Extent::Tail { len: range.end - range.start });
        }
        tiling.store(0..original.len)?;
        Ok(Self { len: original.len, crc: original.crc, extents: tiling.into_extents() })
    }

    pub(crate) fn to_section(&self) -> Section {
        Section::new(
            SECTION,
            postcard::to_extend(self, vec![VERSION]).expect("writing to memory cannot fail"),
        )
    }

    /// The record in `debug`, unless it has none or that is damaged.
    pub(crate) fn read(debug: &Elf) -> Result<Option<Self>> {
        // An earlier one came with the original, from another tool's merge.
        let last = debug.sections().rfind(|(_, section)| section.name == SECTION);
        let Some((_, section)) = last else { return Ok(None) };
        if section.content.size() > 2 * MAX_STORED {
            return Ok(None);
        }
        match section.read().as_deref() {
            Ok([VERSION, body @ ..]) => Ok(postcard::from_bytes(body).ok()),
            Ok(&[version, ..]) if version > VERSION => {
                Err(Problem::NewerRecord(version).at(debug.path()))
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn original(&self) -> Checksum {
        Checksum { len: self.len, crc: self.crc }
    }

    /// A plan for the original, unless the halves plainly no longer hold it.
    pub(crate) fn into_plan(self, stripped: &Elf, debug: &Elf) -> Option<Plan> {
        let mut plan = Plan::new(debug.path());
        for (content, _) in self.into_contents(stripped, debug)? {
            plan.append(content);
        }
        Some(plan)
    }

    /// Whether the halves give `original`. DWARF and its relocations, which are most of the bytes
    /// and which a split does not edit, are judged by their sizes.
    pub(crate) fn gives(self, original: &Data, stripped: &Elf, debug: &Elf) -> Result<bool> {
        let Some(contents) = self.into_contents(stripped, debug) else { return Ok(false) };
        let (mut offset, mut buffers) = (0, [Vec::new(), Vec::new()]);
        for (content, is_bulk) in contents {
            let wanted = original.window(offset, content.size());
            offset += content.size();
            let held = match content {
                _ if is_bulk => continue,
                Content::Plain(data) => data,
                Content::Absent { size } => Data::repeat(0, size),
                Content::Compressed(_) => content.read()?.into_owned().into(),
            };
            let [ours, theirs] = &mut buffers;
            for (held, wanted) in held.chunks(COMPARED_AT_ONCE).zip(wanted.chunks(COMPARED_AT_ONCE))
            {
                if held.read_with(ours)? != wanted.read_with(theirs)? {
                    return Ok(false);
                }
            }
        }
        Ok(offset == original.len())
    }

    /// The content of each extent, and whether it is DWARF or its relocations.
    fn into_contents(self, stripped: &Elf, debug: &Elf) -> Option<Vec<(Content, bool)>> {
        let allocated: Vec<_> = allocated(stripped).map(|(_, section)| section).collect();
        let file = stripped.original();
        let (mut contents, mut remaining) = (Vec::new(), self.len);
        for extent in self.extents {
            let is_bulk = match extent {
                Extent::DebugContent { index, .. } | Extent::DebugStream { index } => {
                    let section = debug.section_at(index)?;
                    let relocated = section.relocated().and_then(|id| debug.section(id));
                    relocated.unwrap_or(section).is_dwarf()
                }
                _ => false,
            };
            let content = match extent {
                Extent::Bytes(bytes) => bytes.into(),
                Extent::Zeros(size) => Content::Absent { size },
                Extent::Segment { index, offset, len } => {
                    file.skip(stripped.segments().get(index)?.p_offset).slice(offset, len)?.into()
                }
                Extent::Allocated { ordinal } => allocated.get(ordinal)?.content.clone(),
                Extent::Tail { len } => file.skip(file.len().checked_sub(len)?).into(),
                Extent::DebugContent { index, len } => match &debug.section_at(index)?.content {
                    Content::Plain(data) => data.slice(0, len)?.into(),
                    other => other.clone(),
                },
                Extent::DebugStream { index } => {
                    debug.section_at(index)?.content.stored()?.clone().into()
                }
            };
            remaining = remaining.checked_sub(content.size())?;
            contents.push((content, is_bulk));
        }
        (remaining == 0).then_some(contents)
    }
}

fn allocated(elf: &Elf) -> impl Iterator<Item = (SectionId, &Section)> {
    elf.sections().filter(|(_, section)| section.is_allocated())
}

/// Whether the stripped file has this section as it was. An old debug link is overwritten.
fn stays(id: SectionId, stripped: &Elf) -> bool {
    stripped.section(id).is_some_and(|section| section.name != DebugLink::SECTION)
}

/// Sections that are not loaded come from the debug file. What neither half has as it was is stored.
fn claim_what_stripping_changes(tiling: &mut Tiling, elf: &Elf, stripped: &Elf) -> Result<()> {
    let is_shared_table = |table| elf.sections().any(|(_, section)| section.link == Some(table));
    let symbols = elf.symbol_table_section();
    let symbol_names = symbols.and_then(|id| elf[id].link);
    for (id, section) in elf.sections() {
        let (Some(stored), Some(range)) = (section.content.stored(), elf.file_range(id)) else {
            continue;
        };
        let is_for_linker = [symbols, symbol_names, elf.section_names()].contains(&Some(id))
            || (symbols.is_some() && section.link == symbols);
        let is_rewritten = match section.kind {
            // The debug file has only a placeholder for these, and stripping changes them.
            _ if section.is_allocated() && (!stays(id, stripped) || is_for_linker) => true,
            // Its path changes if the debug file goes to another folder.
            _ if SharedLink::is_section(section) => true,
            abi::SHT_STRTAB => elf.section_names() == Some(id) && !is_shared_table(id),
            abi::SHT_DYNSYM => stripped.renumbers_dynamic_symbols(section)?,
            _ => false,
        };
        if is_rewritten {
            tiling.store(range)?;
        } else if !section.is_allocated() {
            let (index, len) = (id.index(), stored.len());
            let is_compressed = section.content.format().is_some();
            let extent = if is_compressed {
                Extent::DebugStream { index }
            } else {
                Extent::DebugContent { index, len }
            };
            tiling.claim_whole(range.end - len..range.end, extent);
            // Stripping clears it, so no segment may stand for what is left of it.
            tiling.store(range)?;
        }
    }
    Ok(())
}

/// Segments and loaded sections come from the stripped file.
fn claim_loaded_bytes(tiling: &mut Tiling, elf: &Elf, stripped: &Elf) {
    // Segments that lose a section are laid out anew.
    let segments =
        if allocated(elf).all(|(id, _)| stays(id, stripped)) { elf.segments() } else { &[] };
    for (index, segment) in segments.iter().enumerate().filter(|(_, it)| it.p_type != abi::PT_NULL)
    {
        let range = segment.p_offset..segment.p_offset.saturating_add(segment.p_filesz);
        tiling.claim_parts(range, |offset, len| Extent::Segment { index, offset, len });
    }
    for (ordinal, (id, _)) in allocated(elf).filter(|&(id, _)| stays(id, stripped)).enumerate() {
        if let Some(range) = elf.file_range(id) {
            tiling.claim_whole(range, Extent::Allocated { ordinal });
        }
    }
}
