//! Follows a program path by path, as the verifier does, to find what it is sure to reject.
//!
//! The verifier leaves out a way that it can prove impossible, and it proves more with each version.
//! So this goes only where it must go too: through branches on constants, and on values that it
//! knows nothing about, such as a fresh load from a map. At any other branch the path is given up.
//! A mistake on a path that is left is therefore real, but a program with none may still be rejected.
//! Each branch is taken both ways only a few times, which keeps the time linear.
//!
//! The same steps also tell whether an object makes any access that a rewrite might change. For that
//! every way is followed and all numbers are forgotten, so that paths soon repeat each other. If
//! that leaves an index into a kernel struct's array in doubt, the walk is made again with constants kept.

mod arithmetic;
mod branches;
mod calls;
mod held;
mod memory;
mod path;
mod typed;

use std::hash::{BuildHasher, Hash};

use branches::{Test, Way};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use held::{Held, Memory, Pointer, Region};
pub(super) use path::Site;
use path::{Activation, Learnt, Path};

use crate::helpers::Helper;
use crate::kernel::Rules;
use crate::kernel_structs::NullableField;
use crate::object::{
    Alu, Condition, DataSection, Field, FrameInfo, Function, Object, Operand, Operation, Reference,
    Width,
};
use crate::program_type::ProgramType;

/// How often one branch is taken both ways.
const MAX_FORKS: u32 = 12;
/// A loop that has gone round this often with nothing to end it has no bound.
const MAX_LAPS: u8 = 3;
/// The steps that an object gets, and those that it gets for each of its instructions.
const STEPS: usize = 100_000;
const STEPS_PER_INSTRUCTION: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mistake {
    /// A pointer that may be null is used before it is tested.
    Untested,
    Null,
    /// The same for an iterator's object.
    PastTheLast,
    UntestedField(&'static NullableField),
    ThroughNumber,
    /// In bytes from the last place in the packet that an index led to.
    PastPacket {
        needed: i64,
        tested: i64,
    },
    Unreleased {
        reserved_at: Site,
        is_guarded: bool,
    },
    StalePacket,
    /// A socket filter asks its context for the packet's bounds.
    NoPacket,
    Released,
    Index,
    Size(Helper),
    ZeroSize(Helper),
    RecordSize,
    Loop,
}

/// A mistake, and the path that led to it.
pub(super) struct Sighting {
    pub(super) mistake: Mistake,
    pub(super) site: Site,
    /// The last branch before it that could have gone either way.
    pub(super) last_fork: Option<Site>,
    /// Whether the path took a branch that may be dead.
    pub(super) is_guarded: bool,
}

/// What the walk from one function has found.
pub(super) struct Outcome {
    pub(super) sightings: Vec<Sighting>,
    /// Whether every path was followed, and every access on it was held to its bounds.
    pub(super) is_judged: bool,
    has_only_plain_accesses: bool,
}

impl Outcome {
    fn new() -> Self {
        Self { sightings: Vec::new(), is_judged: true, has_only_plain_accesses: true }
    }

    fn meet_strange_pointer(&mut self) {
        (self.is_judged, self.has_only_plain_accesses) = (false, false);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Mistakes,
    Accesses,
}

/// Why a path goes no further.
enum Stop {
    Ended,
    /// It cannot be followed.
    Lost,
    Wrong(Mistake),
}

impl From<Mistake> for Stop {
    fn from(mistake: Mistake) -> Self {
        Self::Wrong(mistake)
    }
}

type Step<T = ()> = Result<T, Stop>;

pub(super) struct Walker<'a, 'dwarf> {
    object: &'a Object,
    dwarf: Option<&'a FrameInfo<'dwarf>>,
    rules: Rules,
    has_kptrs: bool,
    steps_left: usize,
    is_entered: Vec<bool>,
    /// The arrays whose relocated offsets have been met, by the sources of those settings.
    array_offsets: HashMap<u64, Field>,
    keeps_constants: bool,
    // The rest is for the walk that is under way.
    purpose: Purpose,
    root: usize,
    pending: Vec<Path>,
    forks: HashMap<Site, u32>,
    seen: HashSet<Path>,
    outcome: Outcome,
}

impl<'a, 'dwarf> Walker<'a, 'dwarf> {
    pub(super) fn new(
        object: &'a Object,
        dwarf: Option<&'a FrameInfo<'dwarf>>,
        rules: Rules,
    ) -> Self {
        let instructions: usize = object.functions.iter().map(|it| it.code.len()).sum();
        Self {
            object,
            dwarf,
            rules,
            has_kptrs: object.btf.as_ref().is_some_and(|btf| btf.has_type_tags()),
            steps_left: STEPS + STEPS_PER_INSTRUCTION * instructions,
            is_entered: vec![false; object.functions.len()],
            array_offsets: HashMap::default(),
            keeps_constants: false,
            purpose: Purpose::Mistakes,
            root: 0,
            pending: Vec::new(),
            forks: HashMap::default(),
            seen: HashSet::default(),
            outcome: Outcome::new(),
        }
    }

    /// Walks a program, a callback or a global function.
    pub(super) fn find_mistakes(&mut self, root: usize) -> Outcome {
        self.walk(root, Purpose::Mistakes)
    }

    /// Whether the verifier is sure to follow every pointer that the object uses.
    pub(super) fn has_only_plain_accesses(mut self) -> bool {
        let (functions, btf) = (&self.object.functions, self.object.btf.as_ref());
        let mut programs = (0..functions.len()).filter(|&id| functions[id].is_program());
        let are_plain = programs.all(|id| {
            let parameters = btf.and_then(|btf| btf.pointer_parameters(&functions[id].name));
            parameters.is_some_and(|it| it.len() <= 1) && self.is_plain(id)
        });
        are_plain && (0..functions.len()).all(|id| self.is_entered[id] || self.is_plain(id))
    }

    fn is_plain(&mut self, root: usize) -> bool {
        self.array_offsets.clear();
        [false, true].into_iter().any(|keeps_constants| {
            self.keeps_constants = keeps_constants;
            let may_help = !keeps_constants || !self.array_offsets.is_empty();
            may_help && self.walk(root, Purpose::Accesses).has_only_plain_accesses
        })
    }

    fn walk(&mut self, root: usize, purpose: Purpose) -> Outcome {
        let function = &self.object.functions[root];
        let has_context = function.is_program()
            && ProgramType::of(&function.section_name) != ProgramType::Extension;
        let arguments = match (has_context, purpose) {
            (true, _) => vec![Held::start_of(Region::Context)],
            // No rewrite touches what an unknown caller passes.
            (false, Purpose::Accesses) => {
                vec![Held::Pointer(Pointer::within(Region::Memory(Memory::default()))); 5]
            }
            (false, Purpose::Mistakes) => Vec::new(),
        };
        let start =
            Path { frames: vec![Activation::new(root, 0, &arguments)], learnt: Learnt::default() };
        (self.root, self.purpose, self.pending) = (root, purpose, vec![start]);
        self.forks.clear();
        self.seen.clear();

        // One long loop must leave steps for the other programs.
        let reserve = self.steps_left / 2;
        while let Some(mut path) = self.pending.pop() {
            if purpose == Purpose::Accesses && !self.outcome.has_only_plain_accesses {
                break;
            }
            let stop = loop {
                if self.steps_left <= reserve {
                    break Stop::Lost;
                }
                self.steps_left -= 1;
                if let Err(stop) = self.step(&mut path) {
                    break stop;
                }
            };
            match stop {
                Stop::Ended => {}
                Stop::Lost => self.outcome.meet_strange_pointer(),
                Stop::Wrong(mistake) => {
                    self.outcome.meet_strange_pointer();
                    let Learnt { last_fork, guards, .. } = path.learnt;
                    let sighting =
                        Sighting { mistake, site: path.site(), last_fork, is_guarded: guards > 0 };
                    self.outcome.sightings.push(sighting);
                }
            }
        }
        std::mem::replace(&mut self.outcome, Outcome::new())
    }

    fn step(&mut self, path: &mut Path) -> Step {
        let (id, at) = path.site();
        self.is_entered[id] = true;
        let function = &self.object.functions[id];
        let operation = function.code.get(at).ok_or(Stop::Lost)?.operation();
        let register = |path: &Path, number| path.get(Operand::Register(number));
        match operation {
            Operation::Alu { alu, width, dst, src } => {
                let operand = match src {
                    Operand::Constant(number)
                        if let Some(reference) = function.references.get(&at) =>
                    {
                        match reference {
                            Reference::CoRe(relocation) => relocated(relocation, number),
                            _ => relocated((id, at), number),
                        }
                    }
                    _ => path.get(src),
                };
                self.note_array_offset(path, operand);
                let operands = [register(path, dst), operand];
                let result = arithmetic::apply(path, alu, width, operands[0], operands[1])?;
                if matches!(result, Held::Pointer(_))
                    && alu == Alu::Add
                    && operands.contains(&Held::Quotient)
                {
                    self.outcome.meet_strange_pointer();
                }
                let is_sum = (alu, width) == (Alu::Add, Width::Bits64);
                path.set(dst, self.place_in_array(operands).filter(|_| is_sum).unwrap_or(result));
            }
            Operation::LoadConstant { dst } => {
                path.set(dst, self.constant((id, at)));
                path.jump(0);
            }
            Operation::Load { dst, base, offset, size, signed } => {
                let loaded = self.load(path, register(path, base), offset, size)?;
                path.set(dst, if signed { Held::Vague } else { loaded });
            }
            Operation::Store { base, offset, size, src } => {
                self.store(path, register(path, base), offset, size, path.get(src))?
            }
            Operation::Atomic { base, offset, size, result } => {
                let address = register(path, base);
                self.store(path, address, offset, size, Held::Vague)?;
                let is_shared =
                    matches!(address, Held::Pointer(Pointer { region: Region::Memory(_), .. }));
                let old = if is_shared { Held::Free(path.any_number(size)) } else { Held::Vague };
                result.into_iter().for_each(|register| path.set(register, old));
            }
            Operation::LoadPacket => path.top_mut().registers[..=5].fill(Held::Vague),
            Operation::Jump(distance) => {
                if distance < 0 {
                    self.pass_in_loop(path)?;
                }
                path.jump(distance);
                return Ok(());
            }
            Operation::Branch { left, right: Operand::Constant(most), .. }
                if is_clamp(function, at) && path.pass_clamp(left, most) =>
            {
                self.outcome.is_judged = false;
                path.jump(0);
            }
            Operation::Branch { condition, width, left, right, distance } => {
                let test = Test::new(condition, width, register(path, left), path.get(right));
                if register(path, left) == Held::Quotient {
                    path.set(left, Held::Vague);
                }
                return self.branch(path, test, distance);
            }
            Operation::MayGoto(distance) => {
                // It is a test of a hidden counter, which the verifier knows will run out.
                let counter = Held::Free(path.any_number(8));
                path.learnt.laps.clear();
                let test = Test::new(Condition::Equal, Width::Bits64, counter, Held::Constant(0));
                return self.branch(path, test, distance);
            }
            Operation::CallHelper(helper) => return self.call_helper(path, helper),
            Operation::Call(_) | Operation::CallKernel => {
                return self.call(path, function.references.get(&at));
            }
            Operation::Exit => return self.exit(path),
            Operation::IndirectJump | Operation::Nothing => return Err(Stop::Lost),
        }
        path.jump(0);
        Ok(())
    }

    /// The 64-bit constant or the address that an instruction loads.
    fn constant(&self, (id, at): Site) -> Held {
        let function = &self.object.functions[id];
        let number = function.constant_at(at);
        let settings = |source| Region::Settings(FixedState::default().hash_one(source));
        let (region, offset) = match function.references.get(&at) {
            None => return Held::Constant(number),
            Some(Reference::CoRe(relocation)) => return relocated(relocation, number),
            Some(&Reference::Function(id)) => return Held::Function(id),
            Some(Reference::Extern(name))
                if name.starts_with("CONFIG_") || name.starts_with("LINUX_") =>
            {
                (settings(Err(name)), 0)
            }
            Some(Reference::Extern(_)) => return Held::Unknown,
            Some(Reference::ReadOnly(address)) => (settings(Ok(address.section)), address.offset),
            Some(&Reference::Data(address)) => {
                match self.object.data_sections.get(&address.section) {
                    Some(DataSection::Maps) => (Region::Map(address), 0),
                    Some(&DataSection::Variables { size }) => (
                        Region::Memory(Memory { size: Some(size), ..Memory::default() }),
                        address.offset,
                    ),
                    None => return Held::Unknown,
                }
            }
        };
        Held::Pointer(Pointer { region, offset: Some(offset as i64), reach: 0 })
    }

    /// Goes on along one way, and leaves the other for later.
    fn branch(&mut self, path: &mut Path, test: Test, distance: i32) -> Step {
        if let Some(is_taken) = test.outcome() {
            path.learnt.laps.clear();
            path.jump(if is_taken { distance } else { 0 });
            return Ok(());
        }
        if test.may_end_a_loop(path) {
            path.learnt.laps.clear();
        }
        self.pass_in_loop(path)?;
        let (site, waiting) = (path.site(), self.pending.len());
        for is_taken in [true, false] {
            let mut next = path.clone();
            let way = match self.purpose {
                Purpose::Mistakes => test.follow(&mut next, is_taken),
                Purpose::Accesses => Way::Surely,
            };
            self.outcome.is_judged &= way != Way::Perhaps;
            if matches!(way, Way::Surely | Way::Guarded) {
                next.learnt.guards += u32::from(way == Way::Guarded);
                next.jump(if is_taken { distance } else { 0 });
                self.pending.push(next);
            }
        }
        if self.purpose == Purpose::Mistakes && self.pending.len() == waiting + 2 {
            self.pending[waiting..].iter_mut().for_each(|it| it.learnt.last_fork = Some(site));
            let forks = self.forks.entry(site).or_default();
            *forks += 1;
            if *forks > MAX_FORKS {
                self.pending.truncate(waiting);
                return Err(Stop::Lost);
            }
        }
        Err(Stop::Ended)
    }

    /// Stops a path that is going round in circles.
    fn pass_in_loop(&mut self, path: &mut Path) -> Step {
        if self.purpose == Purpose::Accesses {
            path.blur(self.keeps_constants);
            return if self.seen.insert(path.clone()) { Ok(()) } else { Err(Stop::Ended) };
        }
        let sites: Vec<_> = path.frames.iter().map(|frame| (frame.function, frame.at)).collect();
        let (place, laps) = (FixedState::default().hash_one(sites), &mut path.learnt.laps);
        match laps.iter_mut().find(|(it, _)| *it == place) {
            Some((_, MAX_LAPS)) => return Err(Mistake::Loop.into()),
            Some((_, count)) => *count += 1,
            None => laps.push((place, 1)),
        }
        Ok(())
    }
}

/// Whether the instructions from `at` are `if r <= N goto +1; r = N`, as a rewrite adds them.
fn is_clamp(function: &Function, at: usize) -> bool {
    let operation = |at: usize| function.code.get(at).map(|it| it.operation());
    matches!(
        (operation(at), operation(at + 1)),
        (
            Some(Operation::Branch {
                condition: Condition::AtMost { signed: false },
                left,
                right: Operand::Constant(most),
                distance: 1,
                ..
            }),
            Some(Operation::Alu { alu: Alu::Move, dst, src: Operand::Constant(set), .. }),
        ) if (dst, set) == (left, most)
    )
}

/// Two relocations that ask the same question get the same answer.
fn relocated(question: impl Hash, compiled: i64) -> Held {
    Held::Setting { source: FixedState::default().hash_one(question), compiled: Some(compiled) }
}
