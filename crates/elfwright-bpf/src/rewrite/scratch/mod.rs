//! Moves locals to per-CPU storage.
//!
//! Each function that has moved locals owns one entry of a per-CPU array: a count of claims, then
//! its locals. BPF has no recursion, so one run uses an entry once; but a run can be preempted or
//! interrupted by another on the same CPU. So a program first adds one to the count of each entry
//! that it may reach. If they all then read one, it has them to itself until it takes its claims
//! back. If not, it takes them back at once, counts the run as lost and returns. Two runs may both
//! give up, but cannot both go on.

mod choice;
mod hazards;
mod maps;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use choice::Shortfall;
use maps::{BUSY, SLOTS};

use super::origin::Local;
use super::{Change, Pass, Rewriter};
use crate::helpers::Buffer;
use crate::ir::{Call, Callee, Code, Instruction, Op};
use crate::overrun::Overrun;
use crate::{STACK_LIMIT, diagnostic};

/// The kernel's limit on a per-CPU value.
const MAX_ENTRY: u64 = 32 << 10;
/// The count of claims.
const HEADER: u64 = 8;

pub(super) struct Layout {
    /// By function.
    entries: BTreeMap<usize, Entry>,
    /// The functions of the programs that claim entries. An index is a key of the busy map.
    programs: Vec<usize>,
}

struct Entry {
    key: usize,
    size: u64,
    offsets: Vec<(Local, u64)>,
}

impl Layout {
    pub(super) fn new(rewriter: &Rewriter, moved: &BTreeSet<Local>) -> Self {
        let mut entries = BTreeMap::new();
        for &local in moved {
            let key = entries.len();
            let entry = entries.entry(local.function).or_insert(Entry {
                key,
                size: HEADER,
                offsets: Vec::new(),
            });
            entry.offsets.push((local, entry.size));
            entry.size += rewriter.room(local);
        }
        let claiming = rewriter
            .calls
            .programs
            .iter()
            .filter(|it| it.reaches.iter().any(|id| entries.contains_key(id)));
        Self { programs: claiming.map(|program| program.function).collect(), entries }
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

/// Defines the name of an `alloca` as another address.
pub(super) fn stand_in(code: &mut Code, alloca: &Instruction, address: &str) {
    if let Op::Alloca { allocated, .. } = &alloca.op {
        let result = Instruction { ty: code.pointer_to(allocated), ..alloca.clone() };
        code.define(&result, address, &code.address_type());
    }
}

impl Pass<'_> {
    pub(super) fn use_scratch(&mut self, layout: &Layout) {
        let busy_key = layout.programs.iter().position(|&id| id == self.id);
        let owners: Vec<_> = match self
            .rewriter
            .calls
            .programs_reaching(self.id)
            .find(|it| it.function == self.id)
        {
            Some(program) => {
                program.reaches.iter().filter(|id| layout.entries.contains_key(id)).collect()
            }
            None => layout.entries.keys().filter(|&&id| id == self.id).collect(),
        };
        if owners.is_empty() {
            return;
        }
        let mut code = Code::prologue(&self.rewriter.module, "scratch");
        let (give_up, go_on) = (code.fresh(), code.fresh());
        let entries: Vec<_> = owners
            .iter()
            .map(|id| SLOTS.look_up(&mut code, layout.entries[id].key, &give_up))
            .collect();
        match busy_key {
            Some(key) => {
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

        if let Some((_, entry)) = owners.iter().zip(&entries).find(|(id, _)| ***id == self.id) {
            for &(local, offset) in &layout.entries[&self.id].offsets {
                let address = code.offset(entry, offset);
                stand_in(&mut code, self.instruction(local.index), &address);
                self.edits.replacements.insert(local.index, Vec::new());
                self.record_move(local, layout);
            }
            let moved = &self.plan.moved;
            self.drop_lifetimes(|local| moved.contains(&local));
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

    /// LLVM allows the markers only on stack slots.
    pub(super) fn drop_lifetimes(&mut self, is_gone: impl Fn(Local) -> bool) {
        for (index, call) in
            self.function.calls().filter(|(_, call)| call.name().starts_with("llvm.lifetime."))
        {
            if call
                .arguments
                .last()
                .is_some_and(|slot| self.origin(slot).locals.into_iter().any(&is_gone))
            {
                self.edits.replacements.insert(index, Vec::new());
            }
        }
    }

    fn record_move(&mut self, local: Local, layout: &Layout) {
        let description = &self.rewriter.locals.0[&local];
        let key = |function| layout.programs.iter().position(|&id| id == function);
        let keys = self.rewriter.calls.programs_reaching(self.id).filter_map(|program| {
            let name = &self.rewriter.module.functions[program.function].name;
            Some(format!("{}[{}] for `{name}`", BUSY.name, key(program.function)?))
        });
        let limit = match description.size > STACK_LIMIT {
            true => format!("the stack holds {STACK_LIMIT}"),
            false => "its call chain does not fit the stack".into(),
        };
        let keys = keys.collect::<Vec<_>>().join(", ");
        self.output.changes.push(Change {
            code: diagnostic::Code::PerCpu,
            location: description.location.clone(),
            problem: format!("{} and {limit}", description.takes()),
            remedy: format!("it is moved to per-CPU storage, and a run that finds that busy is skipped and counted in {keys}"),
            by_hand: "shrink it".into(),
        });
    }

    /// The object will not show that a helper's buffer is a moved local, so it is checked here.
    pub(super) fn helper_on_moved_local(&mut self, index: usize, call: &Call) {
        let Callee::Helper(helper) = call.callee else { return };
        for &Buffer(access, pointer, size) in helper.buffers() {
            if let Some((pointer, size)) = call.arguments.get(pointer).zip(call.arguments.get(size))
                && let Some((local, offset @ 0..)) = self.origin(pointer).place()
                && let Some(it) =
                    self.rewriter.locals.0.get(&local).filter(|_| self.plan.moved.contains(&local))
                && let Some((size, offset)) =
                    size.integer().map(|size| (u64::from(size as u32), offset as u64))
                && offset <= it.size
                && offset + size > it.size
            {
                let (variable, type_name, variable_size) =
                    (&*it.name, it.type_name.as_deref(), it.size);
                let overrun = Overrun {
                    helper,
                    access,
                    size,
                    is_upper_bound: false,
                    variable,
                    type_name,
                    variable_size,
                    offset,
                };
                self.report(index, overrun.diagnostic());
            }
        }
        if let [target, length, source] = &call.arguments[..]
            && helper.is_probe_read()
            && let Some(local) =
                self.whole_struct(target, length).filter(|it| self.plan.moved.contains(it))
        {
            let mut code = self.code(index);
            let Some(size) = self.running_size(&mut code, local) else { return };
            let arguments =
                [(&*target.ty, &*target.text), ("i64", &size), (&source.ty, &source.text)];
            let result = code.call(helper, "i64", &arguments);
            code.define(self.instruction(index), &result, "i64");
            code.into_replacement(index, &mut self.edits);
        }
    }
}

/// Goes to `claimed` if no other run holds any of the entries. Otherwise carries on without them.
fn claim(code: &mut Code, entries: &[String], claimed: &str) {
    let mut total = String::from("0");
    for entry in entries {
        code.add_atomically(entry, 1);
        let count = code.load("i64", entry, 8);
        total = code.value(format_args!("add i64 {total}, {count}"));
    }
    code.jump_if(format_args!("eq i64 {total}, {}", entries.len()), claimed);
    entries.iter().for_each(|entry| code.add_atomically(entry, -1));
}
