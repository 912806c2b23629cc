//! Carries the relocations of addresses through a rewrite, for a kernel module.
//!
//! The rewriter copies an address without looking at it, unless it is told where code is. So each
//! field that has a relocation gets a *tag* in place of its first four bytes: a number that stands
//! for the symbol, the addend and what the field held. Wherever a tag turns up in the output, the
//! field gets those back. The input is checked first: its tags are all in fields for addresses, and
//! no such field looks like a tag without being one.

use elfwright_elf::{Elf, Info, Printable, Relocation, Section, SectionId};
use foldhash::HashMap;

use crate::module_ranges::{self, ARANGES};
use crate::obstacle::{Obstacle, Result};
use crate::read::{Sections, for_each_address};
use crate::sections::{self, ADDRESS_TABLE};

/// Tags count up from here. It is far from the small numbers, and the masks, that programs are full of.
const FIRST_TAG: u32 = 0xb6e1_93a7;
const TAG_SIZE: usize = 4;

/// What a tag stands for. The relocation's offset is zero.
struct Tagged {
    relocation: Relocation,
    field: [u8; TAG_SIZE],
}

#[derive(Default)]
pub(crate) struct Tags {
    meanings: Vec<Tagged>,
    /// A section of relocations, for its type and flags.
    model: Option<Section>,
}

impl Tags {
    /// Returns the tagged DWARF too. The relocations between debug sections must have been applied.
    pub(crate) fn attach(elf: &Elf) -> Result<(Self, Sections)> {
        let (mut tags, mut tagged) = (Self::default(), elf.clone());
        let (mut known, mut expected) = (HashMap::default(), Vec::new());
        for (_, section) in elf.sections() {
            let Some(target) = section.relocated().filter(|&id| elf.section(id).is_some()) else {
                continue;
            };
            let name = sections::rewritten_as(&elf[target]);
            if name.is_none() && !sections::is_named(&elf[target], ADDRESS_TABLE) {
                continue;
            }
            let mut bytes = tagged[target].read()?.into_owned();
            let mut relocations = elf.relocations(section)?;
            relocations.retain(|it| it.r_type.0 != 0);
            if name == Some(ARANGES) {
                module_ranges::drop_cancellations(&mut relocations);
            }
            for relocation in relocations {
                let offset = relocation.r_offset as usize;
                let Some(rest @ [_, ..]) = bytes.get_mut(offset..) else {
                    return Err(Obstacle::damaged("a relocation is outside its section"));
                };
                let too_narrow = || not_of_an_address(&elf[target].name, offset);
                let field = rest.first_chunk_mut().ok_or_else(too_narrow)?;
                let key = (relocation.r_sym, relocation.r_type.0, relocation.r_addend, *field);
                let index = *known.entry(key).or_insert_with(|| {
                    let relocation = Relocation { r_offset: 0, ..relocation };
                    tags.meanings.push(Tagged { relocation, field: *field });
                    tags.meanings.len() as u32 - 1
                });
                *field = FIRST_TAG.wrapping_add(index).to_le_bytes();
                expected.extend(name.map(|name| (name, offset)));
            }
            tagged[target].content = bytes.into();
            tags.model = Some(section.clone());
        }

        expected.sort_unstable();
        // A tag in the wrong place makes the DWARF look damaged, as with RISC-V's pairs of relocations.
        let sections = Sections::load(&tagged)?;
        let found = tags.find(&sections).unwrap_or_default();
        let found: Vec<_> = found.into_iter().map(|(name, offset, _)| (name, offset)).collect();
        if found != expected {
            let odd =
                expected.iter().enumerate().find(|&(index, place)| found.get(index) != Some(place));
            let (name, offset) = odd.map_or_else(|| found[expected.len()], |(_, &place)| place);
            return Err(not_of_an_address(name.as_bytes(), offset));
        }
        Ok((tags, sections))
    }

    /// Each tag's section and offset, in order, with what it stands for.
    fn find(&self, sections: &Sections) -> Result<Vec<(&'static str, usize, &Tagged)>> {
        let mut found = Vec::new();
        for_each_address(sections, &mut |field| {
            let index =
                field.first_chunk().map(|&it| u32::from_le_bytes(it).wrapping_sub(FIRST_TAG));
            if let Some(meaning) = index.and_then(|index| self.meanings.get(index as usize)) {
                let (name, offset) = sections.place_of(field);
                found.push((name, offset, meaning));
            }
        })?;
        found.sort_unstable_by_key(|&(name, offset, _)| (name, offset));
        found.dedup_by_key(|&mut (name, offset, _)| (name, offset));
        Ok(found)
    }

    /// Turns the tags of the rewritten sections into relocations again.
    pub(crate) fn detach(self, elf: &mut Elf) -> Result<()> {
        let found = self.find(&Sections::load(elf)?)?;
        for tags in found.chunk_by(|a, b| a.0 == b.0) {
            let target = sections::id_of(elf, tags[0].0).expect("it has just been read");
            let mut bytes = elf[target].read()?.into_owned();
            let mut relocations = Vec::new();
            for &(_, offset, Tagged { relocation, field }) in tags {
                bytes[offset..][..TAG_SIZE].copy_from_slice(field);
                relocations.push(Relocation { r_offset: offset as u64, ..*relocation });
            }
            if tags[0].0 == ARANGES {
                relocations = module_ranges::fill_in(elf, &mut bytes, relocations)?;
            }
            elf[target].content = bytes.into();
            let section = self.section_for(elf, target);
            let id = elf.add_section(section);
            elf.set_relocations(id, relocations)?;
        }
        Ok(())
    }

    fn section_for(&self, elf: &Elf, target: SectionId) -> Section {
        let mut section = self.model.clone().expect("each tag came from one");
        // `.rela`, `.rel` or `.crel`.
        let prefix = section.name.iter().skip(1).take_while(|&&byte| byte != b'.').count() + 1;
        section.name.truncate(prefix);
        section.name.extend(&elf[target].name);
        section.info = Info::Section(target);
        section
    }
}

fn not_of_an_address(section: &[u8], offset: usize) -> Obstacle {
    Obstacle::unknown(format_args!("the relocation of {}+{offset:#x}", Printable(section)))
}
