//! Finds the other half of a skeleton unit, in a `.dwp` or a `.dwo` file.

use anyhow::Result;
use foldhash::HashMap;
use gimli::{DebugCuIndex, DebugTuIndex, Dwarf, Reader, SectionId, UnitIndex};

use super::elf::{Bytes, Elf};
use super::source::{Source, UnitRef, as_path};
use crate::model::Program;

/// The `.dwo` files that are there, by the IDs of their skeletons.
pub(super) fn open_dwos(file: &Elf) -> Result<HashMap<u64, Elf>> {
    let dwarf = Dwarf::load(|id| anyhow::Ok(file.section(id.name())))?;
    let mut dwos = HashMap::default();
    for header in dwarf.units() {
        let unit = dwarf.unit(header?)?;
        if let Some(id) = unit.dwo_id
            && let Some(dwo) = open_dwo(file, unit.unit_ref(&dwarf))?
        {
            dwos.insert(id.0, dwo);
        }
    }
    Ok(dwos)
}

fn open_dwo(program_file: &Elf, skeleton: UnitRef) -> Result<Option<Elf>> {
    let Some(name) = skeleton.dwo_name()? else { return Ok(None) };
    let name = as_path(skeleton.attr_string(name)?);
    let built = skeleton.comp_dir.map(|folder| as_path(folder).join(name));
    let mut candidates = built.into_iter().chain([program_file.beside(name)]);
    candidates.find(|path| path.is_file()).map(|path| Elf::open(&path)).transpose()
}

pub(super) fn dwo_source<'a>(
    program: &mut Program,
    dwo: &'a Elf,
    parent: &Source<'a>,
) -> Result<Source<'a>> {
    let prefix = format!("{}:", dwo.path.display());
    let mut source = Source::new(program, &prefix, |id| dwo.split_section(id))?;
    source.dwarf.make_dwo(&parent.dwarf);
    Ok(source)
}

pub(super) struct Package<'a> {
    file: &'a Elf,
    compile_units: UnitIndex<Bytes<'a>>,
    type_units: UnitIndex<Bytes<'a>>,
}

impl<'a> Package<'a> {
    pub(super) fn new(file: &'a Elf) -> Result<Self> {
        Ok(Self {
            file,
            compile_units: DebugCuIndex::from(file.section(".debug_cu_index")).index()?,
            type_units: DebugTuIndex::from(file.section(".debug_tu_index")).index()?,
        })
    }

    pub(super) fn compile_unit(
        &self,
        program: &mut Program,
        id: u64,
        parent: &Source<'a>,
    ) -> Result<Option<Source<'a>>> {
        let row = self.compile_units.find(id);
        row.map(|row| self.source(program, &self.compile_units, row, parent)).transpose()
    }

    pub(super) fn type_units(
        &self,
        program: &mut Program,
        parent: &Source<'a>,
    ) -> Result<Vec<Source<'a>>> {
        let rows = 1..=self.type_units.unit_count();
        rows.map(|row| self.source(program, &self.type_units, row, parent)).collect()
    }

    fn source(
        &self,
        program: &mut Program,
        index: &UnitIndex<Bytes<'a>>,
        row: u32,
        parent: &Source<'a>,
    ) -> Result<Source<'a>> {
        let mut parts = vec![(SectionId::DebugStr, self.file.split_section(SectionId::DebugStr))];
        for part in index.sections(row)? {
            let mut bytes = self.file.split_section(part.section.section_id());
            bytes.skip(part.offset as usize)?;
            parts.push((part.section.section_id(), bytes.split(part.size as usize)?));
        }
        let section = |id| {
            let part = parts.iter().find(|part| part.0 == id);
            part.map_or(Bytes::new(&[], self.file.endian), |part| part.1)
        };
        let prefix = format!("{}, row {row}:", self.file.path.display());
        let mut source = Source::new(program, &prefix, section)?;
        source.dwarf.make_dwo(&parent.dwarf);
        Ok(source)
    }
}
