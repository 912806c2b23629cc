//! Finds BPF objects: a file itself, or those that a skeleton or `go:embed` put in its data.

use elfwright_elf::{ByteOrder, Data, Elf, abi};
use object::elf::FileHeader64;

use crate::{Error, Result};

/// A BPF object in a file.
#[derive(Debug)]
pub struct Found {
    /// The object.
    pub elf: Elf,
    /// Where it starts in the file, if it is not the whole.
    pub offset: Option<u64>,
}

/// The BPF objects in `elf`, of which there is at least one.
pub fn find_objects(elf: &Elf) -> Result<Vec<Found>> {
    if super::is_bpf(elf) {
        return Ok(vec![Found { elf: elf.clone(), offset: None }]);
    }
    let data = elf.sections().filter(|(_, section)| {
        section.is_allocated() && section.kind == abi::SHT_PROGBITS && !super::is_code(section)
    });
    let mut ranges: Vec<_> = data.filter_map(|(id, _)| elf.file_range(id)).collect();
    if elf.sections().next().is_none() {
        ranges.push(0..elf.original().len());
    }
    let mut found = Vec::new();
    for range in ranges {
        search(
            &elf.original().window(range.start, range.end - range.start),
            range.start,
            &mut found,
        )?;
    }
    if found.is_empty() { Err(Error::NotBpf) } else { Ok(found) }
}

fn search(data: &Data, base: u64, found: &mut Vec<Found>) -> Result<()> {
    const START_OF_ELF64: &[u8] = b"\x7fELF\x02";
    const WINDOW: u64 = 1 << 20;
    const OVERLAP: u64 = size_of::<FileHeader64<ByteOrder>>() as u64;
    let (mut buffer, mut searched_to) = (Vec::new(), 0);
    for window_start in (0..data.len()).step_by(WINDOW as usize) {
        let window = data.window(window_start, WINDOW + OVERLAP);
        let bytes = window.read_with(&mut buffer)?;
        for position in memchr::memmem::find_iter(bytes, START_OF_ELF64) {
            let start = window_start + position as u64;
            let table_end = end_of_section_headers(&bytes[position..]);
            let Some(table_end) = table_end.filter(|_| start >= searched_to) else { continue };
            let damaged = |cause| {
                Error::malformed(format_args!("the BPF object at {:#x}", base + start), cause)
            };
            let unbounded = Elf::parse(data.skip(start)).map_err(damaged)?;
            // An empty section may have any offset.
            let ranges = unbounded.sections().filter_map(|(id, _)| unbounded.file_range(id));
            let size =
                ranges.filter(|it| !it.is_empty()).map(|it| it.end).fold(table_end, u64::max);
            let elf = Elf::parse(data.window(start, size)).map_err(damaged)?;
            found.push(Found { elf, offset: Some(base + start) });
            searched_to = start + size;
        }
    }
    Ok(())
}

/// Something only if `bytes` starts with the header of a BPF object that has sections.
fn end_of_section_headers(bytes: &[u8]) -> Option<u64> {
    let (header, _) = object::pod::from_bytes::<FileHeader64<ByteOrder>>(bytes).ok()?;
    let order =
        if header.e_ident.data == abi::ELFDATA2LSB { ByteOrder::Little } else { ByteOrder::Big };
    let size = u64::from(header.e_shnum.get(order)) * u64::from(header.e_shentsize.get(order));
    let is_bpf = header.e_machine.get(order) == abi::EM_BPF;
    let is_object = is_bpf && header.e_type.get(order) == abi::ET_REL && size > 0;
    header.e_shoff.get(order).checked_add(size).filter(|_| is_object)
}
