//! Moved locals that helpers are given.

use crate::helpers::Buffer;
use crate::ir::{Call, Callee};
use crate::overrun::Overrun;
use crate::rewrite::Pass;

impl Pass<'_> {
    /// The object will not show that a helper's buffer is a moved local, so it is checked here.
    pub(in crate::rewrite) fn helper_on_moved_local(&mut self, index: usize, call: &Call) {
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
