//! What the C source says about values: their types, their tags and the names of locals.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Kinds, Local};
use crate::ir::{Module, Node, Op};
use crate::rewrite::Architecture;

#[derive(Default)]
pub(in crate::rewrite) struct Declared {
    /// By function and instruction: the first parameter or pointer variable to hold the value.
    holders: HashMap<(usize, usize), usize>,
    tagged: HashMap<(usize, usize), Kinds>,
    locals: BTreeMap<Local, usize>,
    /// The offsets at which any map value or global holds a kptr.
    pub(super) kptr_offsets: BTreeSet<i64>,
}

/// The address space that a `btf_type_tag` gives a pointer type.
pub(super) fn tagged_space(ty: Node) -> Option<Kinds> {
    ty.type_tags().find_map(|tag| match tag {
        "user" => Some(Kinds::USER),
        "kernel" => Some(Kinds::KERNEL),
        _ => None,
    })
}

impl Declared {
    pub(in crate::rewrite) fn read(module: &Module, architecture: Architecture) -> Self {
        let mut declared = Self { kptr_offsets: kptr_offsets(module), ..Self::default() };
        // Unrolling and inlining name the same few variables over and over.
        let (mut described, mut untagged) = (HashMap::new(), Vec::new());
        for (id, function) in module.functions.iter().enumerate() {
            for instruction in &function.instructions {
                let &Op::Variable { variable, ref value, is_address } = &instruction.op else {
                    continue;
                };
                let Some(index) = function.uncast(value).local() else { continue };
                if matches!(function.instructions[index].op, Op::Alloca { .. }) {
                    if is_address || instruction.text.contains("DIExpression(DW_OP_deref)") {
                        declared.locals.entry(Local { function: id, index }).or_insert(variable);
                    }
                    continue;
                }
                let &mut (is_telling, space) = described.entry(variable).or_insert_with(|| {
                    let node = module.metadata.get(variable);
                    let ty = node.and_then(|it| it.child("type"));
                    let is_parameter = node.is_some_and(|it| it.field("arg").is_some());
                    (
                        is_parameter || ty.and_then(Node::as_pointer).is_some(),
                        ty.and_then(tagged_space),
                    )
                });
                if is_telling && instruction.text.contains("DIExpression()") {
                    declared.holders.entry((id, index)).or_insert(variable);
                }
                if let Some(space) = space {
                    *declared.tagged.entry((id, index)).or_default() |= space;
                } else if is_telling {
                    untagged.push((id, index));
                }
            }
        }
        // A cast makes no new value, so a tag may be true of it on one branch only.
        for value in untagged.iter().filter(|_| architecture.kernel_bit.is_some()) {
            declared.tagged.entry(*value).and_modify(|space| *space |= Kinds::ADDRESS);
        }
        declared
    }

    pub(in crate::rewrite) fn variable_holding<'a>(
        &self,
        module: &'a Module,
        function: usize,
        index: usize,
    ) -> Option<Node<'a>> {
        module.metadata.get(*self.holders.get(&(function, index))?)
    }

    pub(in crate::rewrite) fn variable_in<'a>(
        &self,
        module: &'a Module,
        local: Local,
    ) -> Option<Node<'a>> {
        module.metadata.get(*self.locals.get(&local)?)
    }

    pub(super) fn space(&self, function: usize, index: usize) -> Option<Kinds> {
        self.tagged.get(&(function, index)).copied()
    }
}

fn kptr_offsets(module: &Module) -> BTreeSet<i64> {
    let is_kptr = |tag: &str| tag.contains("kptr") || tag == "uptr";
    let mut tags =
        module.metadata.iter().filter_map(|it| it.text.strip_prefix("!{!\"btf_type_tag\", !\""));
    if !tags.any(|tag| is_kptr(tag.trim_end_matches("\"}"))) {
        return BTreeSet::new();
    }
    let offset = |node: Node| {
        let ty = if node.tag() == "member" {
            node
        } else {
            node.child("type").filter(|_| node.field("isLocal").is_some())?
        };
        ty.type_tags().any(is_kptr).then(|| node.integer("offset") as i64 / 8)
    };
    module.metadata.iter().filter_map(offset).collect()
}
