//! Finds the spills that clang puts around a call to a `__bpf_fastcall` function, for the kernel to
//! remove if it inlines the call. The kernel's own search is `mark_fastcall_pattern_for_call`.

use std::collections::BTreeSet;

use super::facts::Touch;
use super::state::FRAME_POINTER;
use crate::helpers::Helper;
use crate::object::{Function, Operand, Operation};

/// The one helper that libbpf's headers declare so.
const GET_SMP_PROCESSOR_ID: Helper = Helper(8);

/// The offsets at the bottom of the frame that nothing else uses.
pub(super) fn spills(function: &Function, touches: &[Touch]) -> BTreeSet<i64> {
    let operation = |at: usize| Some(function.code.get(at)?.operation());
    let mut in_patterns = BTreeSet::new();
    for call in 0..function.code.len() {
        if !matches!(
            operation(call),
            Some(Operation::CallHelper(GET_SMP_PROCESSOR_ID) | Operation::Call(_))
        ) {
            continue;
        }
        for distance in 1..=call {
            let (before, after) = (call - distance, call + distance);
            match operation(before).zip(operation(after)) {
                Some((
                    Operation::Store {
                        base: FRAME_POINTER,
                        offset,
                        size: 8,
                        src: Operand::Register(saved @ ..=5),
                    },
                    Operation::Load { base: FRAME_POINTER, offset: from, size: 8, dst, .. },
                )) if (saved, offset) == (dst, from) => in_patterns.extend([before, after]),
                _ => break,
            }
        }
    }
    let (spills, others): (Vec<&Touch>, Vec<_>) =
        touches.iter().partition(|it| in_patterns.contains(&it.at));
    let bottom = others.iter().map(|touch| touch.offset).min().unwrap_or(0);
    spills.iter().map(|touch| touch.offset).filter(|&offset| offset < bottom).collect()
}
