//! Casts from a typed pointer to a struct around it, as in `tcp_sk` and `container_of`. The verifier
//! keeps the inner type, and rejects any access outside it.

use super::transfer::Solver;
use super::{Kinds, Origin};
use crate::ir::{Binary, Node, Op, Operand};
use crate::rewrite::co_re::{FieldAccess, is_passthrough};

/// Unreachable code may define a value by itself.
const MAX_STEPS: usize = 16;

impl<'a> Solver<'a> {
    /// Whether the field at `address`, which `indices` lead to from `base`, is such an access.
    pub(super) fn leaves_its_type(
        &self,
        function: usize,
        base: &'a Operand,
        indices: &[Operand],
        address: &Origin,
    ) -> bool {
        let is_outside = || {
            let access =
                FieldAccess::in_indices(self.module, &self.module.functions[function], indices)?;
            let (outer, inner) = (access.root.bare()?, self.loaded_struct(function, base)?);
            let size = inner.integer("size") / 8;
            let is_within = address.offset.get().is_some_and(|at| (0..size as i64).contains(&at));
            let is_larger = size > 0 && outer.integer("size") / 8 > size;
            Some(is_larger && !is_within && kernel_name(outer) != kernel_name(inner))
        };
        address.kinds.is_only(Kinds::TYPED) && !self.has_struct_ops && is_outside().unwrap_or(false)
    }

    /// The struct that `pointer` was declared to lead to when it was loaded.
    fn loaded_struct(&self, id: usize, mut pointer: &'a Operand) -> Option<Node<'a>> {
        let function = &self.module.functions[id];
        for _ in 0..MAX_STEPS {
            pointer = function.uncast(pointer);
            pointer = match function.definition(pointer)? {
                Op::Offset { base, .. } => base,
                Op::Binary { opcode: Binary::Add | Binary::Subtract, left, .. } => left,
                Op::Call(call) if is_passthrough(call.name()) => call.arguments.get(1)?,
                Op::Load { address } => {
                    let ty = self.type_of_load(id, pointer.local()?, address)?;
                    return ty.pointee()?.bare().filter(|it| it.is_record());
                }
                _ => return None,
            };
        }
        None
    }
}

/// libbpf ignores a suffix such as `___old`.
fn kernel_name(record: Node) -> Option<String> {
    Some(record.name()?.split("___").next()?.into())
}
