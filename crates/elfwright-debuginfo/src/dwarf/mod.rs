//! Lazy DWARF: only the units that are asked about are read, and of those only what names code.
//!
//! An address leads through `index` to a `unit`. On first use a unit is scanned for its functions
//! and its `lines` are decoded; a function's inlined calls are read when an address falls in it.
//! Each table is built once, under its own lock, so any number of threads can share a [`Dwarf`].

mod entry;
mod file;
mod functions;
mod index;
mod lines;
mod names;
mod sections;
mod split;
mod type_size;
mod unit;
mod variables;

use std::sync::{Arc, OnceLock};

use elfwright_elf::{Elf, abi};
use elsa::sync::FrozenVec;
use file::File;
pub(crate) use functions::{Function, MAX_INLINE_DEPTH};
use index::Index;
pub(crate) use lines::Position;
pub(crate) use names::Names;
use sections::Sections;
pub(crate) use sections::{endian, is_read};
pub(crate) use split::SplitFile;
pub(crate) use unit::Unit;

use crate::locate::Located;
use crate::{Answer, Frame, Reason};

pub(crate) type Slice<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;

/// Why part of the DWARF cannot be used. It is cached, so each address that needs the part gets it.
pub(crate) type Outcome<T> = Result<T, Reason>;

impl From<gimli::Error> for Reason {
    fn from(error: gimli::Error) -> Self {
        damaged(error)
    }
}

impl From<elfwright_elf::Error> for Reason {
    fn from(error: elfwright_elf::Error) -> Self {
        damaged(error)
    }
}

pub(crate) fn damaged(why: impl ToString) -> Reason {
    Reason::Damaged(why.to_string().into())
}

/// The bytes that a [`Dwarf`] borrows.
pub(crate) struct Storage {
    located: Located,
    main: Sections,
    supplementary: Option<Sections>,
    /// The `.dwo` and `.dwp` files that have been opened.
    split: FrozenVec<Box<Sections>>,
    /// Opened when a frame's variables are asked for.
    locations: OnceLock<Outcome<Sections>>,
    has_code_at_zero: bool,
}

impl Storage {
    /// `elf` has the DWARF, with any relocations applied.
    pub(crate) fn new(elf: &Elf, located: Located) -> Outcome<Self> {
        let is_code_at_zero = |section: &elfwright_elf::Section| {
            section.address == 0 && section.flags.contains(abi::SHF_EXECINSTR)
        };
        Ok(Self {
            main: Sections::for_names(elf)?,
            supplementary: located.supplementary().map(Sections::for_names).transpose()?,
            split: FrozenVec::new(),
            locations: OnceLock::new(),
            has_code_at_zero: elf.sections().any(|(_, section)| is_code_at_zero(section)),
            located,
        })
    }

    fn location_lists(&self) -> Outcome<gimli::LocationLists<Slice<'_>>> {
        let sections = self.locations.get_or_init(|| Sections::locations(self.located.best()));
        Ok(sections.as_ref().map_err(Reason::clone)?.tables()?.locations)
    }
}

pub(crate) struct Dwarf<'a> {
    storage: &'a Storage,
    main: File<'a>,
    supplementary: Option<File<'a>>,
    /// One for each of [`Located::packages`].
    packages: Box<[OnceLock<Outcome<gimli::DwarfPackage<Slice<'a>>>>]>,
    index: Index,
    globals: OnceLock<variables::Globals>,
}

impl<'a> Dwarf<'a> {
    pub(crate) fn new(storage: &'a Storage) -> Self {
        Self {
            storage,
            main: File::new(&storage.main, storage.supplementary.as_ref()),
            supplementary: storage.supplementary.as_ref().map(|sections| File::new(sections, None)),
            packages: storage.located.packages().iter().map(|_| OnceLock::new()).collect(),
            index: Index::default(),
            globals: OnceLock::new(),
        }
    }

    pub(crate) fn unit(&self, offset: usize) -> Outcome<Arc<Unit<'a>>> {
        self.main.unit(offset)
    }

    /// A unit that is not kept for later.
    pub(crate) fn read_unit(&self, offset: usize) -> Outcome<Unit<'a>> {
        self.main.read_unit(offset)
    }

    /// The offset of each unit, and why the list ends early if it does.
    pub(crate) fn unit_offsets(&self) -> (Vec<usize>, Option<Reason>) {
        self.main.unit_offsets()
    }

    /// Starts on the compressed sections with two threads, given the first unit that is wanted.
    pub(crate) fn warm_up(&self, unit: usize) {
        self.main.warm_up(unit);
    }

    /// Linkers point the DWARF of code that they discard at zero or one, or at the last addresses.
    fn is_discarded(&self, address: u64) -> bool {
        address <= 1 && !self.storage.has_code_at_zero
    }

    /// The frames at `address` in `unit`, as far as they can be told.
    pub(crate) fn answer(&self, unit: &Unit<'a>, address: u64) -> Answer {
        let mut reason = None;
        let mut note = |error: Reason| _ = reason.get_or_insert(error);
        let row = unit.lines(self).map_err(&mut note).ok().and_then(|lines| lines.row_at(address));
        let function = unit
            .functions(self)
            .map_err(&mut note)
            .ok()
            .and_then(|functions| functions.at(address));
        let scopes =
            function.and_then(|function| function.scopes(self, unit).map_err(&mut note).ok());

        let mut answer = Answer::default();
        let mut position = row.map(|row| row.position());
        for scope in scopes.into_iter().flat_map(|scopes| scopes.chain_at(address)) {
            let mut frame =
                position.map_or_else(Frame::default, |position| unit.frame_at(position));
            if let Ok(names) = scope.names(self, unit).map_err(&mut note) {
                frame.name_from(&names);
                // GCC gives C++ functions that are local to a file no linkage name.
                answer.lacks_scope =
                    names.linkage_name.is_none() && !names.is_external && unit.is_cpp();
            }
            frame.start_address = scope.start.map(u64::from);
            answer.frames.push(frame);
            position = Some(scope.call);
        }
        if answer.frames.is_empty() {
            answer.frames.extend(position.map(|position| unit.frame_at(position)));
        }
        answer.reason = reason.map(|reason| reason.in_unit(unit.offset()));
        answer
    }
}
