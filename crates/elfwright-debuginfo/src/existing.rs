//! The file that is already where a debug file is to go.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use elfwright_elf::{
    Checksum, Elf, ErrorKind, Input, Output, Printable, Section, Symbol, Target, abi,
};

use crate::extract::moves_to_debug_file;
use crate::{Keep, Problem, Result};

/// A debug file that a new one is about to replace.
pub struct Existing {
    pub(crate) input: Input,
    pub(crate) elf: Elf,
    checksum: Cell<Option<Checksum>>,
}

impl Existing {
    /// Fails unless the target is free, empty (as `mktemp` leaves it) or a debug file.
    pub fn open(target: &Target) -> Result<Option<Self>> {
        if target.existing().is_none_or(|metadata| metadata.len() == 0) {
            return Ok(None);
        }
        let input = Input::open(target.path())?;
        match Elf::read(&input) {
            Ok(elf) if elf.is_debug_file() => {
                Ok(Some(Self { input, elf, checksum: Cell::new(None) }))
            }
            Err(error) if !matches!(error.kind(), ErrorKind::NotElf(_)) => Err(error.into()),
            _ => Err(Problem::NotADebugFile.at(target.path())),
        }
    }

    pub(crate) fn checksum(&self) -> Result<Checksum> {
        let checksum = self.checksum.get().map_or_else(|| self.input.data().checksum(), Ok)?;
        self.checksum.set(Some(checksum));
        Ok(checksum)
    }

    pub(crate) fn is_linked_from(&self, program: &Elf) -> Result<bool> {
        match program.debug_link()? {
            Some(link) => Ok(link.crc == self.checksum()?.crc),
            None => Ok(false),
        }
    }

    pub(crate) fn is_same_build(&self, program: &Elf) -> Result<bool> {
        if let (Some(ours), Some(theirs)) = (self.elf.build_id()?, program.build_id()?) {
            return Ok(ours == theirs);
        }
        // With nothing to go by, a program that has lost its DWARF but not its layout is taken for
        // the one that was stripped before: the wrong guess the other way destroys that DWARF.
        let has_dwarf = |elf: &Elf| elf.sections().any(|(_, section)| section.is_dwarf());
        let was_stripped =
            has_dwarf(&self.elf) && !has_dwarf(program) && layout(&self.elf).eq(layout(program));
        Ok(was_stripped || self.is_linked_from(program)?)
    }

    /// Fails if writing `debug`, the debug file of `program`, over this one would lose anything.
    pub fn check_replacement(&self, program: &Elf, debug: &Elf, written: &Output) -> Result<()> {
        if self.is_same_build(program)? && self.checksum()? != written.data().checksum()? {
            self.require_held_by(debug)?;
        }
        Ok(())
    }

    /// Fails unless `new` holds all that this file does.
    pub(crate) fn require_held_by(&self, new: &Elf) -> Result<()> {
        match first_missing(&self.elf, new)? {
            Some(what) => Err(Problem::HoldsMore(what).at(self.input.path())),
            None => Ok(()),
        }
    }
}

fn layout(elf: &Elf) -> impl Iterator<Item = (u64, u64)> {
    let allocated =
        elf.sections().map(|(_, section)| section).filter(|section| section.is_allocated());
    allocated.map(|section| (section.address, section.content.size()))
}

/// Names the first debug section or symbol of `wanted` that `holder` lacks.
pub(crate) fn first_missing(wanted: &Elf, holder: &Elf) -> Result<Option<String>> {
    let mut held: HashMap<_, Vec<_>> = HashMap::new();
    for section in debug_sections(holder).rev() {
        held.entry(section.plain_name()).or_default().push(section);
    }
    let is_slimmer = (Keep::of(wanted), Keep::of(holder)) == (Keep::Lines, Keep::All);
    for section in debug_sections(wanted).filter(|_| !is_slimmer) {
        let name = section.plain_name();
        let Some(other) = held.get_mut(&name).and_then(Vec::pop) else {
            return Ok(Some(Printable(&name).to_string()));
        };
        if other.content.size() != section.content.size()
            || other.content.checksum()? != section.content.checksum()?
        {
            return Ok(Some(format!("a different {}", Printable(&name))));
        }
    }

    let (wanted, held) = (wanted.symbols()?, holder.symbols()?);
    let is_named = |symbol: &&Symbol| symbol.kind != abi::STT_SECTION;
    let known: HashSet<_> =
        held.iter().map(|(_, symbol)| (held.name(symbol), symbol.value, symbol.size)).collect();
    let missing = (wanted.iter().map(|(_, symbol)| symbol).filter(is_named))
        .find(|symbol| !known.contains(&(wanted.name(symbol), symbol.value, symbol.size)));
    Ok(missing.map(|symbol| format!("the symbol {}", Printable(wanted.name(symbol)))))
}

fn debug_sections(elf: &Elf) -> impl DoubleEndedIterator<Item = &Section> {
    elf.sections()
        .map(|(_, section)| section)
        .filter(|section| section.has_bytes() && moves_to_debug_file(section))
}
