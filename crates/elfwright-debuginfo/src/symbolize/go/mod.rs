//! Go's own table of functions, inlined calls and lines, which even a stripped Go program has.

mod find;
mod image;
mod table;

use elfwright_elf::{Elf, Section};
use image::Image;
use table::Table;

use crate::dwarf::{MAX_INLINE_DEPTH, Outcome, damaged};
use crate::{Frame, Located};

/// The table's section is called this, or in a PIE ends so.
const SECTION: &[u8] = b".gopclntab";

pub(crate) struct GoTable {
    table: Table,
    image: Image,
    /// Where the trees of inlined calls count from, if they are at hand.
    function_data: Option<u64>,
}

impl GoTable {
    /// The innermost first; none outside Go's code. Without the trees there is one frame, whose
    /// line is that of the innermost call.
    pub(super) fn frames(&self, address: u64) -> Outcome<Vec<Frame>> {
        let Some(function) = self.table.function_at(address)? else { return Ok(Vec::new()) };
        let (mut frames, mut offset) = (Vec::new(), address.wrapping_sub(function.start));
        while frames.len() < MAX_INLINE_DEPTH {
            let call = match self.function_data {
                Some(base) => self.table.call_at((&self.image, base), &function, offset)?,
                None => None,
            };
            frames.push(self.table.frame(&function, call.as_ref(), offset)?);
            let Some(call) = call else { return Ok(frames) };
            offset = call.site.into();
        }
        Err(damaged("Go's inlined calls form a cycle"))
    }

    /// Sees to it that `debug` has a table that needs nothing else, if `source` has one at all.
    pub(crate) fn carry_over(source: &Located, debug: &mut Elf) -> Outcome<()> {
        let find = |located| Self::find(located, || None);
        let alone = Located::alone(debug.clone());
        if matches!(find(&alone), Some(Ok(_))) {
            return Ok(());
        }
        let Some(found) = find(source).transpose()? else { return Ok(()) };
        let bytes = found.table.to_bytes()?;
        let own = debug.sections().find(|(_, section)| section.name.ends_with(SECTION));
        match own.map(|(id, _)| id).and_then(|id| debug.section_mut(id)) {
            Some(section) => section.content = bytes.into(),
            None => _ = debug.add_section(Section::new(SECTION, bytes)),
        }
        Ok(())
    }
}
