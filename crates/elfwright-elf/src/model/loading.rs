//! Which segment holds a section, and so where it is loaded.

use std::ops::Range;

use object::elf;
use object::write::elf::SectionHeader;

use super::{Origin, file_range, segment_range};
use crate::{Elf, Error, Imaged, Result, SectionId, Segment};

/// If segments overlap, each may hold every section.
const MAX_PAIRS: usize = 1 << 30;

impl Origin {
    pub(crate) fn check_segment_count(&self) -> Result<()> {
        if self.segments.len().saturating_mul(self.sections.len()) > MAX_PAIRS {
            return Err(Error::unsupported(
                "it has too many segments and sections to match them up",
            ));
        }
        Ok(())
    }

    /// The sections that were in `segment`, by address.
    pub(crate) fn members(&self, segment: &Segment) -> Vec<(SectionId, &SectionHeader)> {
        let order = self.section_order.get_or_init(|| SectionOrder::new(&self.sections));
        let addresses = segment.p_vaddr..segment.p_vaddr.saturating_add(segment.p_memsz);
        let candidates = starting_in(&order.by_address, addresses)
            .chain(starting_in(&order.by_offset, segment_range(segment)));
        let mut members: Vec<_> = candidates
            .map(|id| (id, &self.sections[id.index()]))
            .filter(|(_, header)| holds(segment, header))
            .collect();
        members.sort_by_key(|&(id, header)| (header.sh_addr, header.sh_size, id));
        members
    }
}

/// Finds the sections of a segment without a look at all others. Firmware may have thousands of each.
#[derive(Debug)]
pub(super) struct SectionOrder {
    /// The allocated sections.
    by_address: Vec<(u64, SectionId)>,
    /// The others.
    by_offset: Vec<(u64, SectionId)>,
}

impl SectionOrder {
    fn new(headers: &[SectionHeader]) -> Self {
        let (mut by_address, mut by_offset) = (Vec::new(), Vec::new());
        for (id, header) in (0..).map(SectionId).zip(headers).skip(1) {
            if header.sh_flags.contains(elf::SHF_ALLOC) {
                by_address.push((header.sh_addr, id));
            } else {
                by_offset.push((header.sh_offset, id));
            }
        }
        by_address.sort_unstable();
        by_offset.sort_unstable();
        Self { by_address, by_offset }
    }
}

fn starting_in(sorted: &[(u64, SectionId)], range: Range<u64>) -> impl Iterator<Item = SectionId> {
    let first = sorted.partition_point(|&(start, _)| start < range.start);
    sorted[first..].iter().take_while(move |&&(start, _)| start < range.end).map(|&(_, id)| id)
}

fn holds(segment: &Segment, section: &SectionHeader) -> bool {
    let in_file = file_range(section).map(|range| {
        let segment = segment_range(segment);
        segment.start <= range.start && range.end <= segment.end
    });
    if !section.sh_flags.contains(elf::SHF_ALLOC) {
        return segment.p_type != elf::PT_LOAD && section.sh_size > 0 && in_file == Some(true);
    }
    // postject gives its notes no address. In a PIE, zero is the address of the file header.
    if section.sh_type == elf::SHT_NOTE
        && section.sh_addr == 0
        && section.sh_offset != segment.p_offset
    {
        return false;
    }
    // `.tbss` has an address, but takes room only in each thread's block.
    let is_tls = section.sh_flags.contains(elf::SHF_TLS);
    let is_right_kind =
        if segment.p_type == elf::PT_TLS { is_tls } else { !is_tls || in_file.is_some() };
    let end = section
        .sh_addr
        .checked_sub(segment.p_vaddr)
        .and_then(|start| start.checked_add(section.sh_size.max(1)));
    is_right_kind && in_file != Some(false) && end.is_some_and(|end| end <= segment.p_memsz)
}

impl Elf {
    /// Each section's load address (LMA), by id.
    pub(crate) fn load_addresses(&self) -> Result<Vec<u64>> {
        let origin = &*self.origin;
        origin.check_segment_count()?;
        let mut addresses: Vec<_> = origin.sections.iter().map(|header| header.sh_addr).collect();
        addresses.resize(self.sections.len(), 0);
        let loads = origin.segments.iter().filter(|segment| segment.p_type == elf::PT_LOAD);
        // Some linkers leave every physical address zero.
        if loads.clone().count() == 1 || loads.clone().any(|segment| segment.p_paddr != 0) {
            for segment in loads {
                for (id, header) in origin.members(segment) {
                    addresses[id.index()] =
                        segment.p_paddr.wrapping_add(header.sh_addr - segment.p_vaddr);
                }
            }
        }
        let mask = self.header.encoding.address_mask();
        for (id, section) in self.sections() {
            addresses[id.index()] = addresses[id.index()].wrapping_add(section.load_shift) & mask;
        }
        Ok(addresses)
    }

    /// The sections that a memory image holds, by load address.
    pub(crate) fn loaded_sections(&self) -> Result<Vec<(SectionId, u64)>> {
        let addresses = self.load_addresses()?;
        let mut loaded: Vec<_> = (self.sections())
            .filter(|(_, section)| {
                section.is_allocated() && section.has_bytes() && section.imaged != Imaged::Never
            })
            .filter(|(_, section)| section.content.size() > 0)
            .map(|(id, _)| (id, addresses[id.index()]))
            .collect();
        loaded.sort_by_key(|&(_, address)| address);
        Ok(loaded)
    }
}
