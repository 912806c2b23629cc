//! Finds the sizes that are larger than the variable that a helper is given.

use std::cmp::Reverse;
use std::ops::Range;

use super::Checker;
use super::facts::BufferUse;
use super::value::Base;
use crate::Diagnostic;
use crate::object::{Address, FrameInfo, Variable};
use crate::overrun::Overrun;

/// Some instructions, and a variable that is in scope at them with its position in the frame's list.
type InScope<'a> = (Range<usize>, usize, &'a Variable);

impl Checker<'_> {
    /// Each with its instruction. Buffers are in the order of the code, so one sweep finds what is in
    /// scope at each.
    pub(super) fn overruns(&self, id: usize) -> impl Iterator<Item = (usize, Diagnostic)> {
        let whole = self.variables[id].iter().enumerate().filter(|(_, it)| it.is_whole);
        let mut ahead: Vec<InScope> = whole
            .flat_map(|(position, it)| it.scope().map(move |code| (code, position, it)))
            .collect();
        ahead.sort_unstable_by_key(|(code, ..)| Reverse(code.start));
        let mut in_scope = Vec::new();
        self.graph.facts[id].buffers.iter().filter_map(move |buffer| {
            while let Some(next) = ahead.pop_if(|(code, ..)| code.start <= buffer.at) {
                in_scope.push(next);
            }
            in_scope.retain(|(code, ..)| code.contains(&buffer.at));
            let mut finding = self.overrun(buffer, &in_scope)?;
            if let Some(callee) = buffer.through {
                finding =
                    finding.note(format!("`{}` passes it on to the helper", self.name(callee)));
            }
            let end = buffer.pointer.min.saturating_add(buffer.size.min);
            if buffer.pointer.base == Base::Frame
                && end <= 0
                && self.dwarf.as_ref().is_some_and(FrameInfo::is_from_old_clang)
            {
                finding = finding.into_warning(
                    "a clang before 14 may leave out a larger variable that shares the slot",
                );
            }
            Some((buffer.at, finding))
        })
    }

    fn overrun(&self, buffer: &BufferUse, in_scope: &[InScope]) -> Option<Diagnostic> {
        let BufferUse { helper, access, pointer, size, .. } = *buffer;
        let (variable, type_name, variable_size, offset) = match pointer.base {
            _ if size.base != Base::Zero => return None,
            Base::Frame => {
                let it = holder(in_scope, pointer.min)?;
                (&*it.name, Some(&*it.type_name), it.size, pointer.min.abs_diff(it.offset))
            }
            Base::Section(section) => {
                let at = |offset| Address { section, offset };
                let range = at(0)..=at(pointer.min.try_into().ok()?);
                let (start, it) = self.graph.object.globals.range(range).next_back()?;
                (&*it.name, None, it.size, pointer.min as u64 - start.offset)
            }
            _ => return None,
        };
        // The low end of a range may be an artefact, unless it is just where a variable starts.
        let room = variable_size
            .checked_sub(offset)
            .filter(|&room| room > 0 && (pointer.is_exact() || offset == 0))?;
        let is_upper_bound = size.min <= room as i64;
        // A bound that may come from the width of a type is not one that the program set.
        let is_meant = size.max != u8::MAX.into() && size.max < u16::MAX.into();
        let size = if is_upper_bound { size.max } else { size.min }.try_into().ok()?;
        let is_overrun = size > room && (!is_upper_bound || (is_meant && pointer.is_exact()));
        let overrun = Overrun {
            helper,
            access,
            size,
            is_upper_bound,
            variable,
            type_name,
            variable_size,
            offset,
        };
        is_overrun.then(|| overrun.diagnostic())
    }
}

/// Of variables that share a slot, the roomiest, so that doubt raises no alarm.
fn holder<'a>(in_scope: &[InScope<'a>], offset: i64) -> Option<&'a Variable> {
    let holders = in_scope.iter().filter(|(.., it)| it.bytes().contains(&offset));
    holders.max_by_key(|(_, position, it)| (it.bytes().end, position)).map(|&(.., it)| it)
}
