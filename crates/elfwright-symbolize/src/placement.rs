//! From a run-time address to a file address, for processes and profiles alike.
//!
//! A mapping says which file offset an address shows, and the file's segments say which file address
//! that offset has. The second step cannot be skipped: lld, for one, makes the two differ.

use std::ops::Range;

use elfwright_elf::{Elf, Segment, abi};

use crate::address::{FileAddress, FileOffset, RuntimeAddress};

/// Where a file, or a part of it, is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The bytes of the file from `offset` are at `start`, as in a line of `/proc/PID/maps`.
    Mapped {
        /// The start of the mapping.
        start: RuntimeAddress,
        /// The offset that it shows there.
        offset: FileOffset,
    },
    /// The whole file has moved by one distance, its load bias, so that `from` is at `to`. This also
    /// places what has no file offset, such as `.bss`.
    Moved {
        /// Any address in the file.
        from: FileAddress,
        /// Where that is now.
        to: RuntimeAddress,
    },
}

impl Placement {
    /// For a program that runs at the addresses that its file has.
    pub const UNMOVED: Self = Self::Moved { from: FileAddress(0), to: RuntimeAddress(0) };
}

/// The loadable segments of a file.
#[derive(Clone, Debug)]
pub struct LoadSegments(Vec<Load>);

#[derive(Clone, Debug)]
struct Load {
    address: FileAddress,
    memory_size: u64,
    /// Its bytes in the program. It is empty if that is not known.
    offsets: Range<FileOffset>,
    is_code: bool,
}

impl LoadSegments {
    /// The segments of a program, a library or a debug file.
    ///
    /// A debug file has lost the offsets of its segments. They are taken to be packed as linkers
    /// pack them, which is known only up to the first segment of writable data.
    pub fn of(elf: &Elf) -> Self {
        Self::new(elf.segments(), elf.is_debug_file())
    }

    fn new(segments: &[Segment], is_debug_file: bool) -> Self {
        let mut loads = Vec::new();
        // For a debug file: where the segment before ended, while that is known.
        let mut packed_end = Some(0);
        for segment in segments.iter().filter(|segment| segment.p_type == abi::PT_LOAD) {
            let offsets = if is_debug_file {
                let offsets = packed_end.and_then(|end| packed_after(end, segment));
                packed_end = offsets.as_ref().map(|offsets| offsets.end);
                offsets.unwrap_or_default()
            } else {
                segment.p_offset..segment.p_offset.saturating_add(segment.p_filesz)
            };
            loads.push(Load {
                address: FileAddress(segment.p_vaddr),
                memory_size: segment.p_memsz,
                offsets: FileOffset(offsets.start)..FileOffset(offsets.end),
                is_code: segment.p_flags.contains(abi::PF_X),
            });
        }
        Self(loads)
    }

    /// The address that the byte at `offset` is loaded to.
    pub fn address_at_offset(&self, offset: FileOffset) -> Option<FileAddress> {
        let load = self.0.iter().find(|load| load.offsets.contains(&offset))?;
        load.address.checked_add(offset.0 - load.offsets.start.0)
    }

    /// What the file calls `address`, given where it has been placed.
    pub fn file_address(
        &self,
        placement: Placement,
        address: RuntimeAddress,
    ) -> Option<FileAddress> {
        match placement {
            Placement::Mapped { start, offset } => {
                let into_mapping = address.0.checked_sub(start.0)?;
                self.address_at_offset(FileOffset(offset.0.checked_add(into_mapping)?))
            }
            Placement::Moved { from, to } => {
                let distance = i128::from(address.0) - i128::from(to.0);
                u64::try_from(i128::from(from.0) + distance).ok().map(FileAddress)
            }
        }
    }

    /// How the whole file has moved, if a mapping of its code shows `offset` at `start`.
    pub fn moved_with_code(&self, start: RuntimeAddress, offset: FileOffset) -> Option<Placement> {
        // A mapping starts on a page, which may be before its segment does.
        let code = self.0.iter().find(|load| load.is_code && offset < load.offsets.end)?;
        let to = start.0.wrapping_sub(offset.0).wrapping_add(code.offsets.start.0);
        Some(Placement::Moved { from: code.address, to: RuntimeAddress(to) })
    }

    /// Whether a segment has `address`.
    pub fn contains(&self, address: FileAddress) -> bool {
        let is_in = |load: &Load| {
            address.distance_from(load.address).is_some_and(|distance| distance < load.memory_size)
        };
        self.0.iter().any(is_in)
    }

    /// The address of the first segment of code.
    pub fn start_of_code(&self) -> Option<FileAddress> {
        self.0.iter().find(|load| load.is_code).map(|load| load.address)
    }
}

/// The offsets that a linker gives `segment` after one that ends at `end`. The loader wants an offset
/// and its address to be equal modulo the alignment, so the linker pads until they are.
fn packed_after(end: u64, segment: &Segment) -> Option<Range<u64>> {
    if segment.p_flags.contains(abi::PF_W) && !segment.p_flags.contains(abi::PF_X) {
        return None;
    }
    let padding = segment.p_vaddr.wrapping_sub(end) % segment.p_align.max(1);
    let start = end.checked_add(padding)?;
    Some(start..start.checked_add(segment.p_memsz)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As lld lays out a PIE: each segment follows the last in the file, and a page on in memory.
    fn lld_layout(is_debug_file: bool) -> LoadSegments {
        let load = |p_flags, offset, p_vaddr, size, p_memsz| Segment {
            p_type: abi::PT_LOAD,
            p_flags,
            p_offset: if is_debug_file { 0 } else { offset },
            p_vaddr,
            p_paddr: p_vaddr,
            p_filesz: if is_debug_file { 0 } else { size },
            p_memsz,
            p_align: 0x1000,
        };
        let segments = [
            load(abi::PF_R, 0, 0, 0x5fc, 0x5fc),
            load(abi::PF_R | abi::PF_X, 0x600, 0x1600, 0x200, 0x200),
            load(abi::PF_R | abi::PF_W, 0x800, 0x2800, 0x10, 0x9000),
        ];
        LoadSegments::new(&segments, is_debug_file)
    }

    const CODE: RuntimeAddress = RuntimeAddress(0x5500_1000);

    #[test]
    fn code_has_the_same_address_by_the_program_and_by_its_debug_file() {
        let mapping = Placement::Mapped { start: CODE, offset: FileOffset(0) };
        for segments in [lld_layout(false), lld_layout(true)] {
            let find = |address| segments.file_address(mapping, RuntimeAddress(address));
            assert_eq!(find(0x5500_1640), Some(FileAddress(0x1640)));
            assert_eq!(find(0x5500_0fff), None);
            assert_eq!(find(0x5500_1900), None);
        }
    }

    #[test]
    fn a_debug_file_does_not_guess_the_offsets_of_data() {
        let offset = FileOffset(0x808);
        assert_eq!(lld_layout(false).address_at_offset(offset), Some(FileAddress(0x2808)));
        assert_eq!(lld_layout(true).address_at_offset(offset), None);
    }

    #[test]
    fn bss_is_placed_by_its_distance_from_the_code() {
        let segments = lld_layout(false);
        let moved = segments.moved_with_code(CODE, FileOffset(0)).unwrap();
        let find = |address| segments.file_address(moved, RuntimeAddress(address));
        assert_eq!(find(0x5500_8000), Some(FileAddress(0x8000)));
        assert!(segments.contains(FileAddress(0x8000)) && !segments.contains(FileAddress(0xb800)));
        assert_eq!(find(0x10), None);
    }
}
