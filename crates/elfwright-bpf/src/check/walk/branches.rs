//! Which ways the verifier goes at a branch, and what it learns on each.

use super::arithmetic::{size_of, truncated};
use super::held::{Free, Held, Pointer, Region, Spread, mask_of};
use super::path::{Path, Tested};
use crate::object::{Condition, Width};

/// A counter that runs up to a number this large takes the verifier past its million instructions.
const ENDLESS: u64 = 1 << 24;

/// Whether the verifier goes one way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Never,
    Surely,
    /// Unless something that is settled at load time rules it out.
    Guarded,
    /// It may know what is not known here.
    Perhaps,
}

/// A branch, with its operands in the order that is easiest to judge.
#[derive(Clone, Copy)]
pub(super) struct Test {
    condition: Condition,
    size: i64,
    left: Held,
    right: Held,
}

impl Test {
    pub(super) fn new(condition: Condition, width: Width, left: Held, right: Held) -> Self {
        let size = size_of(width);
        let (left, right) = (truncated(left, size), truncated(right, size));
        let is_backwards = matches!(
            (left, right),
            (Held::Constant(_) | Held::Pointer(Pointer { region: Region::PacketEnd, .. }), _)
                | (Held::Setting { .. }, Held::Free(_))
        );
        match is_backwards {
            true => Self { condition: condition.mirrored(), size, left: right, right: left },
            false => Self { condition, size, left, right },
        }
    }

    fn is_equality(self) -> bool {
        matches!(self.condition, Condition::Equal | Condition::NotEqual)
    }

    /// What holds on one way, if that can be said.
    fn holding(self, is_taken: bool) -> Option<Condition> {
        if is_taken { Some(self.condition) } else { self.condition.negated() }
    }

    /// The outcome, if both operands are constants.
    pub(super) fn outcome(self) -> Option<bool> {
        let (Held::Constant(left), Held::Constant(right)) = (self.left, self.right) else {
            return None;
        };
        let order = |signed: bool| match (signed, self.size) {
            (true, 4) => (left as i32).cmp(&(right as i32)),
            (true, _) => left.cmp(&right),
            (false, _) => (left as u64).cmp(&(right as u64)),
        };
        Some(match self.condition {
            Condition::Equal => left == right,
            Condition::NotEqual => left != right,
            Condition::Less { signed } => order(signed).is_lt(),
            Condition::AtMost { signed } => order(signed).is_le(),
            Condition::Greater { signed } => order(signed).is_gt(),
            Condition::AtLeast { signed } => order(signed).is_ge(),
            Condition::AnyBit => left & right != 0,
        })
    }

    /// Whether a loop that passes it again and again may come to an end for the verifier.
    pub(super) fn may_end_a_loop(self, path: &Path) -> bool {
        match (self.left, self.right) {
            (Held::Free(number), Held::Constant(_)) => {
                path.tested(number) != Tested::Never && number.mask < ENDLESS
            }
            (Held::Free(_), Held::Free(_))
            | (_, Held::Pointer(Pointer { region: Region::PacketEnd, .. })) => false,
            (Held::Pointer(Pointer { region: Region::Memory(memory), .. }), _) => {
                !memory.may_be_null
            }
            _ => true,
        }
    }

    /// Judges one way, and has `path` learn what the verifier does on it.
    pub(super) fn follow(self, path: &mut Path, is_taken: bool) -> Way {
        let holds = self.holding(is_taken);
        match (self.left, self.right) {
            (Held::Pointer(pointer), Held::Constant(0)) if self.is_equality() => {
                let is_null = holds == Some(Condition::Equal);
                match pointer.region {
                    Region::Memory(memory) if memory.may_be_null => {
                        path.settle(memory.identity, is_null)
                    }
                    _ if is_null => return Way::Never,
                    _ => {}
                }
                Way::Surely
            }
            (Held::Pointer(pointer), Held::Pointer(Pointer { region: Region::PacketEnd, .. })) => {
                against_end(path, pointer, holds)
            }
            (Held::Free(number), Held::Constant(constant)) => {
                self.against_constant(path, number, constant, holds)
            }
            (Held::Free(ours), Held::Free(theirs)) => {
                let is_untested =
                    |it: Free| it.spread == Spread::Even && path.tested(it) == Tested::Never;
                let is_open = |it: Free| is_untested(it) && it.mask >= mask_of(4);
                let is_sure = match self.is_equality() {
                    true => {
                        is_open(ours)
                            || is_open(theirs)
                            || (is_untested(ours)
                                && is_untested(theirs)
                                && ours.mask == theirs.mask)
                    }
                    false => is_untested(ours) && is_untested(theirs),
                };
                if holds != Some(Condition::NotEqual) {
                    [ours, theirs].into_iter().for_each(|it| path.note_test(it, Tested::Bounded));
                }
                if is_sure && ours.identity != theirs.identity { Way::Surely } else { Way::Perhaps }
            }
            (Held::Free(number), Held::Setting { .. }) => {
                let is_open = number.spread == Spread::Even && path.tested(number) == Tested::Never;
                path.note_test(number, Tested::Bounded);
                match (is_open, self.is_equality()) {
                    (true, true) => Way::Surely,
                    (true, false) => Way::Guarded,
                    (false, _) => Way::Perhaps,
                }
            }
            (Held::Setting { source, .. }, Held::Constant(_))
                if !path.learnt.settings.contains(&source) =>
            {
                path.learnt.settings.push(source);
                Way::Guarded
            }
            _ => Way::Perhaps,
        }
    }

    fn against_constant(
        self,
        path: &mut Path,
        number: Free,
        constant: i64,
        holds: Option<Condition>,
    ) -> Way {
        let (tested, limit) = (path.tested(number), constant as u64);
        let is_new = match tested {
            Tested::Never => true,
            Tested::UpTo(earlier) => limit > earlier && limit < ENDLESS,
            Tested::SignedAtMost | Tested::AtMost | Tested::Bounded => false,
        };
        let rules_out_only_less = limit < ENDLESS
            && matches!(
                holds,
                Some(Condition::NotEqual | Condition::Greater { .. } | Condition::AtLeast { .. })
            );
        let learnt = match holds {
            _ if rules_out_only_less && is_new => Tested::UpTo(limit),
            Some(Condition::Less { signed } | Condition::AtMost { signed })
                if tested == Tested::Never && (1..ENDLESS).contains(&limit) =>
            {
                if signed && number.mask == mask_of(self.size) {
                    Tested::SignedAtMost
                } else {
                    Tested::AtMost
                }
            }
            _ => Tested::Bounded,
        };
        path.note_test(number, learnt);
        match is_new && self.has_values_on_both_sides(number, constant) {
            // The verifier knows of some typed pointers that they are not null.
            true if number.typed.is_some() && constant == 0 && holds == Some(Condition::Equal) => {
                Way::Guarded
            }
            true => Way::Surely,
            false => Way::Perhaps,
        }
    }

    fn has_values_on_both_sides(self, number: Free, constant: i64) -> bool {
        let (mask, limit) = (number.mask, constant as u64);
        let signed_value = if self.size == 4 { i64::from(constant as i32) } else { constant };
        let may_be_negative = mask > mask_of(self.size) >> 1;
        match (number.spread, self.condition) {
            (Spread::Scaled, _) => false,
            (Spread::Status, _) if !(-1..=1).contains(&signed_value) => false,
            (_, Condition::Equal | Condition::NotEqual) => limit & !mask == 0,
            (_, Condition::AnyBit) => limit & mask != 0,
            (_, Condition::Less { signed } | Condition::AtLeast { signed }) => {
                (signed && may_be_negative) || (1..=mask).contains(&limit)
            }
            (_, Condition::AtMost { signed } | Condition::Greater { signed }) => {
                (signed && may_be_negative) || limit < mask
            }
        }
    }
}

fn against_end(path: &mut Path, pointer: Pointer, holds: Option<Condition>) -> Way {
    let (Region::Packet(place), facts) = (pointer.region, &mut path.learnt.packet) else {
        return Way::Perhaps;
    };
    let way = if facts.has_passed_end { Way::Perhaps } else { Way::Surely };
    let extra = match holds {
        Some(Condition::AtMost { signed: false }) => 0,
        Some(Condition::Less { signed: false }) => 1,
        Some(Condition::Greater { signed: false } | Condition::AtLeast { signed: false }) => {
            facts.has_passed_end = true;
            return way;
        }
        _ => return Way::Perhaps,
    };
    match pointer.offset {
        Some(offset) => facts.lengths.push((place, offset.saturating_add(extra))),
        None => facts.is_vague = true,
    }
    way
}
