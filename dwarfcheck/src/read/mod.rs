//! Reads a file, with its split and supplementary files, into a [`Program`].

mod elf;
mod entries;
mod expression;
mod indexes;
mod lines;
mod lists;
mod macros;
mod relocations;
mod source;
mod split;
mod supplement;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
pub(crate) use elf::Elf;
use entries::{EntryReader, section_offset};
use foldhash::HashMap;
use gimli::{SectionId, UnitType, constants as dw};
use indexes::Directory;
use lines::Files;
pub(crate) use relocations::Layout;
use source::{Source, UnitRef};
use split::Package;
use supplement::Link;

use crate::model::{EntryId, Position, Program, Unit, UnitKey, Value};
use crate::text::Texts;

/// The sections that are read into the model, or that may be dropped.
const REWRITABLE: &[&str] = &[
    "abbrev",
    "addr",
    "aranges",
    "gnu_pubnames",
    "gnu_pubtypes",
    "info",
    "line",
    "line_str",
    "loc",
    "loclists",
    "macinfo",
    "macro",
    "names",
    "pubnames",
    "pubtypes",
    "ranges",
    "rnglists",
    "str",
    "str_offsets",
    "sup",
    "types",
];

/// The old file and the new one.
pub(crate) fn open_pair(before: &Path, after: &Path, layout: Layout) -> Result<(Elf, Elf)> {
    let (mut old, mut new) = (Elf::open_with(before, layout)?, Elf::open_with(after, layout)?);
    if Link::of(&old).ok() == Link::of(&new).ok() {
        (old.twin, new.twin) = (Some(after.to_owned()), Some(before.to_owned()));
    }
    Ok((old, new))
}

pub(crate) fn program(mut file: Elf, texts: &mut Texts) -> Result<Program> {
    if let Some(relocation) = file.unapplied.first() {
        bail!("a type of relocation is not known: {:?}", relocation.flags);
    }
    let program = Program { image: file.image.clone(), ..Program::default() };
    let mut loader = Loader {
        program,
        texts,
        compile_units: 0,
        types: HashMap::default(),
        directory: Directory::default(),
    };
    loader.add_files(&file)?;
    loader.resolve_references();

    let Loader { mut program, directory, .. } = loader;
    let defects = &mut program.defects;
    program.aranges = indexes::aranges(file.section(".debug_aranges"), &directory, defects)
        .context(".debug_aranges")?;
    if let Some(section) = file.sections.get(".gdb_index").filter(|section| !section.is_empty()) {
        program.gdb_index =
            Some(indexes::gdb_index(section, &directory, defects, texts).context(".gdb_index")?);
    }
    file.sections.retain(|name, _| {
        name.strip_prefix(".debug_").is_some_and(|name| !REWRITABLE.contains(&name))
    });
    program.other_sections = file.sections;
    Ok(program)
}

struct Loader<'t> {
    program: Program,
    texts: &'t mut Texts,
    compile_units: usize,
    /// Where the type of each signature is.
    types: HashMap<u64, Position>,
    directory: Directory,
}

impl Loader<'_> {
    fn add_files(&mut self, file: &Elf) -> Result<()> {
        let supplement = Link::of(file)?.map(|link| link.follow(file)).transpose()?;
        let package = Some(file.path.with_added_extension("dwp")).filter(|path| path.is_file());
        let package = package.map(|path| Elf::open(&path)).transpose()?;
        let package = package.as_ref().map(Package::new).transpose()?;

        let dwos = if package.is_none() { split::open_dwos(file)? } else { HashMap::default() };

        let mut main = Source::new(&mut self.program, "", |id| file.section(id.name()))?;
        if let Some(supplement) = &supplement {
            let prefix = format!("{}:", supplement.path.display());
            let source =
                Source::new(&mut self.program, &prefix, |id| supplement.section(id.name()))?;
            for header in source.headers()? {
                self.add_unit(&source, source.dwarf.unit(header)?.unit_ref(&source.dwarf), None)?;
            }
            self.program.units.iter_mut().for_each(|unit| unit.is_supplementary = true);
            main.supplementary_section = Some(source.info_section);
            main.dwarf.sup = Some(Arc::new(source.dwarf));
        }

        // A type unit has no DW_AT_comp_dir, and shares the line table of a unit that does.
        let mut folders = HashMap::default();
        for header in main.headers()? {
            let unit = main.dwarf.unit(header)?;
            if let (Some(lines), Some(folder)) = (&unit.line_program, unit.comp_dir) {
                folders.entry(lines.header().offset().0).or_insert(folder);
            }
        }
        for header in main.headers()? {
            let mut unit = main.dwarf.unit(header)?;
            if let (UnitType::Type { .. }, Some(lines)) = (unit.type_(), &unit.line_program) {
                unit.comp_dir = unit.comp_dir.or(folders.get(&lines.header().offset().0).copied());
            }
            let unit = unit.unit_ref(&main.dwarf);
            let key = match self.add_split_half(&main, package.as_ref(), &dwos, unit)? {
                Some(key) => key,
                None => self.add_unit(&main, unit, None)?,
            };
            self.list_in_directory(unit, key);
        }
        if let Some(package) = package.filter(|_| self.directory.has_split_units) {
            for source in package.type_units(&mut self.program, &main)? {
                self.add_split_type_units(&source)?;
            }
        }
        Ok(())
    }

    fn list_in_directory(&mut self, unit: UnitRef, key: UnitKey) {
        let offset = unit.offset().0 as u64;
        if let UnitType::Type { type_signature, type_offset } = unit.type_() {
            self.directory.type_units.insert([offset, type_offset.0 as u64, type_signature.0]);
        }
        if unit.section() == SectionId::DebugInfo {
            self.directory.units.insert(offset, (key, unit.length_including_self() as u64));
        }
    }

    /// Does nothing unless `skeleton` is one, and its other half is found.
    fn add_split_half<'a>(
        &mut self,
        main: &Source<'a>,
        package: Option<&Package<'a>>,
        dwos: &'a HashMap<u64, Elf>,
        skeleton: UnitRef<'_, 'a>,
    ) -> Result<Option<UnitKey>> {
        let Some(id) = skeleton.dwo_id else { return Ok(None) };
        let source = match (package, dwos.get(&id.0)) {
            (Some(package), _) => package.compile_unit(&mut self.program, id.0, main)?,
            (None, Some(dwo)) => Some(split::dwo_source(&mut self.program, dwo, main)?),
            (None, None) => None,
        };
        let Some(source) = source else { return Ok(None) };
        for header in source.headers()? {
            let mut unit = source.dwarf.unit(header)?;
            if unit.dwo_id == Some(id) {
                unit.copy_relocated_attributes(&skeleton);
                unit.comp_dir = skeleton.comp_dir.or(unit.comp_dir);
                let key = self.add_unit(&source, unit.unit_ref(&source.dwarf), Some(skeleton))?;
                self.add_split_type_units(&source)?;
                self.directory.has_split_units = true;
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn add_split_type_units(&mut self, source: &Source) -> Result<()> {
        for header in source.headers()? {
            if matches!(header.type_(), UnitType::Type { .. } | UnitType::SplitType { .. }) {
                let unit = source.dwarf.unit(header)?;
                self.add_unit(source, unit.unit_ref(&source.dwarf), None)?;
            }
        }
        Ok(())
    }

    fn add_unit<'a>(
        &mut self,
        source: &Source<'a>,
        unit: UnitRef<'_, 'a>,
        skeleton: Option<UnitRef<'_, 'a>>,
    ) -> Result<UnitKey> {
        let root = unit.entry(unit.root_offset())?;
        let key = match unit.type_() {
            UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } => {
                let is_repeat = self.types.contains_key(&type_signature.0);
                self.types
                    .entry(type_signature.0)
                    .or_insert(source.position(&unit.header, type_offset.0));
                if is_repeat && source.is_split() {
                    return Ok(UnitKey::Type(type_signature.0));
                }
                UnitKey::Type(type_signature.0)
            }
            _ if root.tag() == dw::DW_TAG_partial_unit => UnitKey::Partial,
            _ => {
                self.compile_units += 1;
                UnitKey::Compile(self.compile_units - 1)
            }
        };

        // The lines and ranges of a split unit are with its skeleton.
        let outer = skeleton.unwrap_or(unit);
        let (mut files, mut sequences) = (Files::default(), Vec::new());
        if let Some(lines) = &outer.line_program {
            files = Files::new(outer, lines.header(), self.texts)?;
            if matches!(key, UnitKey::Compile(_)) {
                sequences = lines::sequences(lines.clone(), &files, self.texts)?;
            }
        }
        let ranges =
            entries::ranges(outer, &outer.entry(outer.root_offset())?)?.unwrap_or_default();
        let table = |name| root.attr(name).and_then(section_offset);
        let macros = match (
            table(dw::DW_AT_macros).or(table(dw::DW_AT_GNU_macros)),
            table(dw::DW_AT_macro_info),
        ) {
            (Some(offset), _) => macros::from_macro(source, unit, offset, &files, self.texts)?,
            (None, Some(offset)) => macros::from_macinfo(unit, offset, &files, self.texts)?,
            (None, None) => Vec::new(),
        };

        let first = self.program.ids().end;
        EntryReader { source, unit, files: &files, program: &mut self.program, texts: self.texts }
            .read(skeleton)?;
        let entries = first..self.program.ids().end;
        self.program.units.push(Unit {
            key,
            entries,
            is_supplementary: false,
            ranges,
            sequences,
            macros,
        });
        Ok(key)
    }

    fn resolve_references(&mut self) {
        let Program { units, entries, attributes, unit_types, .. } = &mut self.program;
        let mut starts: Vec<_> = units
            .iter()
            .map(|unit| (entries[unit.entries.start as usize].position, &unit.entries))
            .collect();
        starts.sort_by_key(|start| start.0);
        let find = |position: Position| {
            let unit = starts[..starts.partition_point(|start| start.0 <= position)].last()?.1;
            let candidates = &entries[unit.start as usize..unit.end as usize];
            let index = candidates.binary_search_by_key(&position, |entry| entry.position).ok()?;
            Some(unit.start + index as EntryId)
        };
        let mut dangling = Vec::new();
        for (index, attribute) in attributes.iter_mut().enumerate() {
            let target = match attribute.value {
                Value::Position(position) => find(position),
                Value::Signature(signature) => self.types.get(&signature).copied().and_then(find),
                _ => continue,
            };
            match target {
                Some(target) => attribute.value = Value::Entry(target),
                None => {
                    let holder = entries
                        .partition_point(|entry| entry.first_attribute as usize <= index)
                        - 1;
                    dangling.push((entries[holder].position, attribute.name));
                }
            }
        }
        for (&signature, &position) in &self.types {
            if let Some(id) = find(position) {
                unit_types.insert(signature, id);
            }
        }
        for (position, name) in dangling {
            let position = self.program.show_position(position);
            self.program.defects.push(format!("{position}: {name} leads to no entry"));
        }
    }
}
