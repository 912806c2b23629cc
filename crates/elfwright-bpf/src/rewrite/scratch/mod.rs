//! Moves locals to per-CPU storage.
//!
//! A run stays on its CPU, but may be preempted, interrupted or put to sleep while another starts
//! there. So each CPU has a pool of slots. A function that has moved locals takes the first free slot
//! on entry, and gives it back when it returns.
//!
//! A subprogram has no way to end its run, so it must always find a slot. For that, a program first
//! reserves as many as its deepest chain of calls holds, by adding to a count. If the count is then
//! too high, a program that needs a slot only for itself allocates one in a hash map. If that fails
//! too, the run is counted, and ends with the result that [`WithoutStorage`] gives.

mod buffers;
mod choice;
mod hazards;
mod layout;
mod maps;

pub(crate) use choice::Shortfall;
pub(super) use hazards::must_be_bounded;
use layout::Claim;
pub(super) use layout::ScratchLayout;
use maps::{BUSY, SLOTS, SPARE};

use super::origin::Local;
use super::{Change, Pass};
use crate::helpers::Helper;
use crate::ir::{Op, Snippet};
use crate::program_type::WithoutStorage;
use crate::{Code, STACK_LIMIT};

/// The header of a slot of the pool while it is in use. An allocated one has its key there.
const TAKEN: i64 = 1;

/// The slots that a run has reserved.
struct Reservation {
    /// The address of the CPU's count.
    count: String,
    slots: i64,
}

impl Reservation {
    fn cancel(&self, code: &mut Snippet) {
        code.add_atomically(&self.count, -self.slots);
    }
}

impl Pass<'_> {
    pub(super) fn use_scratch(&mut self, layout: &ScratchLayout) {
        let (claim, frame) = (layout.claims.get(&self.id), layout.frames.get(&self.id));
        if claim.is_none() && frame.is_none() {
            return;
        }
        let mut code = Snippet::prologue(&self.rewriter.module, "scratch");
        let [over_the_limit, none_free, give_up, go_on] = [(); 4].map(|()| code.fresh());
        let reservation = claim.filter(|claim| claim.reserves()).map(|claim| {
            let (count, slots) = (SLOTS.look_up(&mut code, "0", &give_up), claim.slots as i64);
            code.add_atomically(&count, slots);
            let total = code.load("i64", &count, 8);
            code.jump_if(format_args!("ugt i64 {total}, {}", layout.reservable), &over_the_limit);
            Reservation { count, slots }
        });
        let mut ways = Vec::new();
        if frame.is_some() {
            let slot = self.take_slot(&mut code, layout, &none_free);
            ways.push(code.leave_with(&slot, &go_on));
            code.label(&none_free);
            reservation.iter().for_each(|it| it.cancel(&mut code));
            code.jump(&give_up);
        } else {
            code.jump(&go_on);
        }
        let may_allocate = claim.is_some_and(|claim| claim.may_allocate);
        if let Some(reservation) = &reservation {
            code.label(&over_the_limit);
            reservation.cancel(&mut code);
            if may_allocate {
                let slot = allocate(&mut code, &reservation.count, &give_up);
                ways.push(code.leave_with(&slot, &go_on));
            } else {
                code.jump(&give_up);
            }
        }
        code.label(&give_up);
        self.give_up(&mut code, claim);

        let slot = match frame {
            Some(_) => Some(code.join(&go_on, &code.address_type(), &ways)),
            None => {
                code.label(&go_on);
                None
            }
        };
        if let Some((frame, slot)) = frame.zip(slot.as_ref()) {
            for &(local, offset) in &frame.offsets {
                let address = code.offset(slot, offset);
                self.displace(&mut code, local, &address);
                self.edits.replacements.insert(local.index, Vec::new());
                self.record_move(local, layout);
            }
        }
        code.into_prologue(&mut self.edits);
        self.release_on_return(slot.as_deref(), reservation.as_ref(), may_allocate);
    }

    /// Returns the address of the first slot that was free.
    fn take_slot(&self, code: &mut Snippet, layout: &ScratchLayout, none_free: &str) -> String {
        let (found, mut slot) = (code.fresh(), String::new());
        code.count("1", 1, ("ugt", &layout.slots.to_string()), |code, key| {
            slot = SLOTS.look_up(code, key, none_free);
            if self.rewriter.kernel.can_allocate() {
                let header = code.exchange(&slot, TAKEN);
                code.jump_if(format_args!("eq i64 {header}, 0"), &found);
            } else {
                // Without an exchange, two runs may both pass a slot by, but cannot both take it.
                code.add_atomically(&slot, TAKEN);
                let header = code.load("i64", &slot, 8);
                code.jump_if(format_args!("eq i64 {header}, {TAKEN}"), &found);
                code.add_atomically(&slot, -TAKEN);
            }
        });
        code.jump(none_free);
        code.label(&found);
        slot
    }

    fn give_up(&self, code: &mut Snippet, claim: Option<&Claim>) {
        if let Some(claim) = claim {
            let counted = code.fresh();
            let count = BUSY.look_up(code, &claim.key.to_string(), &counted);
            code.add_atomically(&count, 1);
            code.jump(&counted);
            code.label(&counted);
        }
        match (&*self.function.return_type, claim.map_or(0, |it| it.without_storage.result())) {
            ("void", _) => code.emit("ret void"),
            (ty, 0) => code.emit(format_args!("ret {ty} zeroinitializer")),
            (ty, result) => code.emit(format_args!("ret {ty} {result}")),
        }
    }

    fn release_on_return(
        &mut self,
        slot: Option<&str>,
        reservation: Option<&Reservation>,
        may_be_allocated: bool,
    ) {
        let to_pool = |code: &mut Snippet| {
            slot.iter().for_each(|slot| code.add_atomically(slot, -TAKEN));
            reservation.iter().for_each(|it| it.cancel(code));
        };
        for (index, instruction) in self.function.instructions.iter().enumerate() {
            if !matches!(instruction.op, Op::Return(_)) {
                continue;
            }
            let mut code = self.code(index);
            match slot.filter(|_| may_be_allocated) {
                None => to_pool(&mut code),
                Some(slot) => {
                    let (header, pointer) = (code.load("i64", slot, 8), code.address_type());
                    code.either(format_args!("eq i64 {header}, {TAKEN}"), |code, is_pooled| {
                        match is_pooled {
                            true => to_pool(code),
                            false => {
                                _ = SPARE.call(
                                    code,
                                    Helper::MAP_DELETE_ELEM,
                                    "i64",
                                    &[(&pointer, slot)],
                                )
                            }
                        }
                    });
                }
            }
            code.keep(instruction);
            code.into_replacement(index, &mut self.edits);
        }
    }

    fn record_move(&mut self, local: Local, layout: &ScratchLayout) {
        let description = &self.rewriter.locals.all[&local];
        let programs = layout.frames[&self.id].programs.iter();
        let counts = programs.filter_map(|program| {
            let (name, claim) =
                (&self.rewriter.module.functions[*program].name, &layout.claims[program]);
            let fate = match claim.without_storage {
                WithoutStorage::CannotHappen => return None,
                WithoutStorage::Skip => "is skipped",
                WithoutStorage::Retry => "asks to be repeated",
                WithoutStorage::Fail => "returns -ENOMEM",
            };
            Some(format!("{fate} and is counted in {}[{}] for `{name}`", BUSY.name, claim.key))
        });
        let mut remedy = String::from("it is moved to per-CPU storage");
        let counts: Vec<_> = counts.collect();
        if !counts.is_empty() {
            remedy += &format!(", and if that runs out, a run {}", counts.join(", or "));
        }
        let limit = match description.size > STACK_LIMIT {
            true => format!("the stack holds {STACK_LIMIT}"),
            false => "its call chain does not fit the stack".into(),
        };
        self.output.changes.push(Change {
            code: Code::PerCpu,
            location: description.location.clone(),
            problem: format!("{} and {limit}", description.takes()),
            remedy,
            by_hand: "shrink it".into(),
        });
    }
}

/// Adds an entry to the hash map under a random key, and returns its address. It starts as a copy of
/// `any_slot`, since the helper wants a value of the right size.
fn allocate(code: &mut Snippet, any_slot: &str, if_failed: &str) -> String {
    const BPF_NOEXIST: &str = "1";
    let [high, low] = [(); 2].map(|()| code.call(Helper::GET_PRANDOM_U32, "i64", &[]));
    let high = code.value(format_args!("shl i64 {high}, 32"));
    let random = code.value(format_args!("xor i64 {high}, {low}"));
    let key = code.value(format_args!("or i64 {random}, {}", TAKEN + 1));
    let (pointer, address) = (code.address_type(), SPARE.key(code, &key));
    let arguments = [(&*pointer, &*address), (&pointer, any_slot), ("i64", BPF_NOEXIST)];
    // Older kernels do not extend the sign of this result.
    let failure = SPARE.call(code, Helper::MAP_UPDATE_ELEM, "i32", &arguments);
    code.jump_if(format_args!("ne i32 {failure}, 0"), if_failed);
    let slot = SPARE.look_up(code, &key, if_failed);
    code.store("i64", key, &slot, 8);
    slot
}
