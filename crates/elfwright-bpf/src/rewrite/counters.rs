//! The counters of loops. The verifier follows a loop round by round, and so knows their values.

use crate::ir::{Binary, Function, Op, Operand};

/// What a constant is added to, to give `value`.
fn stepped(function: &Function, value: &Operand) -> Option<usize> {
    match function.definition(value)? {
        Op::Binary { opcode: Binary::Add, left, right } if right.integer().is_some() => {
            left.local()
        }
        _ => None,
    }
}

/// The `phi` of the counter that `value` is, before or after its step.
pub(super) fn counter(function: &Function, value: &Operand) -> Option<usize> {
    stepped(function, value).or(value.local()).filter(|&index| {
        match &function.instructions[index].op {
            Op::Phi(incoming) => {
                incoming.iter().any(|(next, _)| stepped(function, next) == Some(index))
            }
            _ => false,
        }
    })
}

/// The constant that `value` counts up to, if it is a counter that starts at another.
pub(super) fn limit(function: &Function, value: &Operand) -> Option<i64> {
    let phi = counter(function, function.unextended(value))?;
    let Op::Phi(incoming) = &function.instructions[phi].op else { return None };
    let is_known = |it: &Operand| it.integer().is_some() || stepped(function, it) == Some(phi);
    if !incoming.iter().all(|(value, _)| is_known(value)) {
        return None;
    }
    let limits = function.instructions.iter().filter_map(|it| match &it.op {
        Op::Compare { left, right, .. } if counter(function, left) == Some(phi) => right.integer(),
        _ => None,
    });
    limits.max().filter(|&limit| limit > 0)
}
