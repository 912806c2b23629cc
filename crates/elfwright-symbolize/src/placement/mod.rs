//! From a run-time address to a file address, for processes and profiles alike.
//!
//! A mapping says which file offset an address shows, and the file's segments say which file address
//! that offset has. The second step cannot be skipped: lld, for one, makes the two differ.
//!
//! Most debug files have lost the offsets of their segments. `offsets` gets them back.

mod offsets;

use std::ops::Range;

use elfwright_elf::{Elf, Segment, abi};
pub use offsets::{SEGMENTS_SECTION, carry_over_segments};

use crate::address::{FileAddress, FileOffset, RuntimeAddress};
use crate::reason::Reason;

/// The sizes of page that Linux runs with.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];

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
pub struct LoadSegments {
    loads: Vec<Load>,
    /// Whether the offsets are worked out from the way that linkers pack segments.
    is_inferred: bool,
}

#[derive(Clone, Debug)]
struct Load {
    address: FileAddress,
    memory_size: u64,
    /// Its bytes in the program. It is empty if that is not known.
    offsets: Range<u64>,
    is_code: bool,
}

impl Load {
    fn distance_to(&self, address: FileAddress) -> Option<u64> {
        address.distance_from(self.address).filter(|&distance| distance < self.memory_size)
    }
}

impl LoadSegments {
    /// The segments of a program, a library or a debug file.
    ///
    /// If a debug file does not record the offsets of its segments, they are taken to be packed as
    /// linkers pack them, which is known only up to the first segment of writable data.
    pub fn of(elf: &Elf) -> Self {
        match offsets::real(elf) {
            Some(real) => Self::new(elf.segments(), real, false),
            None => Self::new(elf.segments(), offsets::inferred(elf), true),
        }
    }

    fn new(segments: &[Segment], offsets: Vec<Range<u64>>, is_inferred: bool) -> Self {
        let load = |(segment, offsets): (&Segment, _)| Load {
            address: FileAddress(segment.p_vaddr),
            memory_size: segment.p_memsz,
            offsets,
            is_code: segment.p_flags.contains(abi::PF_X),
        };
        Self { loads: offsets::loadable(segments).zip(offsets).map(load).collect(), is_inferred }
    }

    /// The address that the byte at `offset` is loaded to.
    pub fn address_at_offset(&self, FileOffset(offset): FileOffset) -> Option<FileAddress> {
        let load = self.loads.iter().find(|load| load.offsets.contains(&offset))?;
        load.address.checked_add(offset - load.offsets.start)
    }

    /// The offset of the byte that is loaded to `address`. Those of `.bss` have none.
    pub fn offset_of(&self, address: FileAddress) -> Option<FileOffset> {
        self.loads.iter().find_map(|load| {
            let offset = load.offsets.start.checked_add(load.distance_to(address)?)?;
            load.offsets.contains(&offset).then_some(FileOffset(offset))
        })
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

    /// Why an offset has no address.
    pub(crate) fn why_no_address(&self) -> Reason {
        if self.code().any(|load| load.offsets.is_empty()) && self.is_inferred {
            let why = "the debug file does not record the file offsets of the code that follows \
                       its data; make it again with elfwright, or give the program";
            return Reason::UnknownLayout(why.into());
        }
        if self.loads.iter().any(|load| load.offsets.is_empty()) && self.is_inferred {
            let why = "it is not code, and the debug file does not record the file offsets of data";
            return Reason::UnknownLayout(why.into());
        }
        Reason::OutsideFile
    }

    /// How to place a mapping that shows `offset` at the start of `addresses`.
    ///
    /// The loader maps each segment whole. So where offsets are only inferred, and the mapping does
    /// not fit them, its size still tells which segment of code it is.
    pub fn placement_of(&self, addresses: Range<RuntimeAddress>, offset: FileOffset) -> Placement {
        let (start, size) = (addresses.start, addresses.end.0.saturating_sub(addresses.start.0));
        let by_offset = Placement::Mapped { start, offset };
        if !self.is_inferred || offset.0 == 0 {
            return by_offset;
        }
        let pages =
            PAGE_SIZES.into_iter().filter(|&page| (start.0 | offset.0 | size).is_multiple_of(page));
        for page in pages {
            let fits = |load: &Load| {
                let shown = whole_pages(load.offsets.clone(), page);
                shown.start <= offset.0 && offset.0.saturating_add(size) <= shown.end
            };
            if self.code().any(fits) {
                return by_offset;
            }
            if let Some(from) = self.only_code_of_size(size, page) {
                return Placement::Moved { from, to: start };
            }
        }
        by_offset
    }

    /// The first page of the one segment of code whose pages have `size` bytes. Segments that have
    /// no inferred offset go first, as the others have had their chance.
    fn only_code_of_size(&self, size: u64, page: u64) -> Option<FileAddress> {
        let pages_of = |load: &Load| {
            whole_pages(load.address.0..load.address.0.saturating_add(load.memory_size), page)
        };
        let has_size = |load: &&Load| pages_of(load).end - pages_of(load).start == size;
        let (unplaced, placed): (Vec<_>, Vec<_>) =
            self.code().filter(has_size).partition(|load| load.offsets.is_empty());
        match (&unplaced[..], &placed[..]) {
            ([only], _) | ([], [only]) => Some(FileAddress(pages_of(only).start)),
            _ => None,
        }
    }

    /// How the whole file has moved, if a mapping of its code shows `offset` at `start`.
    pub fn moved_with_code(&self, start: RuntimeAddress, offset: FileOffset) -> Option<Placement> {
        // A mapping starts on a page, which may be before its segment does.
        let code = self.code().find(|load| offset.0 < load.offsets.end)?;
        let to = start.0.wrapping_sub(offset.0).wrapping_add(code.offsets.start);
        Some(Placement::Moved { from: code.address, to: RuntimeAddress(to) })
    }

    /// Whether a segment has `address`.
    pub fn contains(&self, address: FileAddress) -> bool {
        self.loads.iter().any(|load| load.distance_to(address).is_some())
    }

    /// The address of the first segment of code.
    pub fn start_of_code(&self) -> Option<FileAddress> {
        self.code().next().map(|load| load.address)
    }

    /// Whether the two have code at the same addresses, as all the files of one build do.
    pub(crate) fn has_same_code(&self, other: &Self) -> bool {
        let extent = |load: &Load| (load.address, load.memory_size);
        self.code().map(extent).eq(other.code().map(extent))
    }

    fn code(&self) -> impl Iterator<Item = &Load> {
        self.loads.iter().filter(|load| load.is_code)
    }
}

fn whole_pages(bytes: Range<u64>, page: u64) -> Range<u64> {
    let end = bytes.end.checked_next_multiple_of(page).unwrap_or(u64::MAX);
    bytes.start - bytes.start % page..end
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As lld lays out a PIE: each segment follows the last in the file, and a page on in memory.
    /// After the data there is more code, as BOLT adds it.
    fn lld_layout(is_debug_file: bool) -> LoadSegments {
        let load = |p_flags, p_offset, p_vaddr, p_filesz, p_memsz| Segment {
            p_type: abi::PT_LOAD,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr: p_vaddr,
            p_filesz,
            p_memsz,
            p_align: 0x1000,
        };
        let segments = [
            load(abi::PF_R, 0, 0, 0x5fc, 0x5fc),
            load(abi::PF_R | abi::PF_X, 0x600, 0x1600, 0x200, 0x200),
            load(abi::PF_R | abi::PF_W, 0x800, 0x2800, 0x10, 0x9000),
            load(abi::PF_R | abi::PF_X, 0x3000, 0x40_0000, 0x100, 0x100),
        ];
        let offsets = match is_debug_file {
            true => offsets::packed(&segments, 0x200),
            false => offsets::as_written(&segments),
        };
        LoadSegments::new(&segments, offsets, is_debug_file)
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
            assert_eq!(segments.offset_of(FileAddress(0x1640)), Some(FileOffset(0x640)));
        }
    }

    #[test]
    fn code_after_the_data_is_placed_by_the_size_of_its_mapping() {
        let addresses = RuntimeAddress(0x5540_0000)..RuntimeAddress(0x5540_1000);
        for segments in [lld_layout(false), lld_layout(true)] {
            let placement = segments.placement_of(addresses.clone(), FileOffset(0x3000));
            let found = segments.file_address(placement, RuntimeAddress(0x5540_0010));
            assert_eq!(found, Some(FileAddress(0x40_0010)));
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
        assert_eq!(segments.offset_of(FileAddress(0x8000)), None);
        assert_eq!(find(0x10), None);
    }
}
