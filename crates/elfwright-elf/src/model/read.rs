//! Reads and checks the headers. Of the content, only names and compression headers are read.

use std::fmt::Display;
use std::sync::OnceLock;

use object::elf;
use object::read::elf::FileHeader;
use object::write::elf::{FileHeaderLayout, SectionHeader};

use super::{
    Content, Elf, Header, Info, Origin, Section, SectionId, Segment, Trailer, file_range,
    segment_range,
};
use crate::encoding::{for_class, records};
use crate::strings::string_at;
use crate::{ByteOrder, Class, Encoding};
use crate::{Compressed, Context, Data, Error, ErrorKind, FileKind, Input, Printable, Result};

/// Up to this size, one read of the whole file is cheaper than a read for each table.
const LOAD_WHOLE_UP_TO: u64 = 128 << 10;
/// The same goes for an object of many small sections, as C++ and `-ffunction-sections` make.
const LOAD_DENSE_UP_TO: u64 = 16 << 20;
/// The mean size of a section in such an object.
const DENSE_BELOW: u64 = 8 << 10;
/// With sections as small as this, the file takes less memory than its model, whatever its size.
const TINY_BELOW: u64 = 512;
/// The most section or program headers. Each costs a few hundred bytes of memory.
const MAX_HEADERS: u64 = 1 << 22;
/// The bytes that notes share may add up to this many times the file.
const MAX_NOTE_REPEATS: u64 = 4;

pub(super) fn read(mut data: Data, input: Option<Input>) -> Result<Elf> {
    if data.len() <= LOAD_WHOLE_UP_TO {
        data = data.load()?;
    }
    let encoding = identify(&data)?;
    let (header, layout, segments, headers) =
        for_class!(encoding.class, read_headers(&data, encoding))?;
    let count = headers.len() as u64;
    let is_dense = data.len() <= count * DENSE_BELOW && data.len() <= LOAD_DENSE_UP_TO;
    if is_dense || data.len() <= count * TINY_BELOW {
        data = data.load()?;
    }
    let names = match layout.shstrtab_index {
        0 => None,
        index => Some(SectionId(index)).filter(|_| !headers.is_empty()),
    };
    let sections = read_sections(&data, encoding, &headers, names)?;
    check_overlap(&headers, &sections, data.len())?;

    let is_debug_file = is_debug_file(&sections);
    let origin = Origin {
        data,
        input,
        header,
        layout,
        segments,
        sections: headers,
        is_debug_file,
        section_order: OnceLock::new(),
    };
    let trailer = Trailer::read(&origin.data, end_of_elf(&origin)?)?;
    Ok(Elf::new(origin, sections, names, trailer))
}

impl FileKind {
    /// Looks at the start of `data`.
    pub fn of(data: &Data) -> Result<Self> {
        Ok(Self::by_magic(&data.prefix(Self::MAGIC_SIZE).read()?))
    }
}

fn identify(data: &Data) -> Result<Encoding> {
    match FileKind::of(data)? {
        FileKind::Elf => {}
        other => return Err(ErrorKind::NotElf(other).into()),
    }
    let ident = part(data, "the file header", 0, size_of::<elf::Ident>() as u64)?;
    // After the four bytes of the magic.
    let &[_, _, _, _, class, byte_order, version, ..] = &*ident.read()? else {
        unreachable!("the identification has 16 bytes")
    };
    let unknown = |what, value| Error::unsupported(format!("unknown ELF {what} {value}"));
    let class = match class {
        1 => Class::Elf32,
        2 => Class::Elf64,
        other => return Err(unknown("class", other)),
    };
    let byte_order = match byte_order {
        1 => ByteOrder::Little,
        2 => ByteOrder::Big,
        other => return Err(unknown("byte order", other)),
    };
    if version != 1 {
        return Err(unknown("version", version));
    }
    Ok(Encoding { class, byte_order })
}

fn part(data: &Data, what: impl Display, offset: u64, size: u64) -> Result<Data> {
    data.slice(offset, size).ok_or_else(|| {
        Error::malformed(format!(
            "truncated or damaged: {what} takes {size} bytes at offset {offset:#x}, but the file ends at {:#x}",
            data.len()
        ))
    })
}

fn read_table<Raw: object::Pod, T>(
    data: &Data,
    what: &str,
    (offset, count, entry_size): (u64, u64, u16),
    decode: impl Fn(&Raw) -> T,
) -> Result<Vec<T>> {
    if offset == 0 || count == 0 {
        return Ok(Vec::new());
    }
    if usize::from(entry_size) != size_of::<Raw>() {
        let expected = size_of::<Raw>();
        return Err(Error::malformed(format!(
            "{what} has entries of {entry_size} bytes, not {expected}"
        )));
    }
    let table = part(data, what, offset, count.saturating_mul(entry_size.into()))?;
    if count > MAX_HEADERS {
        return Err(Error::unsupported(format!(
            "{what} has {count} entries; the limit is {MAX_HEADERS}"
        )));
    }
    Ok(records(&table.read()?)?.iter().map(decode).collect())
}

/// The section headers, and the numbers that may be kept in the first of them.
pub(super) struct SectionTable {
    pub(super) headers: Vec<SectionHeader>,
    pub(super) names_index: u32,
    segment_count: u32,
}

/// For an [`Outline`](super::Outline). It takes two reads.
pub(super) fn read_section_table(data: &Data) -> Result<(Encoding, SectionTable)> {
    fn of_class<H: FileHeader<Endian = ByteOrder>>(
        data: &Data,
        start: &Data,
        order: ByteOrder,
    ) -> Result<SectionTable> {
        let raw = part(start, "the file header", 0, size_of::<H>() as u64)?;
        section_table(data, &records::<H>(&raw.read()?)?[0], order)
    }
    let start = data.prefix(size_of::<elf::FileHeader64<ByteOrder>>() as u64).load()?;
    let encoding = identify(&start)?;
    Ok((encoding, for_class!(encoding.class, of_class(data, &start, encoding.byte_order))?))
}

fn section_table<H: FileHeader<Endian = ByteOrder>>(
    data: &Data,
    raw: &H,
    order: ByteOrder,
) -> Result<SectionTable> {
    let read_sections = |count| {
        let table = (raw.e_shoff(order).into(), count, raw.e_shentsize(order));
        let decode = |header: &H::SectionHeader| SectionHeader::from_raw(order, header);
        read_table(data, "the section header table", table, decode)
    };
    // Numbers that do not fit the file header are in the null section's.
    let null = || Ok::<_, Error>(read_sections(1)?.pop().unwrap_or_default());
    let section_count = match raw.e_shnum(order) {
        0 => null()?.sh_size,
        count => count.into(),
    };
    let segment_count = match raw.e_phnum(order) {
        elf::PN_XNUM => null()?.sh_info,
        count => count.into(),
    };
    let names_index = match raw.e_shstrndx(order) {
        elf::SHN_XINDEX => null()?.sh_link,
        index => index.0.into(),
    };
    Ok(SectionTable { headers: read_sections(section_count)?, names_index, segment_count })
}

fn read_headers<H: FileHeader<Endian = ByteOrder>>(
    data: &Data,
    encoding: Encoding,
) -> Result<(Header, FileHeaderLayout, Vec<Segment>, Vec<SectionHeader>)> {
    let order = encoding.byte_order;
    let raw = part(data, "the file header", 0, size_of::<H>() as u64)?;
    let raw = records::<H>(&raw.read()?)?[0];
    let (e_phoff, e_shoff) = (raw.e_phoff(order).into(), raw.e_shoff(order).into());
    let SectionTable { headers: sections, names_index: shstrtab_index, segment_count } =
        section_table(data, &raw, order)?;
    let table = (e_phoff, segment_count.into(), raw.e_phentsize(order));
    let decode = |header: &H::ProgramHeader| Segment::from_raw(order, header);
    let segments = read_table(data, "the program header table", table, decode)?;
    let header = Header {
        encoding,
        kind: raw.e_type(order),
        machine: raw.e_machine(order),
        os_abi: raw.e_ident().os_abi,
        abi_version: raw.e_ident().abi_version,
        entry: raw.e_entry(order).into(),
        flags: raw.e_flags(order),
    };
    let (segment_num, section_num) = (segments.len() as u32, sections.len() as u32);
    let layout = FileHeaderLayout { e_phoff, segment_num, e_shoff, section_num, shstrtab_index };
    Ok((header, layout, segments, sections))
}

/// The content of the table of names, unless the file has none.
pub(super) fn section_names(
    data: &Data,
    headers: &[SectionHeader],
    index: u32,
) -> Result<Option<Data>> {
    if index == 0 || headers.is_empty() {
        return Ok(None);
    }
    match headers.get(index as usize) {
        Some(table) if table.sh_type == elf::SHT_STRTAB => {
            part(data, "the table of section names", table.sh_offset, table.sh_size).map(Some)
        }
        _ => Err(Error::malformed(format!(
            "the section names are in section {index}, which is no string table"
        ))),
    }
}

fn read_sections(
    data: &Data,
    encoding: Encoding,
    headers: &[SectionHeader],
    names: Option<SectionId>,
) -> Result<Vec<Option<Section>>> {
    let names = section_names(data, headers, names.map_or(0, |id| id.0))?;
    let names = names.as_ref().map(Data::read).transpose()?;
    // Names may share bytes, but not so as to multiply the memory that they take.
    const MOST_SHARING: usize = 16;
    const ALLOWED_PER_NAME: usize = 256;
    let table_size = names.as_ref().map_or(0, |names| names.len());
    let mut name_budget = MOST_SHARING * table_size + ALLOWED_PER_NAME * headers.len();

    let mut sections = Vec::with_capacity(headers.len());
    sections.extend(headers.first().map(|_| None));
    for (index, header) in headers.iter().enumerate().skip(1) {
        let name = names.as_ref().map_or(Some(&[][..]), |names| string_at(names, header.sh_name));
        let name = name.ok_or_else(|| {
            Error::malformed(format!("the name of section {index} lies outside the table of names"))
        })?;
        name_budget = name_budget
            .checked_sub(name.len())
            .ok_or_else(|| Error::malformed("the section names overlap beyond reason"))?;
        sections.push(Some(
            read_section(data, encoding, header, name, headers.len()).in_section(name)?,
        ));
    }
    Ok(sections)
}

fn read_section(
    data: &Data,
    encoding: Encoding,
    header: &SectionHeader,
    name: &[u8],
    section_count: usize,
) -> Result<Section> {
    let reference = |field, index: u32| match index {
        0 => Ok(None),
        _ if (index as usize) < section_count => Ok(Some(SectionId(index))),
        _ => Err(Error::malformed(format!(
            "{field} names section {index}, but there are {section_count}"
        ))),
    };
    let mut section = Section {
        kind: header.sh_type,
        flags: header.sh_flags.without(elf::SHF_COMPRESSED),
        address: header.sh_addr,
        link: reference("sh_link", header.sh_link)?,
        info: Info::Value(header.sh_info),
        align: header.sh_addralign,
        entry_size: header.sh_entsize,
        ..Section::new(name, Content::Absent { size: header.sh_size })
    };
    if (section.is_relocations() || section.flags.contains(elf::SHF_INFO_LINK))
        && let Some(target) = reference("sh_info", header.sh_info)?
    {
        section.info = Info::Section(target);
    }
    if file_range(header).is_none() {
        return Ok(section);
    }

    // Linkers leave empty sections at any offset.
    let offset =
        if header.sh_size == 0 { header.sh_offset.min(data.len()) } else { header.sh_offset };
    let stored = part(data, "its content", offset, header.sh_size)?;
    section.content = if header.sh_flags.contains(elf::SHF_COMPRESSED) {
        if section.is_allocated() {
            return Err(Error::malformed("it is both allocated and compressed"));
        }
        let (compressed, align) = Compressed::parse(&stored, encoding)?;
        section.align = align;
        Content::Compressed(compressed)
    } else if section.is_dwarf() && name.starts_with(b".zdebug") {
        Compressed::parse_gnu(&stored)?.map_or(Content::Plain(stored), Content::Compressed)
    } else {
        Content::Plain(stored)
    };
    Ok(section)
}

/// Overlap would multiply the output, and an edit to one section would be an edit to the other.
/// Only notes may share bytes, as they do once postject has made a Node single executable.
fn check_overlap(
    headers: &[SectionHeader],
    sections: &[Option<Section>],
    file_size: u64,
) -> Result<()> {
    let mut ranges: Vec<_> = (headers.iter().zip(sections))
        .filter_map(|(header, section)| Some((file_range(header)?, section.as_ref()?)))
        .filter(|(range, _)| !range.is_empty())
        .collect();
    ranges.sort_by_key(|(range, _)| range.start);
    // The section that reaches furthest so far, and its end.
    let mut furthest: Option<(&Section, u64)> = None;
    let mut budget = file_size.saturating_mul(MAX_NOTE_REPEATS);
    for (range, section) in ranges {
        if let Some((earlier, end)) = furthest.filter(|&(_, end)| range.start < end) {
            if earlier.kind != elf::SHT_NOTE || section.kind != elf::SHT_NOTE {
                let (name, offset) = (Printable(&earlier.name), range.start);
                let why = format!("it overlaps section {name} at offset {offset:#x}");
                return Err(Error::malformed(why).in_section(&section.name));
            }
            budget = budget
                .checked_sub(range.end.min(end) - range.start)
                .ok_or_else(|| Error::malformed("the notes overlap beyond reason"))?;
        }
        if furthest.is_none_or(|(_, end)| end < range.end) {
            furthest = Some((section, range.end));
        }
    }
    Ok(())
}

fn is_debug_file(sections: &[Option<Section>]) -> bool {
    let all = sections.iter().flatten();
    let allocated = all.clone().filter(|section| section.is_allocated());
    if allocated.clone().next().is_none() {
        return all.clone().any(Section::is_debug_info);
    }
    // Real NOBITS sections are data that starts as zeros. Firmware also has them for code in ROM,
    // but then next to code or data of its own.
    let is_placeholder =
        |section: &Section| !section.has_bytes() && !section.flags.contains(elf::SHF_WRITE);
    let is_program = |section: &Section| {
        let is_for_symbolizers =
            section.is_go_table() || section.is_plt_table() || section.is_always_kept();
        section.kind == elf::SHT_PROGBITS && section.content.size() > 0 && !is_for_symbolizers
    };
    allocated.clone().any(is_placeholder) && !allocated.clone().any(is_program)
}

/// The offset after the last byte that any header accounts for.
fn end_of_elf(origin: &Origin) -> Result<u64> {
    let tables = [origin.program_header_range(), origin.section_header_range()];
    let sections = origin.sections.iter().skip(1).filter_map(file_range);
    let ends = sections.chain(tables).filter(|range| !range.is_empty()).map(|range| range.end);
    let mut end = ends.fold(origin.header.encoder().file_header_size(), u64::max);
    // eu-strip leaves the program's own headers in a debug file, where they describe nothing.
    if !origin.is_debug_file {
        for (index, segment) in origin.segments.iter().enumerate() {
            if segment.p_filesz > 0 && segment.p_type != elf::PT_NULL {
                part(
                    &origin.data,
                    format_args!("segment {index}"),
                    segment.p_offset,
                    segment.p_filesz,
                )?;
                end = end.max(segment_range(segment).end);
            }
        }
    }
    Ok(end)
}
