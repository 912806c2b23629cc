//! The frames at an address.

use elfwright_dwarf::{MAX_INLINE_DEPTH, Slice};
use elfwright_elf::View;

use super::pclntab::{Function, InlinedCall, Pclntab};
use crate::address::FileAddress;
use crate::answer::Frame;
use crate::reason::Reason;

/// Go's table, with all that it takes to use it.
pub(crate) struct GoTable {
    pub(super) pclntab: Pclntab,
    /// The trees of inlined calls, if they are at hand.
    pub(super) trees: Option<View>,
}

impl GoTable {
    /// The innermost first; none outside Go's code. Without the trees there is one frame, whose
    /// line is that of the innermost call.
    pub(crate) fn frames(&self, FileAddress(address): FileAddress) -> Result<Vec<Frame>, Reason> {
        let Some(function) = self.pclntab.function_at(address)? else { return Ok(Vec::new()) };
        let (mut frames, mut offset) = (Vec::new(), address.wrapping_sub(function.start));
        while frames.len() < MAX_INLINE_DEPTH {
            let call = self.call_at(&function, offset)?;
            frames.push(self.pclntab.frame(&function, call.as_ref(), offset)?);
            let Some(call) = call else { return Ok(frames) };
            offset = call.site.into();
        }
        Err(Reason::damaged("Go's inlined calls form a cycle"))
    }

    pub(crate) fn memory_use(&self) -> usize {
        self.pclntab.memory_use() + self.trees.as_ref().map_or(0, View::size)
    }

    fn call_at(&self, function: &Function, offset: u64) -> Result<Option<InlinedCall>, Reason> {
        let Some(trees) = &self.trees else { return Ok(None) };
        self.pclntab.call_at(Slice::new(trees.all()?, self.pclntab.endian), function, offset)
    }
}
