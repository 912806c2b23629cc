//! Pointers that the verifier has a type for. It follows one only to a member of that type, at an
//! offset that it knows. A cast to another struct, `container_of`, an index that varies and a copy of
//! several members all go beyond that, and are read as if the pointer were a number.

use super::records::{may_be_user_argument, may_be_user_field, starts_at, type_at};
use super::transfer::Solver;
use super::{Agreed, Kinds, Origin, Pointee};
use crate::ir::{Module, Node, Operand};
use crate::program_type::traces_a_function;
use crate::rewrite::co_re::FieldAccess;
use crate::rewrite::counters;

impl Origin {
    /// Whether it is a typed pointer that is held to the rules above.
    pub(in crate::rewrite) fn is_kernel_struct(&self) -> bool {
        self.kinds.contains(Kinds::TYPED) && self.pointee != Agreed::On(Pointee::Unknown)
    }

    /// The type that the verifier gives to `size` bytes here, if it allows one access to them.
    pub(super) fn member<'a>(&self, module: &'a Module, size: u64) -> Option<Node<'a>> {
        let Pointee::Record(record) = self.pointee.get()? else { return None };
        type_at(module.metadata.get(record)?, self.offset.get()?, size)
    }

    /// What it is for a read: of `size` bytes at once, or else by a loop or a helper.
    pub(in crate::rewrite) fn for_read(&self, module: &Module, size: Option<u64>) -> Kinds {
        if !self.is_kernel_struct() || size.is_some_and(|it| self.member(module, it).is_some()) {
            return self.kinds;
        }
        match self.pointee {
            Agreed::On(Pointee::Record(_)) => self.kinds | Kinds::KERNEL,
            _ => self.kinds | Kinds::ADDRESS,
        }
    }
}

impl Solver<'_> {
    /// There the verifier gives some pointers a larger type than they declare, such as `tcp_sock`.
    fn is_in_struct_ops(&self) -> bool {
        let (function, _) = self.agenda.place();
        self.struct_ops_program[function].is_some()
    }

    /// A typed pointer to the start of `pointee`.
    pub(super) fn typed(&self, pointee: Pointee) -> Origin {
        let pointee = if self.is_in_struct_ops() { Pointee::Unknown } else { pointee };
        Origin { pointee: Agreed::On(pointee), ..Origin::of(Kinds::TYPED) }
    }

    /// A pointer to `record` that is loaded from a kernel struct.
    pub(super) fn typed_field(&self, record: Node) -> Origin {
        self.in_either_space(record, may_be_user_field(record))
    }

    /// A pointer to `record` that `function` loads from its context.
    pub(super) fn typed_argument(&self, function: usize, record: Node) -> Origin {
        self.in_either_space(
            record,
            self.may_get_user_pointers(function) && may_be_user_argument(record),
        )
    }

    fn may_get_user_pointers(&self, function: usize) -> bool {
        self.module.functions[function].section().is_none_or(traces_a_function)
    }

    /// The verifier lets a program load through a pointer to user memory, and the load gives zero.
    fn in_either_space(&self, record: Node, may_be_user: bool) -> Origin {
        let mut origin = self.typed(Pointee::Record(record.number));
        if may_be_user && !self.is_in_struct_ops() {
            origin.kinds |= Kinds::ADDRESS;
        }
        origin
    }

    /// The first of the elements that a loop counts through, if they all lie in one array of numbers.
    pub(super) fn counted_element(
        &self,
        function: usize,
        element: &str,
        base: &Operand,
        indices: &[Operand],
    ) -> Option<Origin> {
        let base = Some(self.operand(function, base)).filter(|it| it.kinds == Kinds::TYPED)?;
        let (last, leading) = indices.split_last()?;
        let limit = counters::limit(&self.module.functions[function], last)?;
        let offset_with = |last| self.module.types.offset_after(element, leading, last);
        let (start, end) = (offset_with(0)?, offset_with(limit)?);
        let first = base.moved(Some(start));
        first.member(self.module, end.abs_diff(start)).map(|_| first)
    }

    /// The address of the field that `access` leads to from the typed pointer `base`.
    pub(super) fn field_of(&self, function: usize, base: Origin, access: FieldAccess) -> Origin {
        let Some(root) = access.root.bare() else { return base.moved(None) };
        let mut start = self.typed(Pointee::Record(root.number));
        match (base.pointee.get(), base.offset.get()) {
            (Some(Pointee::Unnamed), Some(0)) => start = self.typed_argument(function, root),
            (Some(Pointee::Record(record)), Some(offset))
                if self
                    .module
                    .metadata
                    .get(record)
                    .is_some_and(|it| starts_at(it, offset, root)) => {}
            (Some(Pointee::Record(_)), _) => start.kinds |= Kinds::KERNEL,
            _ => start.kinds |= Kinds::ADDRESS,
        }
        let Origin { kinds, pointee, offset, .. } = start.moved(Some(access.offset));
        // The offset into a local that this may also be is no longer known.
        let offset = if base.locals.is_empty() { offset } else { Agreed::No };
        Origin { kinds: kinds | base.kinds, pointee, offset, ..base }
    }
}
