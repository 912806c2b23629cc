//! Copies of a whole kernel struct, which may be larger in the running kernel than in the header.

use super::Pass;
use super::co_re::RelocationKind;
use super::locals::access_at;
use super::origin::Local;
use crate::ir::{Operand, Snippet};

impl Pass<'_> {
    /// The local that `target` and `length` cover exactly, if its fields are relocated.
    pub(super) fn whole_struct(&self, target: &Operand, length: &Operand) -> Option<Local> {
        let (local, 0) = self.origin(target).place()? else { return None };
        let description = self.rewriter.locals.0.get(&local)?;
        (description.relocated_at.is_some() && length.integer() == Some(description.size as i64))
            .then_some(local)
    }

    /// The size of such a local in the running kernel. `sizeof` is fixed while field offsets are
    /// not, so a copy of that much would miss the fields of a struct that has grown.
    pub(super) fn running_size(&mut self, code: &mut Snippet, local: Local) -> Option<String> {
        let (module, description) = (&self.rewriter.module, self.rewriter.locals.0.get(&local)?);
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
        // A struct that has outgrown even this room gets a negative size, and so fails to load.
        let spare = code.value(format_args!("sub i64 {room}, {size}"));
        let sign = code.value(format_args!("ashr i64 {spare}, 63"));
        Some(code.value(format_args!("or i64 {size}, {sign}")))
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
