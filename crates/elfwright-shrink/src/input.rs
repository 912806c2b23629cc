//! Decides whether a file's DWARF can be rewritten, and reads it into memory.

use elfwright_elf::Elf;

use crate::dead::CodeMap;
use crate::obstacle::{Obstacle, ObstacleKind, Result, try_each};
use crate::read::{Dwarf, Sections, UnitKind};
use crate::relocations::Tags;
use crate::sections::{self, find};

pub(crate) struct Input {
    pub(crate) program: Sections,
    pub(crate) split_files: Vec<Sections>,
    pub(crate) code: CodeMap,
}

impl Input {
    /// In a relocatable `elf`, this applies the relocations between debug sections, and returns the
    /// tags that stand for the others.
    pub(crate) fn load(elf: &mut Elf, split_files: &[Elf]) -> Result<(Self, Option<Tags>)> {
        check(elf)?;
        if elf.is_relocatable() {
            elf.resolve_debug_relocations()?;
            let (tags, program) = Tags::attach(elf)?;
            return Ok((Self::without_code(program), Some(tags)));
        }
        let (program, split_files) =
            rayon::join(|| Sections::load(elf), || try_each(split_files, Sections::load));
        Ok((Self { program: program?, split_files: split_files?, code: CodeMap::new(elf)? }, None))
    }

    /// DWARF of which nothing can be called dead.
    pub(crate) fn without_code(program: Sections) -> Self {
        Self { program, split_files: Vec::new(), code: CodeMap::default() }
    }

    pub(crate) fn dwarf(&self) -> Result<Dwarf<'_>> {
        Dwarf::read(&self.program, &self.split_files)
    }

    pub(crate) fn size_of_split_files(&self) -> u64 {
        self.split_files.iter().map(Sections::size).sum()
    }
}

/// Whether its DWARF refers to a supplementary file, or is one.
pub(crate) fn has_supplement(elf: &Elf) -> bool {
    [".gnu_debugaltlink", ".debug_sup"].iter().any(|name| find(elf, name).is_some())
}

pub(crate) fn require_compile_units(dwarf: &Dwarf) -> Result<()> {
    match dwarf.units.iter().all(|unit| unit.kind == UnitKind::Partial) {
        true => Err(not_linked("other files point into its DWARF")),
        false => Ok(()),
    }
}

fn not_linked(why: &str) -> Obstacle {
    Obstacle::new(ObstacleKind::NotLinked, why)
}

fn check(elf: &Elf) -> Result<()> {
    if find(elf, ".debug_info.dwo").is_some() && find(elf, ".debug_info").is_none() {
        return Err(not_linked("split DWARF is shrunk with its program"));
    }
    if find(elf, ".debug_info").is_none() {
        return Err(Obstacle::new(ObstacleKind::NoDwarf, "it has no DWARF"));
    }
    if !elf.sections().any(|(_, section)| section.is_allocated()) {
        return Err(not_linked("other files point into its DWARF"));
    }
    // A linker needs the relocations between debug sections, which a rewrite uses up.
    if elf.is_relocatable() && !elf.is_kernel_module() {
        return Err(not_linked("it is still to be linked"));
    }
    if find(elf, ".debug_abbrev").is_none() {
        return Err(Obstacle::damaged(".debug_abbrev not present"));
    }
    sections::require_all_known(elf)
}
