//! Copies of a whole kernel struct, which may be larger in the running kernel than in the header.

use super::Pass;
use super::co_re::{FieldAccess, RelocationKind};
use super::locals::access_at;
use super::origin::{Kinds, Local, Origin};
use crate::ir::{Operand, Snippet};
use crate::{Code, Diagnostic};

/// Structs up to this size, such as `path` and `in6_addr`, seldom change. Larger ones do with almost
/// every version and configuration.
const MAX_STABLE_SIZE: u64 = 64;

impl<'a> Pass<'a> {
    /// The local that `target` and `length` cover exactly, if its fields are relocated.
    pub(super) fn whole_struct(&self, target: &Operand, length: &Operand) -> Option<Local> {
        let (local, 0) = self.origin(target).place()? else { return None };
        let description = self.rewriter.locals.all.get(&local)?;
        (description.relocated_at.is_some() && length.integer() == Some(description.size as i64))
            .then_some(local)
    }

    /// The size of such a local in the running kernel. `sizeof` is fixed while field offsets are
    /// not, so a copy of that much would miss the fields of a struct that has grown.
    pub(super) fn running_size(&mut self, code: &mut Snippet, local: Local) -> Option<String> {
        let (module, description) = (&self.rewriter.module, self.rewriter.locals.all.get(&local)?);
        let access = access_at(module, description.relocated_at?)?;
        let room = match self.plan.moved.contains(&local) {
            true => self.rewriter.room(local),
            false => self.grow_on_stack(local, description.size)?,
        };
        let size = access.load(
            RelocationKind::TypeSize,
            description.size,
            module,
            &mut self.output.additions,
            code,
        );
        Some(if_it_fits(code, &size, &size, room))
    }

    /// The size for a copy of a kernel struct into a place that has no room to grow, such as a struct
    /// of the author's own. Its fields are read where the running kernel has them, which may be past
    /// the copy. So a large struct is refused, and a small one stops the load if it has grown.
    pub(super) fn fixed_size(
        &mut self,
        code: &mut Snippet,
        index: usize,
        target: &Operand,
        length: &Operand,
    ) -> Option<String> {
        let size = u64::try_from(length.integer()?).ok()?;
        let access = self.field_read_from(target, size)?;
        let name = access.root.type_name();
        // The registers of an architecture keep their places.
        if name == "struct pt_regs" {
            return None;
        }
        if size > MAX_STABLE_SIZE {
            let message =
                format!("this copies a {name} to a place that has no room for it to grow");
            let refusal = Diagnostic::error(Code::KernelStruct, message)
                .note("on a kernel where it is larger, its last fields would be read from whatever follows the copy")
                .help(format!("copy only the fields that you need, or declare a local {name} in this function and copy to that"));
            self.report(index, refusal);
            return None;
        }
        let (module, additions) = (&self.rewriter.module, &mut self.output.additions);
        let running = access.load(RelocationKind::TypeSize, size, module, additions, code);
        Some(if_it_fits(code, &size.to_string(), &running, size))
    }

    /// A relocated access to a field of a struct of `size` bytes that may lie at `target`.
    fn field_read_from(&self, target: &Operand, size: u64) -> Option<FieldAccess<'a>> {
        let (rewriter, target) = (self.rewriter, self.origin(target));
        let is_there = |base: &Origin| {
            let shares_memory = !base.locals.is_disjoint(&target.locals)
                || (base.kinds & target.kinds).contains(Kinds::MEMORY);
            let offsets = base.offset.get().zip(target.offset.get());
            shares_memory && offsets.is_none_or(|(ours, theirs)| ours == theirs)
        };
        let found = rewriter
            .locals
            .relocated_in_own_memory
            .get(&size)?
            .iter()
            .find(|it| is_there(&it.address))?;
        access_at(&rewriter.module, found.relocated_at)
    }

    fn grow_on_stack(&mut self, local: Local, size: u64) -> Option<u64> {
        // Stack is scarce, so a struct gets less room to grow here than a moved one does.
        const LEAST_GROWTH: u64 = 16;
        let growth = (size / 4).max(LEAST_GROWTH);
        let room = (size + growth).next_multiple_of(8);
        if local.function != self.id {
            return None;
        }
        let mut code = self.code(local.index);
        let slot = code.slot(&format!("grown{}", local.index), room);
        self.displace(&mut code, local, &slot);
        code.into_replacement(local.index, &mut self.edits);
        Some(room)
    }
}

/// `size`, or if `running` is more than `room` a negative number, for which the program fails to load.
fn if_it_fits(code: &mut Snippet, size: &str, running: &str, room: u64) -> String {
    let spare = code.value(format_args!("sub i64 {room}, {running}"));
    let sign = code.value(format_args!("ashr i64 {spare}, 63"));
    code.value(format_args!("or i64 {size}, {sign}"))
}
