//! What arithmetic makes of numbers and pointers.

use super::held::{Free, Held, Pointer, Region, Spread, Typed, mask_of};
use super::path::{Path, Tested};
use super::{Mistake, Step};
use crate::object::{Alu, Width};

pub(super) fn size_of(width: Width) -> i64 {
    if width == Width::Bits32 { 4 } else { 8 }
}

/// The low `size` bytes of `value`.
pub(super) fn truncated(value: Held, size: i64) -> Held {
    let low = |number: i64| number & mask_of(size) as i64;
    match value {
        _ if size == 8 || value == Held::Quotient => value,
        Held::Constant(number) => Held::Constant(low(number)),
        Held::Setting { source, compiled } => Held::Setting { source, compiled: compiled.map(low) },
        Held::Free(free) if free.spread == Spread::Scaled && free.mask > mask_of(size) => {
            Held::Vague
        }
        Held::Free(free) => {
            Held::Free(Free { mask: free.mask & mask_of(size), typed: None, ..free })
        }
        _ => Held::Vague,
    }
}

pub(super) fn apply(
    path: &mut Path,
    alu: Alu,
    width: Width,
    left: Held,
    right: Held,
) -> Step<Held> {
    if alu == Alu::Add {
        path.check_null_test(left)?;
    }
    let size = size_of(width);
    let result = match (alu, left, right) {
        (Alu::Move, ..) => right,
        (Alu::Convert, ..) => Held::Unknown,
        // The width of these is in their immediate, whatever their class.
        (Alu::SwapBytes(bits), ..) => return Ok(swapped(left, i64::from(bits / 8))),
        (
            Alu::Negate,
            Held::Pointer(_) | Held::Free(Free { mask: u64::MAX, spread: Spread::Even, .. }),
            _,
        ) => Held::Free(path.any_number(size)),
        (Alu::Subtract, Held::Pointer(_), Held::Pointer(_)) => Held::Free(path.any_number(size)),
        (Alu::Add, Held::Pointer(pointer), index) | (Alu::Add, index, Held::Pointer(pointer))
            if size == 8 =>
        {
            Held::Pointer(indexed(path, pointer, index)?)
        }
        (Alu::Subtract, Held::Pointer(pointer), _) if size == 8 => {
            let distance = right.as_compiled().and_then(i64::checked_neg);
            Held::Pointer(distance.map_or(Pointer::within(pointer.region), |it| pointer.plus(it)))
        }
        (_, Held::Unknown | Held::Pointer(_) | Held::Function(_), _)
        | (_, _, Held::Unknown | Held::Pointer(_) | Held::Function(_)) => Held::Unknown,
        _ if size == 8
            && matches!(alu, Alu::Add | Alu::Subtract)
            && !(left.is_number() && right.is_number()) =>
        {
            match (left, right.as_compiled()) {
                (Held::Free(free), Some(_)) => {
                    Held::Free(Free { typed: Some(Typed::Other), ..free })
                }
                _ => Held::Unknown,
            }
        }
        _ => compute(path, alu, size, truncated(left, size), truncated(right, size)),
    };
    Ok(truncated(result, size))
}

fn swapped(value: Held, size: i64) -> Held {
    match truncated(value, size) {
        Held::Free(free) if free.spread == Spread::Even && free.mask == mask_of(size) => {
            Held::Free(Free { typed: None, ..free })
        }
        _ => Held::Vague,
    }
}

fn indexed(path: &mut Path, pointer: Pointer, index: Held) -> Step<Pointer> {
    if matches!(pointer.region, Region::Memory(memory) if memory.may_be_null) {
        return Err(Mistake::Untested.into());
    }
    if let Some(distance) = index.as_compiled() {
        return Ok(pointer.plus(distance));
    }
    Ok(match (pointer.region, path.unbounded(index)) {
        (Region::Packet(_), Some(_)) => {
            Pointer { region: Region::Packet(path.new_identity()), ..pointer }
        }
        (Region::Stack(_) | Region::Memory(_) | Region::Settings(_), Some(most)) => {
            Pointer { reach: pointer.reach.saturating_add(most), ..pointer }
        }
        _ => Pointer { offset: None, ..pointer },
    })
}

fn compute(path: &mut Path, alu: Alu, size: i64, left: Held, right: Held) -> Held {
    let folded =
        left.as_compiled().zip(right.as_compiled()).and_then(|(a, b)| fold(alu, size, a, b));
    let is_symmetric = matches!(alu, Alu::Add | Alu::Multiply | Alu::And | Alu::Or);
    if matches!(alu, Alu::Add | Alu::Subtract) {
        for operand in [left, right] {
            if let Held::Free(it) = operand
                && !path.learnt.offset.contains(&it.identity)
            {
                path.learnt.offset.push(it.identity);
            }
        }
    }
    match (left, right) {
        (Held::Constant(_), Held::Constant(_)) => folded.map_or(Held::Vague, Held::Constant),
        (Held::Setting { source, .. }, Held::Constant(_) | Held::Setting { .. })
        | (Held::Constant(_), Held::Setting { source, .. }) => {
            Held::Setting { source, compiled: folded }
        }
        _ if alu == Alu::Divide => Held::Quotient,
        (Held::Quotient, _) | (_, Held::Quotient) if alu != Alu::And => Held::Quotient,
        (Held::Free(free), _) if let Some(number) = right.as_compiled() => {
            with_constant(free, alu, size, number)
        }
        (_, Held::Free(free)) if let Some(number) = left.as_compiled().filter(|_| is_symmetric) => {
            with_constant(free, alu, size, number)
        }
        (Held::Free(a), Held::Free(b))
            if matches!(alu, Alu::Add | Alu::Subtract) && a.identity != b.identity =>
        {
            let is_open = |it: Free| {
                it.mask == mask_of(size)
                    && it.spread == Spread::Even
                    && path.tested(it) == Tested::Never
            };
            if is_open(a) || is_open(b) { Held::Free(path.any_number(size)) } else { Held::Vague }
        }
        _ => Held::Vague,
    }
}

fn fold(alu: Alu, size: i64, left: i64, right: i64) -> Option<i64> {
    let shift = right as u32 % (8 * size as u32);
    Some(match alu {
        Alu::Add => left.wrapping_add(right),
        Alu::Subtract => left.wrapping_sub(right),
        Alu::Multiply => left.wrapping_mul(right),
        Alu::And => left & right,
        Alu::Or => left | right,
        Alu::ShiftLeft => left << shift,
        Alu::ShiftRight => (left as u64 >> shift) as i64,
        Alu::ShiftRightSigned if size == 4 => i64::from(left as i32 >> shift),
        Alu::ShiftRightSigned => left >> shift,
        Alu::Negate => left.wrapping_neg(),
        _ => return None,
    })
}

fn with_constant(free: Free, alu: Alu, size: i64, number: i64) -> Held {
    let (all, shift) = (mask_of(size), number as u32 % (8 * size as u32));
    let Free { mask, spread, .. } = free;
    let is_signed = mask > all >> 1;
    let (mask, spread) = match (alu, spread) {
        (Alu::And, Spread::Even) => (mask & number as u64, spread),
        (Alu::ShiftLeft, Spread::Even | Spread::Status) => (mask << shift & all, spread),
        (Alu::ShiftRight, Spread::Even) => (mask >> shift, spread),
        // With a shift left, this extends the sign of an `int`.
        (Alu::ShiftRightSigned, Spread::Even | Spread::Status)
            if is_signed && size == 8 && shift <= 32 =>
        {
            (all, spread)
        }
        // Of a narrower signed number, only the half that is not negative is kept in mind.
        (Alu::ShiftRightSigned, Spread::Even) => ((mask & all >> 1) >> shift, spread),
        (Alu::Add | Alu::Subtract, Spread::Even) if mask == all => (mask, spread),
        (Alu::Add, Spread::Even | Spread::Scaled)
            if (0..1 << 16).contains(&number) && !is_signed =>
        {
            (mask, Spread::Scaled)
        }
        (Alu::Multiply, Spread::Even | Spread::Scaled) if number > 0 => {
            (mask.saturating_mul(number as u64), Spread::Scaled)
        }
        _ => return Held::Vague,
    };
    if mask == 0 { Held::Vague } else { Held::Free(Free { mask, spread, typed: None, ..free }) }
}
