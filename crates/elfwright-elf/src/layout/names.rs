//! The table of section names.

use std::borrow::Cow;

use object::elf::SHT_STRTAB;

use crate::model::Storage;
use crate::strings::{self, string_at};
use crate::{Context, Data, Elf, Error, Format, Result, Section, SectionId};

/// A section's name, as an offset in the table. Whether `.debug_x` is written as `.zdebug_x`
/// depends on whether it shrinks, so both names are in the table.
#[derive(Clone, Copy, Default)]
pub(super) struct NameOffsets {
    pub(super) plain: u32,
    pub(super) gnu_compressed: u32,
}

/// By section id.
pub(super) struct Names(Vec<NameOffsets>);

impl Names {
    pub(super) fn of(&self, id: SectionId) -> NameOffsets {
        self.0[id.index()]
    }

    /// Fills in the table's section.
    pub(super) fn build(elf: &mut Elf, rewrote_symbols: bool) -> Result<Self> {
        let mut names = vec![NameOffsets::default(); elf.sections.len()];
        let Some(table_id) = elf.names else { return Ok(Self(names)) };
        // Whatever a rule has made of it, readers need a plain string table.
        (elf[table_id].kind, elf[table_id].storage) = (SHT_STRTAB, Storage::AsItIs);
        let old_table = elf.file_range(table_id).map(|range| elf.original().range(range));
        let mut bytes =
            old_table.as_ref().map(Data::read).transpose()?.unwrap_or_default().into_owned();
        if bytes.first() != Some(&0) || bytes.last() != Some(&0) {
            bytes = vec![0];
        }

        // A name that is as it was keeps its place in the old table, where tails are shared already.
        let mut offsets = Vec::with_capacity(2 * names.len());
        for (id, section) in elf.sections() {
            let old = elf.origin.sections.get(id.index()).map_or(0, |header| header.sh_name);
            let mut offset_of = |name: &[u8]| match string_at(&bytes, old) {
                Some(found) if found == name => Ok(old),
                _ => strings::append(&mut bytes, name).in_section(name),
            };
            let [plain, gnu_compressed] = spellings(elf, section);
            let offset = offset_of(&plain)?;
            offsets.extend([
                offset,
                if gnu_compressed == plain { offset } else { offset_of(&gnu_compressed)? },
            ]);
        }

        // Clang keeps symbol names in this table too. Those stay where they are.
        let is_shared = elf.sections().any(|(_, section)| section.link == Some(table_id));
        let mut base = 0;
        if !is_shared || rewrote_symbols {
            strings::compact(&mut bytes, &mut offsets);
        }
        if is_shared && rewrote_symbols {
            let symbol_names = elf[table_id].read()?;
            bytes.splice(..0, symbol_names.iter().copied());
            u32::try_from(bytes.len())
                .map_err(|_| Error::unsupported("a string table is past 4 GiB"))?;
            base = symbol_names.len() as u32;
        }
        for ((id, _), &[plain, gnu_compressed]) in elf.sections().zip(offsets.as_chunks().0) {
            names[id.index()] =
                NameOffsets { plain: base + plain, gnu_compressed: base + gnu_compressed };
        }
        elf[table_id].content = bytes.into();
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
