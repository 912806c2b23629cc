//! Moves locals to per-CPU storage.
//!
//! Each function that has moved locals owns one entry of a per-CPU array: a count of claims, then
//! its locals. BPF has no recursion, so one run uses an entry once; but a run can be preempted or
//! interrupted by another on the same CPU. So a program first adds one to the count of each entry
//! that it may reach. If they all then read one, it has them to itself until it takes its claims
//! back. If not, it takes them back at once, counts the run as lost and returns. Two runs may both
//! give up, but cannot both go on.

mod buffers;
mod choice;
mod hazards;
mod maps;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use choice::Shortfall;
use maps::{BUSY, SLOTS};

use super::origin::Local;
use super::{Change, Pass, Rewriter};
use crate::ir::{Op, Snippet};
use crate::{Code, STACK_LIMIT, graph};

/// The kernel's limit on a per-CPU value.
const MAX_ENTRY: u64 = 32 << 10;
/// The count of claims.
const HEADER: u64 = 8;

pub(super) struct ScratchLayout {
    /// By function.
    entries: BTreeMap<usize, MapEntry>,
    /// By the function of a program.
    claims: BTreeMap<usize, Claim>,
}

/// The entry of the per-CPU array that one function owns.
struct MapEntry {
    key: usize,
    size: u64,
    offsets: Vec<(Local, u64)>,
    /// The programs that claim it.
    claimants: Vec<usize>,
}

/// The entries that one program takes for a run.
struct Claim {
    /// In the busy map.
    key: usize,
    /// The functions whose entries it takes.
    owners: Vec<usize>,
}

impl ScratchLayout {
    pub(super) fn new(rewriter: &Rewriter, moved: &BTreeSet<Local>) -> Self {
        let mut entries = BTreeMap::new();
        for &local in moved {
            let key = entries.len();
            let entry = entries.entry(local.function).or_insert(MapEntry {
                key,
                size: HEADER,
                offsets: Vec::new(),
                claimants: Vec::new(),
            });
            entry.offsets.push((local, entry.size));
            entry.size += rewriter.room(local);
        }
        let calls = &rewriter.calls;
        let leads_there = calls.leads_to(entries.keys().copied());
        let callees = |id: usize| calls.callees[id].iter().copied().filter(|&it| leads_there[it]);
        let mut claims = BTreeMap::new();
        for &(program, _) in calls.programs.iter().filter(|&&(id, _)| leads_there[id]) {
            let mut owners = graph::postorder([program], callees);
            owners.retain(|id| entries.contains_key(id));
            for owner in &owners {
                entries.get_mut(owner).expect("it was kept for that").claimants.push(program);
            }
            claims.insert(program, Claim { key: claims.len(), owners });
        }
        Self { entries, claims }
    }
}

impl Rewriter<'_> {
    /// The bytes that a moved local gets. A kernel struct has room to grow to twice its size.
    pub(super) fn room(&self, local: Local) -> u64 {
        let description = &self.locals.0[&local];
        let size = description.size.next_multiple_of(8);
        if description.relocated_at.is_some() {
            (2 * size).min(MAX_ENTRY - HEADER).max(size)
        } else {
            size
        }
    }
}

impl Pass<'_> {
    pub(super) fn use_scratch(&mut self, layout: &ScratchLayout) {
        let (claimed, own) = (layout.claims.get(&self.id), [self.id]);
        let owners = match claimed {
            Some(claim) => &claim.owners[..],
            None if layout.entries.contains_key(&self.id) => &own,
            None => return,
        };
        let mut code = Snippet::prologue(&self.rewriter.module, "scratch");
        let (give_up, go_on) = (code.fresh(), code.fresh());
        let entries: Vec<_> = owners
            .iter()
            .map(|id| SLOTS.look_up(&mut code, layout.entries[id].key, &give_up))
            .collect();
        match claimed {
            Some(&Claim { key, .. }) => {
                claim(&mut code, &entries, &go_on);
                let count = BUSY.look_up(&mut code, key, &give_up);
                code.add_atomically(&count, 1);
                code.jump(&give_up);
                self.release_on_return(&entries);
            }
            None => code.jump(&go_on),
        }
        code.label(&give_up);
        match &*self.function.return_type {
            "void" => code.emit("ret void"),
            ty => code.emit(format_args!("ret {ty} zeroinitializer")),
        }
        code.label(&go_on);

        if let Some((_, entry)) = owners.iter().zip(&entries).find(|(id, _)| **id == self.id) {
            for &(local, offset) in &layout.entries[&self.id].offsets {
                let address = code.offset(entry, offset);
                self.displace(&mut code, local, &address);
                self.edits.replacements.insert(local.index, Vec::new());
                self.record_move(local, layout);
            }
        }
        code.into_prologue(&mut self.edits);
    }

    fn release_on_return(&mut self, entries: &[String]) {
        for (index, instruction) in self.function.instructions.iter().enumerate() {
            if matches!(instruction.op, Op::Return(_)) {
                let mut code = self.code(index);
                entries.iter().for_each(|entry| code.add_atomically(entry, -1));
                code.keep(instruction);
                code.into_replacement(index, &mut self.edits);
            }
        }
    }

    fn record_move(&mut self, local: Local, layout: &ScratchLayout) {
        let description = &self.rewriter.locals.0[&local];
        let keys = layout.entries[&self.id].claimants.iter().map(|program| {
            let name = &self.rewriter.module.functions[*program].name;
            format!("{}[{}] for `{name}`", BUSY.name, layout.claims[program].key)
        });
        let limit = match description.size > STACK_LIMIT {
            true => format!("the stack holds {STACK_LIMIT}"),
            false => "its call chain does not fit the stack".into(),
        };
        let keys = keys.collect::<Vec<_>>().join(", ");
        self.output.changes.push(Change {
            code: Code::PerCpu,
            location: description.location.clone(),
            problem: format!("{} and {limit}", description.takes()),
            remedy: format!("it is moved to per-CPU storage, and a run that finds that busy is skipped and counted in {keys}"),
            by_hand: "shrink it".into(),
        });
    }
}

/// Goes to `claimed` if no other run holds any of the entries. Otherwise carries on without them.
fn claim(code: &mut Snippet, entries: &[String], claimed: &str) {
    let mut total = String::from("0");
    for entry in entries {
        code.add_atomically(entry, 1);
        let count = code.load("i64", entry, 8);
        total = code.value(format_args!("add i64 {total}, {count}"));
    }
    code.jump_if(format_args!("eq i64 {total}, {}", entries.len()), claimed);
    entries.iter().for_each(|entry| code.add_atomically(entry, -1));
}
