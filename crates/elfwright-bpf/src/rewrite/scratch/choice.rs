//! Picks what to change so that a frame or a chain fits.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::hazards::Hazards;
use super::layout::{HEADER, MAX_ENTRY};
use crate::ir::Function;
use crate::rewrite::memory_calls::spills_when_inlined;
use crate::rewrite::{Local, Plan, Rewriter};
use crate::{Code, Diagnostic, STACK_LIMIT, Thousands};

/// A move takes a key and a spilled pointer, so a smaller local saves nothing.
const COST_OF_MOVING: u64 = 16;

/// Frames that must together lose some bytes.
pub(crate) struct Shortfall<'a> {
    pub(crate) functions: Vec<&'a str>,
    /// Those among them that spill many registers.
    pub(crate) spilling: Vec<&'a str>,
    pub(crate) bytes: u64,
}

impl Rewriter<'_> {
    /// Moves each local that fills the stack by itself. Returns why any of them cannot be moved.
    pub(crate) fn move_oversized(&self, moved: &mut BTreeSet<Local>) -> Vec<Diagnostic> {
        let oversized: Vec<_> =
            self.locals.all.iter().filter(|(_, it)| it.size >= STACK_LIMIT).collect();
        if oversized.is_empty() {
            return Vec::new();
        }
        let hazards = Hazards::find(self);
        oversized
            .into_iter()
            .filter_map(|(&local, _)| self.try_to_move(local, &hazards, moved).err())
            .map(|why| *why)
            .collect()
    }

    /// Makes up each shortfall that was left by the plan `measured`: by loops in the place of copies
    /// that spill, or else by moving locals, largest first.
    /// Returns why the largest that had to stay cannot be moved, for each that is left.
    pub(crate) fn relieve(
        &self,
        shortfalls: &[Shortfall],
        measured: &Plan,
        plan: &mut Plan,
    ) -> Vec<Diagnostic> {
        if shortfalls.is_empty() {
            return Vec::new();
        }
        let hazards = Hazards::find(self);
        let mut refusals = Vec::new();
        let Plan { looped, moved, .. } = plan;
        let functions = || self.module.functions.iter().enumerate();
        let ids: HashMap<_, _> = functions().map(|(id, it)| (&*it.name, id)).collect();
        let id_of = |name: &&str| ids.get(name).copied();
        let has_copy = |it: &Function| it.calls().any(|(_, call)| spills_when_inlined(call));
        let copies: BTreeSet<_> = functions().filter(|it| has_copy(it.1)).map(|it| it.0).collect();
        for shortfall in shortfalls {
            let copying: Vec<_> = (shortfall.spilling.iter().filter_map(id_of))
                .filter(|id| copies.contains(id) && !measured.looped.contains(id))
                .collect();
            if !copying.is_empty() {
                looped.extend(copying);
                continue;
            }
            let mut candidates: Vec<_> = (shortfall.functions.iter().filter_map(id_of))
                .flat_map(|id| self.locals.all.range(Local::all_in(id)))
                .filter(|(local, it)| it.size > COST_OF_MOVING && !measured.moved.contains(local))
                .collect();
            candidates
                .sort_by_key(|&(local, it)| (!moved.contains(local), Reverse(it.size), local));
            let (mut saved, mut refusal) = (0, None);
            for (&local, description) in candidates {
                if saved < shortfall.bytes {
                    match self.try_to_move(local, &hazards, moved) {
                        Ok(()) => saved += description.size,
                        Err(why) => _ = refusal.get_or_insert(*why),
                    }
                }
            }
            refusals.extend(refusal.filter(|_| saved < shortfall.bytes));
        }
        refusals
    }

    fn try_to_move(
        &self,
        local: Local,
        hazards: &Hazards,
        moved: &mut BTreeSet<Local>,
    ) -> Result<(), Box<Diagnostic>> {
        let neighbours = moved.range(Local::all_in(local.function)).filter(|&&it| it != local);
        let entry = HEADER + neighbours.chain([&local]).map(|&it| self.room(it)).sum::<u64>();
        let too_large = || {
            let why = format!(
                "a per-CPU value holds at most {} bytes, and its function would need {}",
                Thousands(MAX_ENTRY),
                Thousands(entry)
            );
            (entry > MAX_ENTRY)
                .then_some((why, "keep it in a ring buffer's record or an ordinary array map"))
        };
        let Some((why, help)) = hazards.against(self, local).or_else(too_large) else {
            moved.insert(local);
            return Ok(());
        };
        let description = &self.locals.all[&local];
        let message = format!("{}, and cannot be moved off the stack", description.takes());
        Err(Diagnostic::error(Code::PerCpu, message)
            .at(description.location.clone())
            .note(why)
            .help(help)
            .into())
    }
}
