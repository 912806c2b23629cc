//! The optimiser may test one copy of a number and use another, or test it after it has been added
//! to a second. The verifier then sees no bound where the source has one. So an index or a size that
//! the source's own tests confine is confined again where it is used, which changes no value.

use super::Pass;
use super::bounds::confined;
use super::counters;
use super::origin::Kinds;
use super::scratch::must_be_bounded;
use crate::ir::{Binary, Op, with_value_replaced};

impl Pass<'_> {
    pub(super) fn restate_bounds(&mut self) {
        let flow = &self.rewriter.flows[self.id];
        for (index, instruction) in self.function.instructions.iter().enumerate() {
            let is_own_memory = match &instruction.op {
                Op::Offset { base, .. } => {
                    self.origin(base).kinds.is_only(Kinds::STACK | Kinds::MEMORY)
                }
                op => matches!(op, Op::Call(_)),
            };
            if !is_own_memory || self.edits.replacements.contains_key(&index) {
                continue;
            }
            let (mut code, mut text) = (self.code(index), instruction.text.clone());
            for value in must_be_bounded(self.rewriter, self.id, &instruction.op) {
                let definition = self.function.definition(self.function.unextended(value));
                let is_evident =
                    matches!(definition, None | Some(Op::Binary { opcode: Binary::And, .. }))
                        || counters::limit(self.function, value).is_some();
                if !is_evident && let Some(most) = confined(self.function, flow, value, index) {
                    let number = code.number(value);
                    let bounded = code.at_most(&number, most);
                    let bounded = code.convert(&bounded, "i64", &value.ty);
                    text = with_value_replaced(&text, &value.text, &bounded);
                }
            }
            if text != instruction.text {
                code.keep_as(text);
                code.into_replacement(index, &mut self.edits);
            }
        }
    }
}
