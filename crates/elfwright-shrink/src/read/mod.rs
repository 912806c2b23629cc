//! Reads DWARF for rewriting: every byte is accounted for, and anything unknown is an obstacle.
//!
//! Entries, expressions and lists are decoded here and not by gimli, because the rewriter needs
//! their raw bytes, and must skip most of them at the speed of memory.

mod abbreviations;
mod addresses;
mod aranges;
mod cursor;
mod dwarf;
mod entry;
mod expression;
mod files;
mod lines;
mod locations;
mod ranges;
mod sections;
mod split;
mod unit;
mod vocabulary;

pub(crate) use abbreviations::{Abbreviation, Traits};
pub(crate) use addresses::for_each_address;
pub(crate) use aranges::RangeSet;
pub(crate) use cursor::{Cursor, Encoding};
pub(crate) use dwarf::Dwarf;
pub(crate) use entry::{Attribute, Entries, Entry, Text, Value};
pub(crate) use expression::{Operand, Operations};
pub(crate) use lines::{LineProgram, Sequence};
pub(crate) use locations::{Head, ListEntry, read_list_entry};
pub(crate) use ranges::{AddressRange, RangeEntries, RangeEntryKind, ranges_of};
pub(crate) use sections::{REWRITTEN, Sections};
pub(crate) use unit::{Position, Unit, UnitKind};
pub(crate) use vocabulary::{
    Language, default_access, has_location_list, has_range_list, is_aggregate, is_plain_number,
    is_type, places_code,
};
