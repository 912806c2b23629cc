//! Source lines, for an object that has no `.BTF.ext`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use elfwright_dwarf::{Position, Unit};

use super::{Address, FrameInfo};
use crate::Location;

impl FrameInfo<'_> {
    /// The line of the instruction at `address`, in the function that begins at `start`. One that
    /// the compiler gave no line gets that of the nearest before it.
    pub(crate) fn location(&self, start: Address, address: Address) -> Option<Location> {
        let (start, address) = (self.in_dwarf(start), self.in_dwarf(address));
        self.units.iter().find_map(|unit| {
            for (row_start, position) in unit.lines().ok()?.back_from(address) {
                if position.line != 0 {
                    return location_in(unit, position);
                }
                if row_start <= start {
                    break;
                }
            }
            None
        })
    }
}

pub(super) fn location_in(unit: &Unit, position: Position) -> Option<Location> {
    let file = OsStr::from_bytes(unit.path(position.file)?.as_bytes()).into();
    Some(Location { file, line: position.line, column: position.column, text: None })
}
