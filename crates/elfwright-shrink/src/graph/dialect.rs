//! Which units can share with which.
//!
//! Readers interpret an entry by its unit's version, language and producer, so units share only if
//! they agree in those.

use foldhash::HashMap;

use super::Findings;
use crate::obstacle::Result;
use crate::read::{Dwarf, Encoding, Language, Unit, UnitKind};

pub(crate) type DialectId = usize;

pub(crate) struct Dialects {
    /// For each unit; none if it shares nothing.
    pub(crate) of_unit: Vec<Option<DialectId>>,
    /// For each dialect, the first unit that has it.
    pub(crate) first_units: Vec<usize>,
    /// For each unit, the partial units that it imports.
    pub(crate) imports: Vec<Vec<usize>>,
    /// For each unit, whether a unit of another dialect imports it.
    pub(crate) has_foreign_importer: Vec<bool>,
    /// Whether that is so for any.
    pub(super) are_mixed: bool,
}

impl Dialects {
    pub(crate) fn new(dwarf: &Dwarf, findings: &[Findings]) -> Result<Self> {
        let mut known = HashMap::default();
        let mut first_units = Vec::new();
        // gdb 13 looks for the target of a reference between units in that section too.
        let may_share = !dwarf.has_debug_types();
        let mut number = |(index, unit)| {
            Some(*known.entry(Dialect::of(unit).filter(|_| may_share)?).or_insert_with(|| {
                first_units.push(index);
                first_units.len() - 1
            }))
        };
        let of_unit: Vec<_> = dwarf.units.iter().enumerate().map(&mut number).collect();

        let imported_units = |findings: &Findings| -> Result<Vec<usize>> {
            let mut units: Vec<_> =
                findings.imports.iter().map(|&root| dwarf.unit_at(root)).collect::<Result<_>>()?;
            units.retain(|&unit| dwarf.units[unit].kind == UnitKind::Partial);
            Ok(units)
        };
        let imports = findings.iter().map(imported_units).collect::<Result<_>>()?;
        let has_foreign_importer = vec![false; of_unit.len()];
        let mut dialects =
            Self { of_unit, first_units, imports, has_foreign_importer, are_mixed: false };
        dialects.hand_down_to_partial_units(dwarf);
        dialects.are_mixed = dialects.has_foreign_importer.contains(&true);
        Ok(dialects)
    }

    /// The dialect whose names are in reach of a unit of this one. Where a partial unit serves
    /// several dialects, all count as one.
    pub(super) fn for_names(&self, dialect: DialectId) -> DialectId {
        if self.are_mixed { 0 } else { dialect }
    }

    fn hand_down_to_partial_units(&mut self, dwarf: &Dwarf) {
        let mut pending: Vec<_> = (0..self.of_unit.len()).rev().collect();
        pending.retain(|&unit| dwarf.units[unit].root.language.is_some());
        while let Some(importer) = pending.pop() {
            for &imported in &self.imports[importer] {
                let is_compatible =
                    dwarf.units[imported].encoding == dwarf.units[importer].encoding;
                let is_open = self.of_unit[imported].is_none()
                    && dwarf.units[imported].root.language.is_none();
                if is_open && is_compatible && self.of_unit[importer].is_some() {
                    self.of_unit[imported] = self.of_unit[importer];
                    pending.push(imported);
                }
            }
        }
        for (importer, imports) in self.imports.iter().enumerate() {
            for &imported in imports {
                self.has_foreign_importer[imported] |=
                    self.of_unit[imported] != self.of_unit[importer];
            }
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Dialect {
    encoding: Encoding,
    language: Language,
    compiler: Vec<u8>,
}

impl Dialect {
    /// None if the unit shares nothing.
    pub(super) fn of(unit: &Unit) -> Option<Self> {
        if let UnitKind::Type { .. } = unit.kind {
            return None;
        }
        let language = Language::of(unit.root.language?)?;
        // In "GNU C++17 12.2.0 -O2", the standard and the flags do not change how it is read.
        let words = unit.root.producer.split(|&byte| byte == b' ');
        let is_gcc = unit.root.producer.starts_with(b"GNU ");
        let compiler =
            words.take_while(|word| !word.starts_with(b"-")).skip(if is_gcc { 2 } else { 0 });
        Some(Self {
            encoding: unit.encoding,
            language,
            compiler: Vec::from_iter(compiler).join(&b' '),
        })
    }
}
