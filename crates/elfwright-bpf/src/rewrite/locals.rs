//! The stack slots of a module.

use std::collections::BTreeMap;

use super::co_re::FieldAccess;
use super::origin::{Declared, Kinds, Local, Origin, Origins};
use crate::ir::{Module, Op};
use crate::wording::typed;
use crate::{Location, Thousands};

pub(super) struct Locals {
    pub(super) all: BTreeMap<Local, Description>,
    /// The kernel structs in locals, globals and maps whose fields are relocated, by their size.
    pub(super) relocated_in_own_memory: BTreeMap<u64, Vec<RelocatedStruct>>,
}

pub(super) struct RelocatedStruct {
    pub(super) address: Origin,
    /// A function and an instruction in it that computes the address of a field.
    pub(super) relocated_at: (usize, usize),
}

pub(super) struct Description {
    pub(super) name: String,
    pub(super) type_name: Option<String>,
    pub(super) location: Option<Location>,
    pub(super) size: u64,
    /// If it is a kernel struct whose fields are relocated: a function and an instruction in it
    /// that computes the address of one.
    pub(super) relocated_at: Option<(usize, usize)>,
}

impl Locals {
    pub(super) fn of(module: &Module, declared: &Declared, origins: &Origins) -> Self {
        let instructions = || {
            let functions = module.functions.iter().enumerate();
            functions.flat_map(|(id, it)| {
                it.instructions.iter().enumerate().map(move |(index, it)| (id, index, &it.op))
            })
        };
        let mut locals = BTreeMap::new();
        for (function, index, op) in instructions() {
            let Op::Alloca { allocated, is_dynamic: false } = op else { continue };
            let variable = declared.variable_in(module, Local { function, index });
            let description = Description {
                name: variable.and_then(|it| it.name()).unwrap_or_else(|| "(a temporary)".into()),
                type_name: variable.and_then(|it| Some(it.child("type")?.type_name())),
                location: variable.and_then(|it| it.location()),
                size: module.types.size_of(allocated).unwrap_or(0),
                relocated_at: None,
            };
            locals.insert(Local { function, index }, description);
        }
        let mut relocated_in_own_memory = BTreeMap::<_, Vec<RelocatedStruct>>::new();
        for (function, index, op) in instructions() {
            let Op::Offset { base, .. } = op else { continue };
            let base = origins.of(module, function, base);
            if !base.kinds.intersects(Kinds::STACK | Kinds::MEMORY) {
                continue;
            }
            let Some(access) = access_at(module, (function, index)) else { continue };
            let Some(size) = access.root.bare().map(|it| it.integer("size") / 8) else { continue };
            if let Some((local, 0)) = base.place()
                && let Some(description) = locals.get_mut(&local)
                && size == description.size
            {
                description.relocated_at = Some((function, index));
            }
            let known = relocated_in_own_memory.entry(size).or_default();
            if known.last().is_none_or(|it| it.address != base) {
                known.push(RelocatedStruct { address: base, relocated_at: (function, index) });
            }
        }
        Self { all: locals, relocated_in_own_memory }
    }
}

pub(super) fn access_at<'a>(
    module: &'a Module,
    (function, index): (usize, usize),
) -> Option<FieldAccess<'a>> {
    let function = &module.functions[function];
    let Op::Offset { indices, .. } = &function.instructions[index].op else { return None };
    FieldAccess::in_indices(module, function, indices)
}

impl Description {
    /// "`copy` (struct super_block) takes 1,472 bytes".
    pub(super) fn takes(&self) -> String {
        format!(
            "{} takes {} bytes",
            typed(&self.name, self.type_name.as_deref()),
            Thousands(self.size)
        )
    }
}
