//! The file behind one of a profile's mappings, and where it was in memory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use elfwright_elf::{Elf, Printable, abi};
use elfwright_locate::{Located, Locator, summarize};

use super::proto::Mapping;
use crate::address::{FileAddress, FileOffset, RuntimeAddress};
use crate::answer::Answer;
use crate::placement::{LoadSegments, Placement};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// perf pads every build ID with zeros to the size of a SHA-1.
const PADDED_ID_SIZE: usize = 20;
/// The shorter IDs that linkers write: lld's `fast`, and `md5` or `uuid`.
const SHORT_ID_SIZES: [usize; 2] = [8, 16];
/// A 64-bit kernel is linked in the upper half of the address space.
const KERNEL_SPACE: FileAddress = FileAddress(1 << 63);
/// A kernel is moved by whole pages, and none is smaller.
const PAGE_SIZE: u64 = 4096;

pub(super) struct MappedFile {
    symbolizer: Symbolizer,
    segments: LoadSegments,
}

impl MappedFile {
    /// The file at `path` if it is the build that was profiled, or else that build's debug file.
    pub(super) fn open(path: &[u8], hex_id: &[u8], locator: &Locator) -> Result<Self, Reason> {
        // Go writes its own kind of ID, which is not hexadecimal, when the program has no other.
        let id = hex::decode(hex_id).ok().filter(|id| !id.is_empty());
        let why_not = match open_build(path, id.as_deref()) {
            Ok(elf) => return Ok(Self::new(locator.locate(elf))),
            Err(why_not) => why_not,
        };
        let Some(id) = id else { return Err(Reason::Unreadable(why_not.into())) };
        match locator.locate_build_id(without_padding(&id)) {
            Ok(located) => Ok(Self::new(located)),
            Err(tried) => {
                Err(Reason::Unreadable(format!("{why_not}; {}", summarize(&tried)).into()))
            }
        }
    }

    fn new(located: Located) -> Self {
        Self { segments: LoadSegments::of(located.program()), symbolizer: Symbolizer::new(located) }
    }

    /// `name` is what the profile calls the file.
    pub(super) fn symbolize_all(
        &self,
        mapping: &Mapping,
        name: &[u8],
        addresses: impl Iterator<Item = RuntimeAddress>,
    ) -> Vec<Answer> {
        let placement = self.placement(mapping, name);
        let in_file = |address| {
            self.segments.file_address(placement, address).unwrap_or(FileAddress::NOWHERE)
        };
        self.symbolizer.symbolize_all(&addresses.map(in_file).collect::<Vec<_>>())
    }

    fn placement(&self, mapping: &Mapping, name: &[u8]) -> Placement {
        let start = RuntimeAddress(mapping.start);
        let is_position_independent =
            self.symbolizer.located().program().header().kind != abi::ET_EXEC;
        if mapping.limit == 0 {
            // A mapping with no range stands for addresses that are the file's already.
            Placement::UNMOVED
        } else if is_position_independent {
            Placement::Mapped { start, offset: FileOffset(mapping.file_offset) }
        } else {
            self.moved_kernel(start, name).unwrap_or(Placement::UNMOVED)
        }
    }

    /// How a kernel was moved at boot. perf starts its mapping at a symbol, and may add that to the
    /// name, as in `[kernel.kallsyms]_text`.
    fn moved_kernel(&self, start: RuntimeAddress, name: &[u8]) -> Option<Placement> {
        let start_of_code = self.segments.start_of_code().filter(|&code| code >= KERNEL_SPACE)?;
        let symbol = name.strip_prefix(b"[kernel.kallsyms]").filter(|symbol| !symbol.is_empty());
        let from = match self.symbolizer.address_of(symbol.unwrap_or(b"_stext")) {
            Some(symbol) if symbol.0 % PAGE_SIZE == start.0 % PAGE_SIZE => symbol,
            _ => start_of_code,
        };
        // A kernel only moves up.
        (start.0 >= from.0).then_some(Placement::Moved { from, to: start })
    }
}

/// The file at `path`, if it has the build ID `wanted`, which may be padded. If not, why not.
fn open_build(path: &[u8], wanted: Option<&[u8]>) -> Result<Elf, String> {
    let elf = Elf::open(OsStr::from_bytes(path)).map_err(|error| error.to_string())?;
    match (wanted, elf.build_id().map_err(|error| error.to_string())?) {
        (None, _) => Ok(elf),
        (Some(wanted), Some(id)) if wanted.starts_with(&id) => Ok(elf),
        _ => Err(format!("{}: it has another build ID than the profile's", Printable(path))),
    }
}

fn without_padding(id: &[u8]) -> &[u8] {
    if id.len() == PADDED_ID_SIZE {
        for size in SHORT_ID_SIZES {
            let (short_id, rest) = id.split_at(size);
            if rest.iter().all(|&byte| byte == 0) {
                return short_id;
            }
        }
    }
    id
}
