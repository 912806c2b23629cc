//! Pointers that the verifier has a type for. The kernel's own types decide what may be done with one,
//! so all that is known here is what the object's relocations say of them.

use super::held::{Free, Held, Typed};
use super::path::Path;
use super::{Purpose, Walker};
use crate::kernel_structs::{
    NullableField, is_always_in_kernel, is_often_in_user_memory, nullable_field,
};
use crate::object::{Field, Reference};
use crate::program_type::{has_trusted_arguments, is_sleepable};

impl Walker<'_, '_> {
    pub(super) fn load_typed(
        &mut self,
        path: &mut Path,
        base: Typed,
        offset: i64,
        size: i64,
    ) -> Held {
        self.outcome.is_judged = false;
        if let Typed::InArray { offset: start, size: room } = base {
            let start = i64::from(start) + offset;
            if start >= 0 && start + size <= room.into() {
                return Held::Free(path.any_number(size));
            }
        }
        let field = self.relocated_field(path);
        if let Some(nullable) = field.and_then(|it| self.as_nullable(base, &it)) {
            return path.maybe_typed(size, Typed::Nullable(nullable));
        }
        let field =
            field.filter(|it| !it.is_array && it.size == size as u64 && self.is_own(base, it));
        self.outcome.has_only_plain_accesses &= field.is_some();
        match size {
            8 => path.maybe_typed(
                size,
                field.and_then(|it| it.pointee).map_or(Typed::Other, Typed::Field),
            ),
            _ => Held::Free(path.any_number(size)),
        }
    }

    /// No rewrite adds such a test, so only the search for mistakes asks.
    fn as_nullable(&self, base: Typed, field: &Field) -> Option<&'static NullableField> {
        let is_trusted =
            matches!(base, Typed::Argument(_)) && has_trusted_arguments(self.section());
        let btf =
            self.object.btf.as_ref().filter(|_| is_trusted && self.purpose == Purpose::Mistakes)?;
        nullable_field(btf.name_of(field.root)?, btf.name_of_field(field)?)
            .filter(|it| it.holds_without_rcu || !is_sleepable(self.section()))
    }

    /// Remembers `operand` if the current instruction has it as the offset of an array.
    pub(super) fn note_array_offset(&mut self, path: &Path, operand: Held) {
        if let Held::Setting { source, .. } = operand
            && let Some(array) = self.relocated_field(path).filter(|it| it.is_array)
        {
            self.array_offsets.insert(source, array);
        }
    }

    /// The sum of two values, if it is a known place in an array that the verifier can follow.
    pub(super) fn place_in_array(&self, operands: [Held; 2]) -> Option<Held> {
        let ([Held::Free(pointer @ Free { typed: Some(base), .. }), added]
        | [added, Held::Free(pointer @ Free { typed: Some(base), .. })]) = operands
        else {
            return None;
        };
        let place = match (base, added) {
            (Typed::InArray { offset, size }, Held::Constant(index)) => {
                Typed::InArray { offset: offset.checked_add(index.try_into().ok()?)?, size }
            }
            (_, Held::Setting { source, .. }) => {
                let array = self.array_offsets.get(&source).filter(|it| self.is_own(base, it))?;
                Typed::InArray { offset: 0, size: array.size.try_into().ok()? }
            }
            _ => return None,
        };
        Some(Held::Free(Free { typed: Some(place), ..pointer }))
    }

    /// The field whose offset the current instruction has.
    fn relocated_field(&self, path: &Path) -> Option<Field> {
        let (function, at) = path.site();
        match self.object.functions[function].references.get(&at)? {
            &Reference::CoRe(relocation) => self.object.btf.as_ref()?.plain_field(relocation),
            _ => None,
        }
    }

    /// Whether `field` is in the very struct that `base` was declared to lead to, and that is in
    /// kernel memory.
    fn is_own(&self, base: Typed, field: &Field) -> bool {
        let Some(name) = self.object.btf.as_ref().and_then(|btf| btf.name_of(field.root)) else {
            return false;
        };
        match base {
            Typed::Argument(index) => {
                let program = self.object.functions[self.root].address;
                let declared = || self.dwarf?.traced_argument(program, index);
                is_always_in_kernel(name) && declared() == Some(format!("struct {name} *"))
            }
            Typed::CurrentTask => name == "task_struct",
            Typed::Field(pointee) => {
                pointee == field.root && !is_often_in_user_memory(name) && !self.has_kptrs
            }
            Typed::Iterated => name == "task_struct" && self.section().ends_with("/task"),
            Typed::Returned => !field.is_array,
            Typed::Other => name == "bpf_iter_meta",
            Typed::InArray { .. } | Typed::Nullable(_) => false,
        }
    }
}
