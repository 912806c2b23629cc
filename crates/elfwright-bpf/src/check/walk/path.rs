//! Where one path has got to, and what it has learnt on the way.

use super::Mistake;
use super::held::{Free, Held, Identity, Memory, Pointer, Region, Spread, Typed, mask_of};
use crate::check::state::{FRAME_POINTER, REGISTER_NUMBERS};
use crate::object::Operand;

/// A function, and the index of an instruction in it.
pub(in crate::check) type Site = (usize, usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Path {
    /// The program's comes first. There is always one.
    pub(super) frames: Vec<Activation>,
    pub(super) learnt: Learnt,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Activation {
    pub(super) function: usize,
    /// The instruction that runs now, or that has made a call.
    pub(super) at: usize,
    pub(super) registers: [Held; REGISTER_NUMBERS],
    /// What has been put on the stack, oldest first.
    pub(super) cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub(super) offset: i64,
    pub(super) size: i64,
    /// Nothing if a helper has filled it.
    pub(super) value: Option<Held>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Learnt {
    last_identity: Identity,
    tested: Vec<(Identity, Tested)>,
    /// The numbers that a constant has been added to.
    pub(super) offset: Vec<Identity>,
    /// The sources of the settings that have been tested.
    pub(super) settings: Vec<u64>,
    /// How many branches it has taken that may be dead.
    pub(super) guards: u32,
    pub(super) last_fork: Option<Site>,
    pub(super) packet: PacketFacts,
    pub(super) records: Vec<Record>,
    /// How often it has passed each branch since one last brought a loop nearer to its end.
    pub(super) laps: Vec<(u64, u8)>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct PacketFacts {
    /// How many bytes are known to lie before the end, from each place.
    pub(super) lengths: Vec<(Identity, i64)>,
    /// Whether a test may have told the verifier more than that.
    pub(super) is_vague: bool,
    pub(super) has_passed_end: bool,
}

/// A ring buffer's record that has not been released.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Record {
    pub(super) identity: Identity,
    pub(super) reserved_at: Site,
    pub(super) guards_before: u32,
}

/// What the tests on a path have told the verifier of a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Tested {
    Never,
    /// That it is not some of the values up to this one.
    UpTo(u64),
    /// That it is at most some number, which leaves it free to be negative.
    SignedAtMost,
    /// The same, unsigned.
    AtMost,
    Bounded,
}

impl Activation {
    pub(super) fn new(function: usize, depth: usize, arguments: &[Held]) -> Self {
        let mut registers = [Held::Unknown; REGISTER_NUMBERS];
        registers[1..=arguments.len()].copy_from_slice(arguments);
        registers[FRAME_POINTER] = Held::start_of(Region::Stack(depth));
        Self { function, at: 0, registers, cells: Vec::new() }
    }

    pub(super) fn put(&mut self, cell: Cell) {
        let end = cell.offset.saturating_add(cell.size);
        self.cells.retain(|it| it.offset < cell.offset || it.offset.saturating_add(it.size) > end);
        self.cells.push(cell);
    }

    fn values(&mut self) -> impl Iterator<Item = &mut Held> {
        self.registers.iter_mut().chain(self.cells.iter_mut().filter_map(|it| it.value.as_mut()))
    }
}

impl Path {
    pub(super) fn top(&self) -> &Activation {
        self.frames.last().expect("a path has a frame")
    }

    pub(super) fn top_mut(&mut self) -> &mut Activation {
        self.frames.last_mut().expect("a path has a frame")
    }

    pub(super) fn site(&self) -> Site {
        (self.top().function, self.top().at)
    }

    pub(super) fn get(&self, operand: Operand) -> Held {
        match operand {
            Operand::Register(register) => self.top().registers[register],
            Operand::Constant(number) => Held::Constant(number),
        }
    }

    pub(super) fn set(&mut self, register: usize, value: Held) {
        self.top_mut().registers[register] = value;
    }

    /// Goes `distance` instructions past the next.
    pub(super) fn jump(&mut self, distance: i32) {
        let top = self.top_mut();
        top.at = top.at.wrapping_add_signed(distance as isize + 1);
    }

    pub(super) fn new_identity(&mut self) -> Identity {
        self.learnt.last_identity += 1;
        self.learnt.last_identity
    }

    pub(super) fn any_number(&mut self, size: i64) -> Free {
        Free {
            identity: self.new_identity(),
            mask: mask_of(size),
            spread: Spread::Even,
            typed: None,
        }
    }

    /// A value that is a number or a pointer, as the kernel's own types have it.
    pub(super) fn maybe_typed(&mut self, size: i64, typed: Typed) -> Held {
        Held::Free(Free { typed: Some(typed), ..self.any_number(size) })
    }

    pub(super) fn tested(&self, number: Free) -> Tested {
        let found = self.learnt.tested.iter().rfind(|(it, _)| *it == number.identity);
        found.map_or(Tested::Never, |&(_, tested)| tested)
    }

    pub(super) fn note_test(&mut self, number: Free, tested: Tested) {
        self.learnt.tested.retain(|(it, _)| *it != number.identity);
        self.learnt.tested.push((number.identity, tested));
    }

    /// Fails if `value` is a typed pointer that must be tested for null first, and has not been.
    pub(super) fn check_null_test(&self, value: Held) -> Result<(), Mistake> {
        let Held::Free(pointer) = value else { return Ok(()) };
        let mistake = match pointer.typed {
            Some(Typed::Iterated) => Mistake::PastTheLast,
            Some(Typed::Nullable(field)) => Mistake::UntestedField(field),
            _ => return Ok(()),
        };
        if self.tested(pointer) == Tested::Never { Err(mistake) } else { Ok(()) }
    }

    /// The most that the verifier thinks `value` can be, if no test has bounded it.
    pub(super) fn unbounded(&self, value: Held) -> Option<u64> {
        let Held::Free(number) = value else { return None };
        let is_open = match self.tested(number) {
            Tested::Never | Tested::UpTo(_) => true,
            Tested::SignedAtMost => number.mask >= mask_of(4),
            Tested::AtMost | Tested::Bounded => false,
        };
        (is_open && number.spread != Spread::Status).then_some(number.mask)
    }

    /// Applies the outcome of a null test to every copy of the pointer.
    pub(super) fn settle(&mut self, identity: Identity, is_null: bool) {
        for value in self.frames.iter_mut().flat_map(Activation::values) {
            if let Held::Pointer(Pointer { region: Region::Memory(memory), .. }) = value
                && memory.identity == identity
            {
                *memory = Memory { may_be_null: false, ..*memory };
                if is_null {
                    *value = Held::Constant(0);
                }
            }
        }
        self.learnt.records.retain(|record| !is_null || record.identity != identity);
    }

    /// Makes each pointer into a region that `is_lost` picks lead to `instead`.
    pub(super) fn revoke(&mut self, is_lost: impl Fn(Region) -> bool, instead: Region) {
        for value in self.frames.iter_mut().flat_map(Activation::values) {
            if let Held::Pointer(pointer) = value
                && is_lost(pointer.region)
            {
                pointer.region = instead;
            }
        }
    }

    /// Whether the verifier is sure to think that `value` can be zero.
    pub(super) fn may_be_zero(&self, value: Held) -> bool {
        let Held::Free(number @ Free { spread: Spread::Even, .. }) = value else { return false };
        matches!(self.tested(number), Tested::Never | Tested::AtMost)
            && !self.learnt.offset.contains(&number.identity)
    }

    /// Goes past a clamp of a number that may have a bound already. Which way the verifier takes is
    /// then not known, but the two meet at once. Returns false for any other value.
    pub(super) fn pass_clamp(&mut self, register: usize, most: i64) -> bool {
        match self.get(Operand::Register(register)) {
            Held::Free(number) if number.spread == Spread::Even && number.mask <= most as u64 => {}
            Held::Vague => {}
            Held::Free(number)
                if self.tested(number) == Tested::AtMost
                    && self.may_be_zero(Held::Free(number)) => {}
            Held::Free(number) if self.tested(number) != Tested::Never => {
                self.note_test(number, Tested::Bounded);
                self.set(register, Held::Vague);
            }
            _ => return false,
        }
        true
    }

    /// Keeps only the kinds of what it holds.
    pub(super) fn blur(&mut self, keeps_constants: bool) {
        self.learnt = Learnt::default();
        for frame in &mut self.frames {
            frame.values().for_each(|value| *value = value.blurred(keeps_constants));
            // A number that was stored later still hides the pointer under it.
            let cells = std::mem::take(&mut frame.cells);
            for cell in cells {
                let end = cell.offset.saturating_add(cell.size);
                frame.cells.retain(|it| {
                    it.offset >= end || it.offset.saturating_add(it.size) <= cell.offset
                });
                frame.cells.extend(cell.value.filter(|it| !it.is_number()).map(|_| cell));
            }
            frame.cells.sort_unstable_by_key(|cell| cell.offset);
        }
    }
}
