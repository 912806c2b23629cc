//! Works out how far a call to `memset` or its kin may reach, in terms that the verifier can follow.

use super::Pass;
use super::bounds::upper_bound;
use super::loops::{Cursor, Index, Length};
use super::probes::Probe;
use crate::ir::{Binary, Op, Operand, Snippet};
use crate::{Code, Diagnostic, Thousands};

/// The longest that a call may be, if its length is constant and if it is not.
pub(super) struct Longest {
    pub(super) constant: u64,
    pub(super) variable: u64,
}

impl Pass<'_> {
    /// The widest access that all of `pointers` are aligned for.
    pub(super) fn width(&self, pointers: &[&Operand]) -> u64 {
        let align = |pointer: &&Operand| match self.origin(pointer).place() {
            Some((local, offset)) if self.plan.moved.contains(&local) => {
                1 << (offset | 8).trailing_zeros()
            }
            _ => pointer.align,
        };
        pointers.iter().map(align).fold(8, u64::min)
    }

    /// The length, and the most that it can be.
    pub(super) fn length(
        &self,
        code: &mut Snippet,
        index: usize,
        name: &str,
        pointers: &[&Operand],
        length: &Operand,
        longest: Longest,
    ) -> Result<(Length, u64), Box<Diagnostic>> {
        let room = pointers.iter().filter_map(|pointer| self.origin(pointer).room()).min();
        let refusal = |message| Diagnostic::error(Code::MemoryCall, message);
        let Some(bytes) = length.integer().map(|it| it as u64) else {
            let bound = room.into_iter().chain(self.bound(length, index)).min();
            let bound = bound.filter(|&bound| bound <= longest.variable).ok_or_else(|| {
                let most = Thousands(longest.variable);
                refusal(format!("the length of this {name} has no bound that the verifier could accept"))
                    .help(format!("test it first against a constant of at most {most}, as in `if (n > sizeof(buf)) return 0;`"))
            })?;
            let number = code.number(length);
            let number = code.untied(&number);
            return Ok((Length::Bounded(code.at_most(&number, bound)), bound));
        };
        if let Some(room) = room.filter(|&room| room < bytes).map(Thousands) {
            let message = format!(
                "this {name} covers {} bytes of a variable that holds {room}",
                Thousands(bytes)
            );
            return Err(Diagnostic::error(Code::Overrun, message)
                .help(format!("pass a length of at most {room}"))
                .into());
        }
        if bytes > longest.constant {
            let message = format!(
                "a {name} of over {} bytes is too long for the verifier",
                Thousands(longest.constant)
            );
            return Err(refusal(message).help("do it in parts with `bpf_loop`").into());
        }
        Ok((Length::Constant { bytes, width: self.width(pointers) }, bytes))
    }

    pub(super) fn bound(&self, value: &Operand, index: usize) -> Option<u64> {
        upper_bound(self.function, &self.rewriter.flows[self.id], value, index)
    }

    pub(super) fn cursor(
        &self,
        code: &mut Snippet,
        index: usize,
        pointer: &Operand,
        length: &Operand,
        probe: Option<Probe>,
    ) -> Cursor {
        let indexed = (probe.is_none() && length.integer().is_none())
            .then(|| self.indexed(code, index, pointer, length));
        indexed.flatten().unwrap_or_else(|| Cursor {
            base: code.address(pointer),
            index: None,
            probe,
        })
    }

    /// In `memset(buf + n, 0, size - n)`, which clang also makes of a `memset` and a `memcpy`, the
    /// verifier would add the greatest offset to the greatest length. So their sum gets a bound.
    fn indexed(
        &self,
        code: &mut Snippet,
        index: usize,
        pointer: &Operand,
        length: &Operand,
    ) -> Option<Cursor> {
        let Op::Offset { element, base, indices } =
            self.function.definition(self.function.uncast(pointer))?
        else {
            return None;
        };
        let (variable, fixed) =
            indices.split_last().filter(|_| self.origin(pointer).offset.get().is_none())?;
        let offset_with = |last| self.rewriter.module.types.offset_after(element, fixed, last);
        let start =
            offset_with(0).filter(|_| variable.local().is_some() && variable.ty == "i64")?;
        let stride = offset_with(1)?.checked_sub(start)?;
        let origin = self.origin(base);
        let by_size = origin
            .offset
            .get()
            .and(origin.room())
            .and_then(|room| room.checked_add_signed(start.checked_neg()?));
        let by_length = || {
            self.remainder_of(length, variable).filter(|_| stride == 1).or_else(|| {
                let sum = self.bound(variable, index)?.checked_mul(stride.try_into().ok()?)?;
                sum.checked_add(self.bound(length, index)?)
            })
        };
        let last =
            by_size.or_else(by_length)?.checked_sub(1).filter(|&last| last < i32::MAX as u64)?;
        let base = code.address(base);
        let value = code.value(format_args!("mul i64 {}, {stride}", variable.text));
        Some(Cursor {
            base: code.offset(&base, start),
            index: Some(Index { value, last }),
            probe: None,
        })
    }

    /// The constant `size`, if `length` is `size - offset` or else zero.
    fn remainder_of(&self, length: &Operand, offset: &Operand) -> Option<u64> {
        let definition = |value| self.function.definition(self.function.unextended(value));
        let difference = match definition(length)? {
            Op::Select { values: [zero, other] | [other, zero], .. }
                if zero.integer() == Some(0) =>
            {
                definition(other)?
            }
            other => other,
        };
        let (size, taken) = match difference {
            Op::Binary { opcode: Binary::Subtract, left, right } => (left, right),
            Op::Call(call) if call.name().starts_with("llvm.usub.sat.") => {
                (call.arguments.first()?, call.arguments.get(1)?)
            }
            _ => return None,
        };
        let is_offset =
            self.function.unextended(taken).text == self.function.unextended(offset).text;
        size.integer().filter(|_| is_offset)?.try_into().ok()
    }
}
