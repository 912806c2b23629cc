//! A block: the frames of some hundred bytes of one unit's code.
//!
//! A block is the number of its build folder, and then *runs*: addresses that have one answer. A run
//! is in a *scope*, which is a function or an inlined call, and at a *place* in the source. The first
//! run that needs a scope defines it, and later ones give its slot. A place is given as a change from
//! the last one in the same scope, which to begin with is where the function is declared.
//!
//! ```text
//! run        = flags and length, [length], [slot and whether definitions follow, {definition}], place
//! definition = flags and kind of start, function, [start], the place of the call
//! place      = [change of line], [file], [discriminator], column
//! ```
//!
//! Slot 0 is for addresses of which nothing is known, and has no place. Slot 1 is for lines outside
//! any function, and is the parent of functions, which have no place of call.

use super::bytes::{Cursor, Put, Result, Unanswered};
use super::collect::{Run, UnitCode, Within};
use super::container::Records;
use elfwright_dwarf::Position;

/// A block ends once its runs take this many bytes. A lookup decodes half of them on average, and
/// each block has to define its scopes anew.
const TARGET_SIZE: usize = 160;

const NOTHING: usize = 0;
const OUTSIDE: usize = 1;

/// In a run, its length if that fits, and else zero. In a definition, the kind of start.
const LOW_BITS: u8 = 0x0f;
/// In a run, that a slot follows. In a definition, that another follows.
const HAS_SCOPE: u8 = 0x10;
const HAS_LINE: u8 = 0x20;
const HAS_FILE: u8 = 0x40;
const HAS_DISCRIMINATOR: u8 = 0x80;

const NO_START: u8 = 0;
const STARTS_HERE: u8 = 1;
const STARTS_ELSEWHERE: u8 = 2;

/// A place in the source, as seen from the declaration of its function.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Zero for the function's own file, one for none, and else two more than a path's number.
    file: u32,
    lines_down: u32,
    pub(super) column: u32,
    pub(super) discriminator: u32,
}

/// Where a function is declared.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    /// The number of a path.
    pub(super) file: Option<u32>,
    pub(super) line: u32,
}

impl Place {
    pub(super) fn file(self, origin: Origin) -> Option<u32> {
        if self.file == 0 { origin.file } else { self.file.checked_sub(2) }
    }

    pub(super) fn line(self, origin: Origin) -> u32 {
        origin.line.wrapping_add(self.lines_down)
    }

    /// Writes `new`, and returns its flags.
    fn change_to(&mut self, new: Self, out: &mut Vec<u8>) -> u8 {
        let mut flags = 0;
        if new.lines_down != self.lines_down {
            out.put_signed(new.lines_down.wrapping_sub(self.lines_down).cast_signed().into());
            flags |= HAS_LINE;
        }
        if new.file != self.file {
            out.put(new.file);
            flags |= HAS_FILE;
        }
        if new.discriminator != 0 {
            out.put(new.discriminator);
            flags |= HAS_DISCRIMINATOR;
        }
        out.put(new.column);
        *self = new;
        flags
    }

    #[inline(always)]
    fn read_change(&mut self, flags: u8, block: &mut Cursor) -> Result<()> {
        if flags & HAS_LINE != 0 {
            self.lines_down = self.lines_down.wrapping_add(block.signed()? as u32);
        }
        if flags & HAS_FILE != 0 {
            self.file = block.small()?;
        }
        self.discriminator = if flags & HAS_DISCRIMINATOR != 0 { block.small()? } else { 0 };
        self.column = block.small()?;
        Ok(())
    }
}

/// What the numbers of one unit are in the whole index.
pub(super) struct Numbering {
    pub(super) folder: Option<u32>,
    pub(super) paths: Vec<Option<u32>>,
    pub(super) functions: Vec<(u32, Origin)>,
}

pub(super) fn encode(code: &UnitCode, numbering: &Numbering) -> Records {
    let mut encoder = Encoder {
        code,
        numbering,
        block: Vec::new(),
        slots: Vec::new(),
        slot_of: vec![NOTHING; code.scopes.len()],
        current: NOTHING,
        undefined: Vec::new(),
    };
    let (mut records, mut runs) = (Records::default(), code.runs.iter().peekable());
    while let Some(first) = runs.next() {
        encoder.start_block();
        encoder.run(first);
        let (limit, mut end) = (encoder.block.len() + TARGET_SIZE, first.end);
        while let Some(run) = runs.next_if(|run| run.start == end && encoder.block.len() < limit) {
            encoder.run(run);
            end = run.end;
        }
        records.push(first.start, &encoder.block);
    }
    records
}

struct Encoder<'a> {
    code: &'a UnitCode,
    numbering: &'a Numbering,
    block: Vec<u8>,
    slots: Vec<EncodedSlot>,
    /// By the index of a scope; [`NOTHING`] if this block has not defined it.
    slot_of: Vec<usize>,
    current: usize,
    /// The scopes that the next run has to define, the innermost first.
    undefined: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct EncodedSlot {
    scope: Option<u32>,
    origin: Origin,
    last: Place,
}

impl Encoder<'_> {
    fn start_block(&mut self) {
        for scope in self.slots.drain(..).filter_map(|slot| slot.scope) {
            self.slot_of[scope as usize] = NOTHING;
        }
        self.slots.resize(OUTSIDE + 1, EncodedSlot::default());
        self.current = NOTHING;
        self.block.clear();
        self.block.put_optional(self.numbering.folder);
    }

    fn run(&mut self, run: &Run) {
        let flags_at = self.reserve_flags();
        let len = run.end - run.start;
        let mut flags = if len <= LOW_BITS.into() { len as u8 } else { 0 };
        if flags == 0 {
            self.block.put(len);
        }
        let slot = self.nearest_slot(run.within);
        if slot != self.current || !self.undefined.is_empty() {
            flags |= HAS_SCOPE;
            self.current = slot;
            self.block.put((slot as u64) << 1 | u64::from(!self.undefined.is_empty()));
            while let Some(scope) = self.undefined.pop() {
                self.define(scope, run.start);
            }
        }
        if self.current != NOTHING {
            flags |= self.place(run.position);
        }
        self.block[flags_at] = flags;
    }

    fn reserve_flags(&mut self) -> usize {
        self.block.push(0);
        self.block.len() - 1
    }

    /// Goes outwards to the first scope that has a slot, and notes those on the way.
    fn nearest_slot(&mut self, within: Within) -> usize {
        let mut next = match within {
            Within::Nothing => return NOTHING,
            Within::NoFunction => None,
            Within::Scope(scope) => Some(scope),
        };
        while let Some(scope) = next {
            if self.slot_of[scope as usize] != NOTHING {
                return self.slot_of[scope as usize];
            }
            self.undefined.push(scope);
            next = self.code.scopes[scope as usize].parent;
        }
        OUTSIDE
    }

    fn define(&mut self, index: u32, here: u64) {
        let scope = &self.code.scopes[index as usize];
        let (function, origin) = self.numbering.functions[scope.function as usize];
        let flags_at = self.reserve_flags();
        self.block.put(function);
        let mut flags = match scope.start {
            None => NO_START,
            Some(start) if start == here => STARTS_HERE,
            Some(start) => {
                self.block.put_signed(here.wrapping_sub(start).cast_signed());
                STARTS_ELSEWHERE
            }
        };
        if self.current != OUTSIDE {
            flags |= self.place(scope.call_site);
        }
        self.block[flags_at] = if self.undefined.is_empty() { flags } else { flags | HAS_SCOPE };
        self.current = self.slots.len();
        self.slot_of[index as usize] = self.current;
        self.slots.push(EncodedSlot { scope: Some(index), origin, last: Place::default() });
    }

    fn place(&mut self, Position { file, line, column, discriminator }: Position) -> u8 {
        let slot = &mut self.slots[self.current];
        let file = match self.numbering.paths[file as usize] {
            same if same == slot.origin.file => 0,
            other => other.map_or(1, |path| path + 2),
        };
        let new =
            Place { file, lines_down: line.wrapping_sub(slot.origin.line), column, discriminator };
        slot.last.change_to(new, &mut self.block)
    }
}

/// Reads blocks. It keeps its room from one to the next.
#[derive(Default)]
pub(super) struct Decoder {
    slots: Vec<DecodedSlot>,
}

#[derive(Clone, Copy, Default)]
struct DecodedSlot {
    parent: usize,
    function: Option<u32>,
    start: Option<u64>,
    call_site: Place,
    last: Place,
}

/// One frame, with numbers in place of its names.
pub(super) struct RawFrame {
    pub(super) function: Option<u32>,
    pub(super) start: Option<u64>,
    pub(super) place: Place,
}

/// What a block says about an address.
pub(super) struct Found<'d> {
    /// The number of a path.
    pub(super) folder: Option<u32>,
    slots: &'d [DecodedSlot],
    innermost: usize,
}

impl Decoder {
    /// `here` is the block's first address, which is not past `address`.
    pub(super) fn find(
        &mut self,
        mut block: Cursor,
        mut here: u64,
        address: u64,
    ) -> Result<Found<'_>> {
        self.slots.clear();
        self.slots.resize(OUTSIDE + 1, DecodedSlot::default());
        let folder = if block.is_empty() { None } else { block.optional()? };
        let mut current = NOTHING;
        while !block.is_empty() {
            let flags = block.byte()?;
            let len =
                if flags & LOW_BITS == 0 { block.number()? } else { (flags & LOW_BITS).into() };
            if flags & HAS_SCOPE != 0 {
                current = self.change_scope(&mut block, here)?;
            }
            if current != NOTHING {
                self.slots[current].last.read_change(flags, &mut block)?;
            }
            if address - here < len {
                return Ok(Found { folder, slots: &self.slots, innermost: current });
            }
            here += len;
        }
        Ok(Found { folder: None, slots: &[], innermost: NOTHING })
    }

    #[inline(always)]
    fn change_scope(&mut self, block: &mut Cursor, here: u64) -> Result<usize> {
        let number = block.number()?;
        let (mut current, mut has_definition) = ((number >> 1) as usize, number & 1 != 0);
        if current >= self.slots.len() {
            return Err(Unanswered);
        }
        while has_definition {
            let (flags, function) = (block.byte()?, Some(block.small()?));
            let start = match flags & LOW_BITS {
                NO_START => None,
                STARTS_HERE => Some(here),
                _ => Some(here.wrapping_sub(block.signed()?.cast_unsigned())),
            };
            let call_site = &mut self.slots[current].last;
            if current != OUTSIDE {
                call_site.read_change(flags, block)?;
            }
            let (call_site, last) = (*call_site, Place::default());
            self.slots.push(DecodedSlot { parent: current, function, start, call_site, last });
            (current, has_definition) = (self.slots.len() - 1, flags & HAS_SCOPE != 0);
        }
        Ok(current)
    }
}

impl Found<'_> {
    /// The innermost first.
    pub(super) fn frames(&self) -> impl Iterator<Item = RawFrame> + Clone {
        let innermost = self.slots.get(self.innermost).filter(|_| self.innermost != NOTHING);
        let first = innermost.map(|slot| (slot, slot.last));
        let outwards = std::iter::successors(first, |(inner, _)| {
            (inner.parent > OUTSIDE).then(|| (&self.slots[inner.parent], inner.call_site))
        });
        outwards.map(|(slot, place)| RawFrame { function: slot.function, start: slot.start, place })
    }
}
