//! `.debug_aranges` and `.gdb_index`, with each offset turned into the unit that it leads to.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use gimli::{DebugAranges, EndianSlice, LittleEndian, Reader};

use super::elf::Bytes;
use super::lists::with_length;
use crate::model::{Addresses, GdbIndex, UnitKey};
use crate::text::Texts;

/// The units of the file itself, by where their headers are.
#[derive(Default)]
pub(super) struct Directory {
    /// The key and the size.
    pub(super) units: HashMap<u64, (UnitKey, u64)>,
    /// The offset of the unit, that of the type in it, and the signature.
    pub(super) type_units: foldhash::HashSet<[u64; 3]>,
    /// The index then also lists type units that are in other files.
    pub(super) has_split_units: bool,
}

pub(super) fn aranges(
    section: Bytes,
    directory: &Directory,
    defects: &mut Vec<String>,
) -> Result<HashMap<UnitKey, Vec<Addresses>>> {
    let mut ranges = HashMap::<_, Vec<_>>::default();
    let mut headers = DebugAranges::from(section).headers();
    while let Some(header) = headers.next()? {
        let offset = header.debug_info_offset().0 as u64;
        let Some(&(unit, _)) = directory.units.get(&offset) else {
            defects.push(format!(".debug_aranges leads to {offset:#x}, where no unit starts"));
            continue;
        };
        let (list, mut entries) = (ranges.entry(unit).or_default(), header.entries());
        while let Some(entry) = entries.next_raw()? {
            list.push(with_length(entry.address(), entry.length()));
        }
    }
    Ok(ranges)
}

pub(super) fn gdb_index(
    section: &[u8],
    directory: &Directory,
    defects: &mut Vec<String>,
    texts: &mut Texts,
) -> Result<GdbIndex> {
    let mut header = EndianSlice::new(section, LittleEndian);
    let version = header.read_u32()?;
    ensure!((7..=9).contains(&version), "version {version} is not known");
    // Version 9 has a table of shortcuts before the pool.
    let mut bounds = Vec::new();
    for _ in 0..if version < 9 { 5 } else { 6 } {
        bounds.push(header.read_u32()? as usize);
    }
    bounds.push(section.len());
    let area = |number: usize, skip: u32| {
        let bytes = section.get(bounds[number] + skip as usize..bounds[number + 1]);
        bytes
            .map(|bytes| EndianSlice::new(bytes, LittleEndian))
            .context("an offset is out of bounds")
    };
    let pool = |offset| area(bounds.len() - 2, offset);

    let (mut units, mut list) = (Vec::new(), area(0, 0)?);
    while !list.is_empty() {
        let (offset, size) = (list.read_u64()?, list.read_u64()?);
        let unit = directory.units.get(&offset).filter(|unit| unit.1 == size);
        if unit.is_none() {
            defects
                .push(format!(".gdb_index lists {size} bytes at {offset:#x}, which are no unit"));
        }
        units.push(unit.map_or(UnitKey::Partial, |unit| unit.0));
    }
    let mut list = area(1, 0)?;
    while !list.is_empty() {
        let unit @ [offset, _, signature] = [list.read_u64()?, list.read_u64()?, list.read_u64()?];
        if !directory.type_units.contains(&unit) && !directory.has_split_units {
            defects.push(format!(".gdb_index lists a type unit at {offset:#x} that is not there"));
        }
        units.push(UnitKey::Type(signature));
    }
    let unit = |number: u32| units.get(number as usize).copied().context("a unit is not listed");

    let (mut index, mut list) = (GdbIndex::default(), area(2, 0)?);
    while !list.is_empty() {
        let range = list.read_u64()?..list.read_u64()?;
        index.ranges.entry(unit(list.read_u32()?)?).or_default().push(range);
    }
    let mut slots = area(3, 0)?;
    while !slots.is_empty() {
        let (name, uses) = (slots.read_u32()?, slots.read_u32()?);
        if (name, uses) == (0, 0) {
            continue;
        }
        let name = texts.add(pool(name)?.read_null_terminated_slice()?.slice());
        let (known, mut uses) = (index.symbols.entry(name).or_default(), pool(uses)?);
        for _ in 0..uses.read_u32()? {
            let word = uses.read_u32()?;
            known.insert((unit(word & 0xff_ffff)?, (word >> 24) as u8));
        }
    }
    Ok(index)
}
