//! The optimiser may test one copy of a number and use another, or test it after it has been added
//! to a second. The verifier then sees no bound where the source has one. So an index or a size that
//! the source's own tests confine is confined again where it is used, which changes no value.

use super::Pass;
use super::bounds::{LOW_HALF_WITHOUT_SIGN, confined, confined_signed};
use super::counters;
use super::origin::Kinds;
use super::scratch::must_be_bounded;
use crate::ir::{Binary, Op, Operand, Snippet, with_value_replaced};

impl Pass<'_> {
    pub(super) fn restate_bounds(&mut self) {
        for (index, instruction) in self.function.instructions.iter().enumerate() {
            if self.edits.replacements.contains_key(&index) {
                continue;
            }
            let mut code = self.code(index);
            let restated = match &instruction.op {
                Op::Offset { base, .. }
                    if self.origin(base).kinds.is_only(Kinds::STACK | Kinds::MEMORY) =>
                {
                    self.with_operands_confined(&mut code, index)
                }
                Op::Call(_) => self.with_operands_confined(&mut code, index),
                Op::Compare { left, right, .. } if self.is_limit_of(left, right) => self
                    .as_order(&mut code, index, right)
                    .or_else(|| self.with_operands_confined(&mut code, index)),
                _ => None,
            };
            if let Some(text) = restated {
                code.keep_as(text);
                code.into_replacement(index, &mut self.edits);
            }
        }
    }

    /// Whether `value` counts the rounds of a loop, and `limit` is from before that loop.
    fn is_limit_of(&self, value: &Operand, limit: &Operand) -> bool {
        let flow = &self.rewriter.flows[self.id];
        limit
            .local()
            .zip(counters::counter(self.function, value))
            .is_some_and(|(limit, phi)| flow.is_before_block_of(limit, phi))
    }

    fn with_operands_confined(&self, code: &mut Snippet, index: usize) -> Option<String> {
        let instruction = self.instruction(index);
        let mut restated = None;
        for value in must_be_bounded(self.rewriter, self.id, &instruction.op) {
            let definition = self.function.definition(self.function.unextended(value));
            let is_evident = match definition {
                None => true,
                Some(Op::Binary { opcode: Binary::And, right, .. }) => {
                    right.integer() < Some(LOW_HALF_WITHOUT_SIGN)
                }
                _ => counters::limit(self.function, value).is_some(),
            };
            if !is_evident && let Some(bounded) = self.confine(code, index, value) {
                let bounded = code.convert(&bounded, "i64", &value.ty);
                let text = restated.as_ref().unwrap_or(&instruction.text);
                restated = Some(with_value_replaced(text, &value.text, &bounded));
            }
        }
        restated
    }

    /// `value` as an `i64` whose range the verifier sees.
    fn confine(&self, code: &mut Snippet, index: usize, value: &Operand) -> Option<String> {
        let (flow, is_size) =
            (&self.rewriter.flows[self.id], matches!(self.instruction(index).op, Op::Call(_)));
        if let Some(range) = confined(self.function, flow, value, index) {
            let number = code.number(value);
            let bounded = code.at_most(&number, *range.end());
            // Some helpers refuse a size that may be zero.
            return Some(if is_size && *range.start() > 0 {
                code.at_least(&bounded, 1)
            } else {
                bounded
            });
        }
        let range = confined_signed(self.function, flow, value, index)
            .filter(|_| !is_size && value.ty == "i64")?;
        let distance = code.value(format_args!("sub i64 {}, {}", value.text, range.start()));
        let bounded = code.at_most(&distance, range.end().abs_diff(*range.start()).into());
        Some(code.value(format_args!("add i64 {bounded}, {}", range.start())))
    }

    /// The optimiser ends a loop with `i != n` for `i < n`, and an old verifier cannot tell that the
    /// counter will not pass `n`. This turns the test back.
    fn as_order(&self, code: &mut Snippet, index: usize, limit: &Operand) -> Option<String> {
        let flow = &self.rewriter.flows[self.id];
        let first = counters::first_in_final_test(self.function, flow, index)?;
        let range =
            confined(self.function, flow, limit, index).filter(|it| first <= *it.start())?;
        let number = code.number(limit);
        let bounded = code.at_most(&number, *range.end());
        let bounded = code.convert(&bounded, "i64", &limit.ty);
        let text = with_value_replaced(&self.instruction(index).text, &limit.text, &bounded);
        Some(text.replacen(" eq ", " uge ", 1).replacen(" ne ", " ult ", 1))
    }
}
