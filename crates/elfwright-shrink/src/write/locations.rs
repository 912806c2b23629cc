//! The location lists of one unit, each with the views that gcc puts before it.

use foldhash::HashMap;
use gimli::constants::DW_LLE_end_of_list;

use super::buffer::Buffer;
use super::expression;
use super::ranges::begin_lists;
use super::targets::Destination;
use crate::obstacle::{Obstacle, Result};
use crate::read::{
    AddressRange, Cursor, Head, ListEntry, Operations, Unit, Value, read_list_entry,
};

/// Where a list and its views have been written.
#[derive(Clone, Copy)]
pub(super) struct WrittenList {
    pub(super) views: u32,
    pub(super) list: u32,
}

#[derive(Default)]
pub(super) struct LocationLists<'a> {
    pub(super) output: Buffer,
    /// By the bytes of the views and of the list.
    written: HashMap<(&'a [u8], &'a [u8]), WrittenList>,
    entries: Vec<ListEntry<'a>>,
}

impl<'a> LocationLists<'a> {
    pub(super) fn reset(&mut self, is_big_endian: bool) {
        self.output.clear();
        self.output.is_big_endian = is_big_endian;
        self.written.clear();
    }

    pub(super) fn add(
        &mut self,
        unit: &Unit<'a>,
        list: Value,
        views: Option<Value>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<WrittenList> {
        let start = unit.location_list(list)?;
        let mut cursor = start;
        self.entries.clear();
        let mut is_self_contained = !(unit.is_split && unit.encoding.version < 5);
        while let Some(entry) = read_list_entry(unit, &mut cursor)? {
            if let Some(expression) = entry.expression.filter(|_| is_self_contained) {
                is_self_contained =
                    Operations::new(expression, unit.encoding).are_self_contained()?;
            }
            self.entries.push(entry);
        }
        let bytes = cursor.since(start);
        let views =
            views.map_or(Ok(&[][..]), |views| self.read_views(unit.location_list(views)?))?;
        if let Some(&written) = self.written.get(&(views, bytes)) {
            return Ok(written);
        }

        begin_lists(&mut self.output, unit.encoding);
        let written =
            WrittenList { views: self.output.len(), list: self.output.len() + views.len() as u32 };
        self.output.raw(views);
        if is_self_contained {
            self.output.raw(bytes);
        } else {
            self.rewrite_entries(unit, destination)?;
        }
        self.written.insert((views, bytes), written);
        Ok(written)
    }

    /// Nothing ends the views: there are two numbers for each entry of the list that has a range.
    fn read_views(&self, start: Cursor<'a>) -> Result<&'a [u8]> {
        let mut cursor = start;
        for _ in self.entries.iter().filter(|entry| entry.has_views) {
            cursor.skip_leb()?;
            cursor.skip_leb()?;
        }
        Ok(cursor.since(start))
    }

    fn rewrite_entries(
        &mut self,
        unit: &Unit<'a>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<()> {
        let (encoding, output) = (unit.encoding, &mut self.output);
        let pair = |output: &mut Buffer, first, second| {
            output.number(encoding.address_size, first);
            output.number(encoding.address_size, second);
        };
        if unit.is_split && encoding.version < 5 && unit.root.base_address != 0 {
            pair(output, encoding.max_address(), 0);
        }
        for entry in &self.entries {
            match entry.head {
                Head::Copy(bytes) => output.raw(bytes),
                // Two zeros would end the list.
                Head::Absolute(AddressRange { start: 0, end: 0 }) => pair(output, 1, 1),
                Head::Absolute(range) => pair(output, range.start, range.end),
            }
            let Some(expression) = entry.expression else { continue };
            let expression = expression::rewrite(unit, expression, destination)?;
            if encoding.version < 5 {
                let too_long = |_| Obstacle::past_limit("an expression of more than 64 KiB");
                output.u16(expression.len().try_into().map_err(too_long)?);
            } else {
                output.uleb(expression.len().into());
            }
            output.append(&expression);
        }
        if encoding.version < 5 {
            pair(output, 0, 0)
        } else {
            output.u8(DW_LLE_end_of_list.0)
        }
        Ok(())
    }
}
