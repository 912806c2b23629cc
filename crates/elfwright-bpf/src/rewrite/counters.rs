//! The counters of loops. The verifier follows a loop round by round, and so knows their values.

use crate::ir::{Binary, ControlFlow, Function, Op, Operand, Relation};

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

/// If the comparison at `index` ends a loop once its counter, which goes up by one, equals its limit:
/// the first value that it compares.
pub(super) fn first_in_final_test(
    function: &Function,
    flow: &ControlFlow,
    index: usize,
) -> Option<u64> {
    let Op::Compare { predicate, left, .. } = &function.instructions[index].op else {
        return None;
    };
    let Op::Binary { opcode: Binary::Add, right: step, .. } = function.definition(left)? else {
        return None;
    };
    let phi = counter(function, left).filter(|_| step.integer() == Some(1))?;
    let Op::Phi(incoming) = &function.instructions[phi].op else { return None };
    let [a, b] = &incoming[..] else { return None };
    let ((start, _), (next, latch)) = if a.0.integer().is_some() { (a, b) } else { (b, a) };
    let (condition, holds) = flow.condition_of_edge(function, *latch, phi)?;
    let goes_on_while = if holds { predicate.relation } else { predicate.relation.negated() };
    let is_final_test = condition.local() == Some(index)
        && next.local() == left.local()
        && goes_on_while == Relation::NotEqual;
    u64::try_from(start.integer()?).ok().filter(|_| is_final_test).map(|start| start + 1)
}
