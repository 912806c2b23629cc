//! What a recorded mapping's start and offset mean, for each kind of file.
//!
//! These are the rules by which pprof reads a profile, so they are the ones that profilers write by.
//!
//! | Mapping | Its start is |
//! |---|---|
//! | from 0 with offset 0, and either empty or without end | nothing: the addresses are the file's already |
//! | of a program or a library | the byte at its offset in the file |
//! | of an object, such as a kernel module | the start of `.text` |
//! | of a kernel | a symbol, or else the start of the code |

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::abi;

use crate::address::{FileAddress, FileOffset, RuntimeAddress};
use crate::placement::{LoadSegments, Placement};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// Most 64-bit kernels are linked in the upper half of the address space.
const UPPER_HALF: u64 = 1 << 63;
/// A kernel is moved by whole pages, and none is smaller.
const PAGE_SIZE: u64 = 4096;
/// What perf gives as the offset of a PowerPC kernel: the address at which it is linked.
const POWERPC_KERNEL: u64 = 0xc000_0000_0000_0000;

/// How the addresses of one mapping lie in its file.
pub(super) struct Layout<'a> {
    mapped: Range<RuntimeAddress>,
    placement: Placement,
    segments: &'a LoadSegments,
    /// In an object, where `.text` ends. The loader may put the other sections anywhere.
    end_of_text: Option<FileAddress>,
}

impl<'a> Layout<'a> {
    pub(super) fn of(
        addresses: &Range<RuntimeAddress>,
        offset: FileOffset,
        name: &Path,
        file: &Symbolizer,
        segments: &'a LoadSegments,
    ) -> Result<Self, Reason> {
        let Range { start, end } = *addresses;
        let end = if end.0 == 0 { RuntimeAddress(u64::MAX) } else { end };
        let name = name.as_os_str().as_bytes();
        let mut end_of_text = None;
        let placement = if (start.0, offset.0, end.0) == (0, 0, u64::MAX) {
            Placement::UNMOVED
        } else if file.located().program().is_relocatable() {
            if offset.0 != 0 {
                return Err(unknown("the mapping of an object must have offset 0"));
            }
            end_of_text = Some(file.section_addresses(b".text").unwrap_or_default().end);
            Placement::Moved { from: FileAddress(0), to: start }
        } else if let Some(code) = start_of_kernel(name, file, segments) {
            place_kernel(start, offset, name, code, file)?
        } else if let Some(code) = start_of_fixed_code(file, segments).filter(|_| start.0 == 0) {
            // No program is loaded at zero, so this too is a mapping that was made up.
            if code.0 < end.0 {
                Placement::UNMOVED
            } else {
                Placement::Moved { from: code, to: start }
            }
        } else {
            segments.placement_of(start..end, offset)
        };
        Ok(Self { mapped: start..end, placement, segments, end_of_text })
    }

    pub(super) fn file_address(&self, address: RuntimeAddress) -> Result<FileAddress, Reason> {
        if !self.mapped.contains(&address) {
            return Err(Reason::NotMapped);
        }
        match self.segments.file_address(self.placement, address) {
            Some(found) if self.end_of_text.is_some_and(|end| found >= end) => {
                Err(unknown("it is past .text, and a mapping does not say where the rest went"))
            }
            Some(found) => Ok(found),
            None => Err(self.segments.why_no_address()),
        }
    }
}

fn start_of_fixed_code(file: &Symbolizer, segments: &LoadSegments) -> Option<FileAddress> {
    segments.start_of_code().filter(|_| file.located().program().header().kind == abi::ET_EXEC)
}

/// Where the code starts, if the file is a kernel. One that is linked low, as on s390x and on 32-bit
/// machines, is known by its name.
fn start_of_kernel(name: &[u8], file: &Symbolizer, segments: &LoadSegments) -> Option<FileAddress> {
    let is_called_so =
        name.starts_with(b"[kernel") || memchr::memmem::find(name, b"vmlinux").is_some();
    let is_kernel = |code: &FileAddress| {
        code.0 >= UPPER_HALF || (is_called_so && file.address_of(b"_stext").is_some())
    };
    segments.start_of_code().filter(is_kernel)
}

/// perf starts a kernel's mapping at a symbol, and may add that to the name, as in
/// `[kernel.kallsyms]_text`. ChromeOS then moves the mapping to the first page, to hide the address.
fn place_kernel(
    start: RuntimeAddress,
    offset: FileOffset,
    name: &[u8],
    code: FileAddress,
    file: &Symbolizer,
) -> Result<Placement, Reason> {
    let named = name.strip_prefix(b"[kernel.kallsyms]").filter(|symbol| !symbol.is_empty());
    let symbol = file.address_of(named.unwrap_or(b"_stext"));
    let matching_symbol = symbol.filter(|symbol| symbol.0 % PAGE_SIZE == start.0 % PAGE_SIZE);
    let is_off_page = !start.0.is_multiple_of(PAGE_SIZE);
    let has_no_offset = [0, start.0, POWERPC_KERNEL].contains(&offset.0);
    let from = match matching_symbol {
        Some(symbol) if named.is_some() => symbol,
        _ if start.0.wrapping_sub(offset.0) == code.0 => code,
        _ if start.0 == 0 => symbol.unwrap_or(code),
        _ if has_no_offset && start.0 >= code.0 => matching_symbol.unwrap_or(code),
        Some(symbol) if is_off_page => symbol,
        // Zircon's mappings are like a program's.
        _ if !has_no_offset && start.0 >= UPPER_HALF => {
            return Ok(Placement::Mapped { start, offset });
        }
        _ => return Err(unknown("the mapping does not tell how far the kernel was moved at boot")),
    };
    Ok(Placement::Moved { from, to: start })
}

fn unknown(why: &str) -> Reason {
    Reason::UnknownLayout(why.into())
}
