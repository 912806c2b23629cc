//! The verifier keeps no bounds across a division, and the optimiser deletes any test that would give
//! them back. So `table[hash % 10]` needs a test that only the verifier sees.

use super::Pass;
use super::bounds::unsigned_bound;
use super::scratch::must_be_bounded;
use crate::Code;
use crate::ir::{Binary, Op, Operand};

/// An index is seldom further from its division, and unreachable code may define a value by itself.
const MAX_STEPS: usize = 8;

impl Pass<'_> {
    /// Bounds each division that an index or a size of the instruction at `index` comes straight from.
    pub(super) fn bound_quotients(&mut self, index: usize) {
        let op = &self.instruction(index).op;
        if matches!(op, Op::Compare { .. }) {
            return;
        }
        for value in must_be_bounded(self.rewriter, self.id, op) {
            if let Some(quotient) = self.quotient_behind(value, MAX_STEPS) {
                self.bound_quotient(quotient);
            }
        }
    }

    fn quotient_behind<'o>(&'o self, value: &'o Operand, steps: usize) -> Option<usize> {
        let behind = |value| self.quotient_behind(value, steps.checked_sub(1)?);
        match self.function.definition(value)? {
            Op::Binary { opcode: Binary::Divide | Binary::Remainder, .. } => value.local(),
            Op::Binary {
                opcode: Binary::Add | Binary::Multiply | Binary::ShiftLeft, left, ..
            } => behind(left),
            Op::Cast { value, .. } => behind(value),
            _ => None,
        }
    }

    fn bound_quotient(&mut self, index: usize) {
        let (division, flow) = (self.instruction(index), &self.rewriter.flows[self.id]);
        let most = unsigned_bound(self.function, flow, index);
        let Some(most) = most.filter(|&most| most < i32::MAX as u64) else { return };
        let Some((_, operation)) = division.text.split_once(" = ") else { return };
        let mut code = self.code(index);
        let unbounded = format!("%{}", code.fresh());
        code.keep_as(format!("{unbounded} = {operation}"));
        let wide = code.convert(&unbounded, &division.ty, "i64");
        let bounded = code.at_most(&wide, most);
        code.define(division, &bounded, "i64");
        code.into_replacement(index, &mut self.edits);
        let problem =
            "the verifier does not know the range of this division, which gives an index or a size";
        let by_hand = "pass the result through `barrier_var`, and then test it";
        self.record(
            index,
            Code::Unbounded,
            [problem.into(), format!("it is shown to be at most {most}"), by_hand.into()],
        );
    }
}
