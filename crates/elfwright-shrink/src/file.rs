//! From a file's sections to the rewriter and back.

use elfwright_elf::{Compression, Elf, Printable, Section, abi};

use crate::dead::{CodeMap, Repeats};
use crate::graph::Definitions;
use crate::obstacle::{Obstacle, ObstacleKind, Result, try_each};
use crate::plan::Plan;
use crate::read::{Dwarf, Sections, UnitKind};
use crate::write::{NewSections, write};

/// The section that marks a file as shrunk. It holds one byte, the version.
pub const MARK: &str = ".elfwright.shrunk";
const MARK_VERSION: u8 = 1;

/// Nothing in these points into what is rewritten.
const UNTOUCHED: [&str; 5] =
    [".debug_frame", ".debug_gdb_scripts", ".debug_line_str", ".debug_addr", ".debug_sup"];

const REWRITTEN: [&str; 13] = [
    ".debug_info",
    ".debug_types",
    ".debug_abbrev",
    ".debug_str",
    ".debug_line",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_macro",
    ".debug_macinfo",
    ".debug_aranges",
    ".gdb_index",
];

/// Tables that the output has no use for, and indexes that readers can do without.
const DROPPED: [&str; 6] = [
    ".debug_str_offsets",
    ".debug_pubnames",
    ".debug_pubtypes",
    ".debug_gnu_pubnames",
    ".debug_gnu_pubtypes",
    ".debug_names",
];

/// The size of a build's DWARF, inflated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Savings {
    /// With that of the split files.
    pub before: u64,
    /// All of it is now in the one file.
    pub after: u64,
}

/// Whether [`shrink`] has been over the file.
pub fn is_shrunk(elf: &Elf) -> bool {
    elf.section_by_name(MARK).is_some()
}

/// Rewrites the DWARF of a linked program or of its debug file. `split_files` are the `.dwo` and
/// `.dwp` files of the build, which are folded in.
///
/// Each new section is to be written in the format of the old one; [`Elf::convert_debug_sections`]
/// chooses another. With an obstacle, `elf` is as it was.
pub fn shrink(elf: &mut Elf, split_files: &[Elf]) -> Result<Savings> {
    check_sections(elf)?;
    let (program, split) =
        rayon::join(|| Sections::load(elf), || try_each(split_files, Sections::load));
    let (program, split) = (program?, split?);
    let sections = rewrite(elf, &program, &split)?;

    let mut shrunk = elf.clone();
    replace_sections(&mut shrunk, sections)?;
    let before = dwarf_size(elf) + split.iter().map(Sections::size).sum::<u64>();
    let savings = Savings { before, after: dwarf_size(&shrunk) };
    // The mark takes a header, a name and a byte.
    const ROOM_FOR_MARK: u64 = 96;
    if savings.after + ROOM_FOR_MARK > savings.before {
        return Err(Obstacle::new(ObstacleKind::NothingToGain, "its DWARF would not get smaller"));
    }
    shrunk.add_section(Section::new(MARK, vec![MARK_VERSION]));
    *elf = shrunk;
    Ok(savings)
}

fn rewrite(elf: &Elf, program: &Sections, split_files: &[Sections]) -> Result<NewSections> {
    let dwarf = Dwarf::read(program, split_files)?;
    if dwarf.units.iter().all(|unit| unit.kind == UnitKind::Partial) {
        return Err(not_linked("other files point into its DWARF"));
    }
    let has_supplement =
        [".gnu_debugaltlink", ".debug_sup"].iter().any(|name| find(elf, name).is_some());
    let definitions =
        if has_supplement { Definitions::SomeElsewhere } else { Definitions::AllKnown };
    // The index may name any one of the units that describe a function.
    let repeats = if find(elf, ".gdb_index").is_some() { Repeats::Keep } else { Repeats::Drop };
    let code = CodeMap::new(elf)?;
    write(&Plan::make(&dwarf, &code, definitions, repeats)?, program)
}

fn not_linked(why: &str) -> Obstacle {
    Obstacle::new(ObstacleKind::NotLinked, why)
}

fn is_named(section: &Section, name: &str) -> bool {
    *section.plain_name() == *name.as_bytes()
}

fn is_one_of(section: &Section, names: &[&str]) -> bool {
    names.iter().any(|name| is_named(section, name))
}

fn find<'e>(elf: &'e Elf, name: &str) -> Option<&'e Section> {
    let mut sections = elf.sections().map(|(_, section)| section);
    sections.find(|section| {
        is_named(section, name) && section.has_bytes() && section.content.size() > 0
    })
}

fn dwarf_size(elf: &Elf) -> u64 {
    let sections = elf.sections().map(|(_, section)| section);
    sections.filter(|it| it.is_debug_info() && it.has_bytes()).map(|it| it.content.size()).sum()
}

fn check_sections(elf: &Elf) -> Result<()> {
    if find(elf, ".debug_info.dwo").is_some() && find(elf, ".debug_info").is_none() {
        return Err(not_linked("split DWARF is shrunk with its program"));
    }
    if find(elf, ".debug_info").is_none() {
        return Err(Obstacle::new(ObstacleKind::NoDwarf, "it has no DWARF"));
    }
    if is_shrunk(elf) {
        return Err(Obstacle::new(ObstacleKind::NothingToGain, "it is shrunk already"));
    }
    if !elf.sections().any(|(_, section)| section.is_allocated()) {
        return Err(not_linked("other files point into its DWARF"));
    }
    if elf.is_relocatable() {
        return Err(not_linked("its DWARF is still to be relocated"));
    }
    for (_, section) in elf.sections().filter(|(_, section)| section.has_bytes()) {
        let name = Printable(&section.name);
        if is_one_of(section, &REWRITTEN) || is_one_of(section, &DROPPED) {
            if section.is_allocated() {
                return Err(Obstacle::unknown(format_args!(
                    "a {name} that is loaded with the program"
                )));
            }
        } else if (section.is_dwarf() || section.name.starts_with(b".apple_"))
            && !is_one_of(section, &UNTOUCHED)
        {
            return Err(Obstacle::unknown(format_args!("the section {name}")));
        }
    }
    Ok(())
}

fn replace_sections(elf: &mut Elf, sections: NewSections) -> Result<()> {
    let format_of = |elf: &Elf, name| find(elf, name).map(|section| section.content.format());
    let usual_format = format_of(elf, ".debug_info").flatten();
    let mut unwanted = DROPPED.to_vec();
    for (name, bytes) in sections {
        if bytes.is_empty() {
            unwanted.push(name);
            continue;
        }
        let format = format_of(elf, name).unwrap_or(usual_format);
        let old = elf.sections().find(|(_, section)| is_named(section, name)).map(|(id, _)| id);
        let id = old.unwrap_or_else(|| elf.add_section(Section::new(name, Vec::new())));
        let section = &mut elf[id];
        if !section.has_bytes() {
            section.kind = abi::SHT_PROGBITS;
        }
        section.name = name.into();
        section.content = bytes.into();
        section.convert(format.map(Compression::new));
    }

    // `--emit-relocs` leaves relocations that have been applied, and whose offsets are now wrong.
    let rewritten = elf.sections().filter(|(_, section)| is_one_of(section, &REWRITTEN));
    let rewritten: Vec<_> = rewritten.map(|(id, _)| id).collect();
    elf.remove_sections(|_, section| {
        is_one_of(section, &unwanted)
            || section.relocated().is_some_and(|id| rewritten.contains(&id))
    })?;
    Ok(())
}
