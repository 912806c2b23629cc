//! Reads what a function or a variable is called. An entry may leave that to its abstract origin,
//! which may leave it to a declaration.

use std::sync::Arc;

use gimli::AttributeValue;

use crate::declaration::Declaration;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::reader::Dwarf;
use crate::scopes::Scope;
use crate::sections::Slice;
use crate::text::Text;
use crate::unit::Unit;
use crate::unit_list::lock;

/// Real chains have three links. This also ends a cycle.
const MAX_LINKS: usize = 16;

impl<'a> Dwarf<'a> {
    /// The function that one of the scopes of `unit` stands for. It is kept for the next call.
    pub fn declaration(&self, unit: &Unit<'a>, scope: &Scope) -> Result<Arc<Declaration>> {
        let entry = scope.named_by();
        if let Some(known) = lock(&unit.declarations).get(&entry) {
            return Ok(known.clone());
        }
        let declaration = Arc::new(self.entry(unit, entry).declaration()?);
        let names = [&declaration.name, &declaration.linkage_name].into_iter().flatten();
        let text: usize = names.map(|name| name.as_bytes().len() + Text::OVERHEAD).sum();
        unit.count_memory(size_of::<Declaration>() + text);
        lock(&unit.declarations).insert(entry, declaration.clone());
        Ok(declaration)
    }
}

impl<'a> Entry<'_, 'a> {
    /// Its names and its place in the source, from itself and from the entries that it completes.
    pub fn declaration(&self) -> Result<Declaration> {
        let (mut declaration, mut entry) = (Declaration::default(), self.clone());
        for _ in 0..MAX_LINKS {
            let reference = entry.fill_in(&mut declaration)?;
            match entry.follow(reference)? {
                Some(next) => entry = next,
                None => return Ok(declaration),
            }
        }
        Err(Error::damaged("the references from a function form a cycle"))
    }

    /// Adds what `found` still lacks, and returns the reference to the next entry.
    fn fill_in(&self, found: &mut Declaration) -> Result<Option<AttributeValue<Slice<'a>>>> {
        let unit = self.unit()?;
        let text = |value| -> Result<_> {
            if matches!(value, AttributeValue::DebugStrRefSup(_)) {
                // This says where the dwz file was looked for, which gimli's error would not.
                self.dwarf.supplementary()?;
            }
            Ok(Some(Text::from(unit.entries().attr_string(value)?.slice())))
        };
        let mut entries = unit.raw.entries_raw(Some(self.offset()))?;
        let abbreviation = entries.read_abbreviation()?.ok_or_else(Error::dangling_reference)?;
        let mut next = None;
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(specification)?;
            let number = || attribute.udata_value().unwrap_or(0) as u32;
            match attribute.name() {
                gimli::DW_AT_name if found.name.is_none() => found.name = text(attribute.value())?,
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name
                    if found.linkage_name.is_none() =>
                {
                    found.linkage_name = text(attribute.value())?;
                }
                gimli::DW_AT_decl_file if found.file.is_none() => {
                    found.file = self.unit_or_skeleton().path(number()).cloned();
                }
                gimli::DW_AT_decl_line if found.line == 0 => found.line = number(),
                gimli::DW_AT_external => {
                    found.is_external |= matches!(attribute.value(), AttributeValue::Flag(true));
                }
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    next = Some(attribute.value());
                }
                _ => {}
            }
        }
        Ok(next)
    }
}
