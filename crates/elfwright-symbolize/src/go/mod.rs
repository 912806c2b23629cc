//! Go's own table of functions, inlined calls and lines, which even a stripped Go program has.

mod find;
mod image;
mod supplement;
mod table;

use elfwright_dwarf::{MAX_INLINE_DEPTH, Slice};
use elfwright_elf::View;
pub use supplement::carry_over_go_table;
use table::Table;

use crate::answer::Frame;
use crate::reason::Reason;

/// The table's section is called this, or in a PIE ends so.
const SECTION: &[u8] = b".gopclntab";

pub(crate) struct GoTable {
    table: Table,
    /// The trees of inlined calls, if they are at hand.
    trees: Option<View>,
}

impl GoTable {
    /// The innermost first; none outside Go's code. Without the trees there is one frame, whose
    /// line is that of the innermost call.
    pub(crate) fn frames(&self, address: u64) -> Result<Vec<Frame>, Reason> {
        let Some(function) = self.table.function_at(address)? else { return Ok(Vec::new()) };
        let (mut frames, mut offset) = (Vec::new(), address.wrapping_sub(function.start));
        while frames.len() < MAX_INLINE_DEPTH {
            let call = match &self.trees {
                Some(trees) => self.table.call_at(
                    Slice::new(trees.all()?, self.table.endian),
                    &function,
                    offset,
                )?,
                None => None,
            };
            frames.push(self.table.frame(&function, call.as_ref(), offset)?);
            let Some(call) = call else { return Ok(frames) };
            offset = call.site.into();
        }
        Err(Reason::damaged("Go's inlined calls form a cycle"))
    }
}
