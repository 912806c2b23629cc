//! Moved locals that helpers are given.

use crate::Diagnostic;
use crate::helpers::{Buffer, Helper};
use crate::ir::{Call, Callee};
use crate::overrun::Overrun;
use crate::rewrite::Pass;

impl Pass<'_> {
    /// The object will not show that a helper's buffer is a moved local, so it is checked here.
    pub(in crate::rewrite) fn helper_on_moved_local(&mut self, index: usize, call: &Call) {
        let Callee::Helper(helper) = call.callee else { return };
        for &buffer in helper.buffers() {
            if let Some(diagnostic) = self.overrun(helper, buffer, call) {
                self.report(index, diagnostic);
            }
        }
        if let [target, length, source] = &call.arguments[..]
            && helper.is_probe_read()
            && !self.origin(target).locals.is_disjoint(&self.plan.moved)
        {
            let mut code = self.code(index);
            let size = match self.whole_struct(target, length) {
                Some(local) => self.running_size(&mut code, local),
                None => self.fixed_size(&mut code, index, target, length),
            };
            let Some(size) = size else { return };
            let arguments =
                [(&*target.ty, &*target.text), ("i64", &size), (&source.ty, &source.text)];
            let result = code.call(helper, "i64", &arguments);
            code.define(self.instruction(index), &result, "i64");
            code.into_replacement(index, &mut self.edits);
        }
    }

    /// The complaint, if `buffer` starts within a moved local and ends past it.
    fn overrun(&self, helper: Helper, buffer: Buffer, call: &Call) -> Option<Diagnostic> {
        let Buffer(access, pointer_argument, size_argument) = buffer;
        let (local, offset) = self.origin(call.arguments.get(pointer_argument)?).place()?;
        let offset = u64::try_from(offset).ok()?;
        // Helpers take their sizes as 32 bits.
        let size = u64::from(call.arguments.get(size_argument)?.integer()? as u32);
        let variable = self.rewriter.locals.all.get(&local)?;
        let is_overrun = offset <= variable.size && offset + size > variable.size;
        if !is_overrun || !self.plan.moved.contains(&local) {
            return None;
        }
        let overrun = Overrun {
            helper,
            access,
            size,
            is_upper_bound: false,
            variable: &variable.name,
            type_name: variable.type_name.as_deref(),
            variable_size: variable.size,
            offset,
        };
        Some(overrun.diagnostic())
    }
}
