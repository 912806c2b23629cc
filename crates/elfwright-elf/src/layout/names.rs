//! The table of section names.

use std::borrow::Cow;

use object::write::StringTable;

use crate::model::Storage;
use crate::tables::strings::{self, string_at};
use crate::{Context, Elf, Error, Format, Result, Section, SectionId};

/// A section's name, as an offset in the table. Whether `.debug_x` is written as `.zdebug_x`
/// depends on whether it shrinks, so both names are in the table.
#[derive(Clone, Copy, Default)]
pub(super) struct Name {
    pub(super) plain: u32,
    pub(super) gnu_compressed: u32,
}

/// By section id.
pub(super) struct Names(Vec<Name>);

impl Names {
    pub(super) fn of(&self, id: SectionId) -> Name {
        self.0[id.index()]
    }

    /// Fills in the table's section.
    pub(super) fn build(elf: &mut Elf, rewrote_symbols: bool) -> Result<Self> {
        let mut names = vec![Name::default(); elf.sections.len()];
        let Some(table_id) = elf.names else { return Ok(Self(names)) };
        let wanted: Vec<_> =
            elf.sections().map(|(id, section)| (id, spellings(elf, section))).collect();

        // Clang keeps symbol names in this table too, and then what is there must not move.
        let is_shared = elf.sections().any(|(_, section)| section.link == Some(table_id));
        let table = elf.section(table_id).expect("the table of names is never removed");
        let mut bytes = if is_shared { table.read()?.into_owned() } else { vec![0] };
        let is_intact = is_shared && !rewrote_symbols;
        let existing = |id: SectionId, name: &[u8]| {
            let offset = elf.origin.sections.get(id.index()).filter(|_| is_intact)?.sh_name;
            (string_at(&bytes, offset)? == name).then_some(offset)
        };

        let mut added = StringTable::new();
        let mut slots = Vec::with_capacity(wanted.len());
        for (id, spellings) in &wanted {
            strings::check_name(&spellings[0]).in_section(&spellings[0])?;
            slots.push(spellings.each_ref().map(|name| match name.is_empty() {
                true => Ok(0),
                false => existing(*id, name).ok_or_else(|| added.add(name)),
            }));
        }
        let base = u32::try_from(bytes.len()).map_err(Error::unsupported)?;
        added.write(&mut bytes, base).map_err(Error::unsupported)?;
        for ((id, _), slots) in wanted.iter().zip(slots) {
            let [plain, gnu_compressed] =
                slots.map(|slot| slot.unwrap_or_else(|new| added.get_offset(new)));
            names[id.index()] = Name { plain, gnu_compressed };
        }
        drop(added);
        elf.section_mut(table_id).expect("it was just read").content = bytes.into();
        Ok(Self(names))
    }
}

fn spellings<'a>(elf: &Elf, section: &'a Section) -> [Cow<'a, [u8]>; 2] {
    // Relocations are named after their target.
    let target = section.relocated().and_then(|target| elf.section(target));
    match target.unwrap_or(section).storage {
        Storage::AsItIs => [Cow::Borrowed(&section.name), Cow::Borrowed(&section.name)],
        Storage::Compressed(compression) if compression.format() == Format::ZlibGnu => {
            [section.plain_name(), section.gnu_compressed_name()]
        }
        _ => [section.plain_name(), section.plain_name()],
    }
}
