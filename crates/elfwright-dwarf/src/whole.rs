//! All of the DWARF, for a caller that wants more than code and variables.

use std::sync::Arc;

use gimli::{DebugInfo, DebugTypes, SectionId, UnitHeader, UnitType};

use crate::error::Result;
use crate::reader::Dwarf;
use crate::sections::Slice;
use crate::unit::Unit;

impl<'a> Dwarf<'a> {
    /// gimli's view of every section, macros and name indices included, with the dwz file as its
    /// `sup`. This inflates them all.
    pub fn gimli(&self) -> Result<gimli::Dwarf<Slice<'a>>> {
        let mut all = gimli::Dwarf::load(|id| self.section(id))?;
        if let Some(elf) = self.file().side_files.supplementary() {
            let load = |id| self.file().keep_section(elf, id)?.whole(id);
            all.sup = Some(Arc::new(gimli::Dwarf::load(load)?));
        }
        Ok(all)
    }

    /// The type units that `-fdebug-types-section` makes: in `.debug_types` for DWARF 4, and in
    /// `.debug_info` for DWARF 5. They are not kept.
    pub fn type_units(&self) -> Result<Vec<Unit<'a>>> {
        let mut headers: Vec<UnitHeader<Slice>> = Vec::new();
        for section in self.all_called(SectionId::DebugTypes)? {
            for header in DebugTypes::from(section).units() {
                headers.push(header?);
            }
        }
        for section in self.all_called(SectionId::DebugInfo)? {
            for header in DebugInfo::from(section).units() {
                headers.push(header?);
            }
        }
        headers.retain(|header| matches!(header.type_(), UnitType::Type { .. }));
        headers.into_iter().map(|header| self.main.unit_with_header(header)).collect()
    }

    fn all_called(&self, id: SectionId) -> Result<Vec<Slice<'a>>> {
        let mut all = self.grouped_sections(id)?;
        all.push(self.section(id)?);
        Ok(all)
    }

    /// An object has each type unit, and the macros of each header, in a section of its own, which is
    /// in a group so that the linker keeps one copy. These are those sections, read anew by each call.
    pub fn grouped_sections(&self, id: SectionId) -> Result<Vec<Slice<'a>>> {
        self.file().open_grouped(id)?.each().collect()
    }
}
