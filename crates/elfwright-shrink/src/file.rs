//! From a file's sections to the rewriter and back.

use elfwright_elf::{Elf, Section};
use foldhash::HashSet;

use crate::dead::Repeats;
use crate::graph::{Definitions, Sharers};
use crate::input::{Input, has_supplement, require_compile_units};
use crate::obstacle::{Obstacle, ObstacleKind, Result};
use crate::plan::{Plan, Task};
use crate::sections::{self, dwarf_size, find};
use crate::shared::{Link, Shared};
use crate::write::{NewSections, write};

/// The section that marks a file as shrunk. It holds one byte, the version.
pub const MARK: &str = ".elfwright.shrunk";
const MARK_VERSION: u8 = 1;

/// The size of a build's DWARF, inflated, with its relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Savings {
    /// With that of the split files.
    pub before: u64,
    /// All of it is now in the one file, but for what a supplementary file has.
    pub after: u64,
}

/// Whether [`shrink`] has been over the file.
pub fn is_shrunk(elf: &Elf) -> bool {
    elf.section_by_name(MARK).is_some()
}

/// Rewrites the DWARF of a linked program, a kernel module or the debug file of either. `split_files` are the
/// `.dwo` and `.dwp` files of the build, which are folded in.
///
/// Each new section is to be written in the format of the old one; [`Elf::convert_debug_sections`]
/// chooses another. With an obstacle, `elf` is as it was.
pub fn shrink(elf: &mut Elf, split_files: &[Elf]) -> Result<Savings> {
    if is_shrunk(elf) && find(elf, ".debug_info").is_some() {
        return Err(Obstacle::new(ObstacleKind::NothingToGain, "it is shrunk already"));
    }
    rewrite(elf, split_files, None)
}

/// Like [`shrink`], and refers to `shared` for all that it has. The file may have been shrunk before.
///
/// A file that can use nothing of `shared`, or has a supplementary file already, is shrunk alone
/// and gets no new link.
pub fn shrink_with(
    elf: &mut Elf,
    split_files: &[Elf],
    shared: &Shared,
    link: Link,
) -> Result<Savings> {
    if has_supplement(elf) || shared.elf().header().encoding != elf.header().encoding {
        return shrink(elf, split_files);
    }
    rewrite(elf, split_files, Some((shared, link))).or_else(|_| shrink(elf, split_files))
}

fn rewrite(elf: &mut Elf, split_files: &[Elf], shared: Option<(&Shared, Link)>) -> Result<Savings> {
    let mut shrunk = elf.clone();
    let (input, tags) = Input::load(&mut shrunk, split_files)?;
    let before = dwarf_size(elf) + input.size_of_split_files();
    let sections = new_sections(elf, &input, shared)?;
    drop(input);
    sections::replace(&mut shrunk, elf, sections)?;
    if let Some(tags) = tags {
        tags.detach(&mut shrunk)?;
    }

    let savings = Savings { before, after: dwarf_size(&shrunk) };
    if savings.after >= savings.before {
        return Err(Obstacle::new(ObstacleKind::NothingToGain, "its DWARF would not get smaller"));
    }
    shrunk.set_section(Section::new(MARK, vec![MARK_VERSION]));
    if let Some((shared, link)) = shared {
        shrunk.set_section(shared.link_section(link));
    }
    *elf = shrunk;
    Ok(savings)
}

fn new_sections(elf: &Elf, input: &Input, shared: Option<(&Shared, Link)>) -> Result<NewSections> {
    let dwarf = input.dwarf()?;
    require_compile_units(&dwarf)?;
    let catalogue = shared.map(|(shared, _)| shared.catalogue());
    let none = HashSet::default();
    let definitions = match catalogue {
        _ if has_supplement(elf) => Definitions::SomeElsewhere,
        // What is only declared there must stay so here, or nothing that reaches it would match.
        Some(catalogue) => Definitions::KnownBut(&catalogue.declared),
        None => Definitions::KnownBut(&none),
    };
    // The index may name any one of the units that describe a function. A module's addresses are tags.
    let keeps_repeats = find(elf, ".gdb_index").is_some() || elf.is_relocatable();
    let task = Task {
        code: std::slice::from_ref(&input.code),
        definitions,
        repeats: if keeps_repeats { Repeats::Keep } else { Repeats::Drop },
        sharers: Sharers::Units(catalogue),
    };
    let plan = Plan::make(&dwarf, task)?;
    if catalogue.is_some() && !plan.imports_from_supplement() {
        return Err(Obstacle::new(ObstacleKind::NothingToGain, "it has nothing to share"));
    }
    write(&plan, &input.program, shared.map(|(_, link)| link.style).unwrap_or_default())
}
