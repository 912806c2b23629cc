//! Tables of abbreviations, with what each one says about its entries worked out once.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use std::ops::Range;

use foldhash::HashMap;
use gimli::constants::*;

use super::cursor::Cursor;
use super::vocabulary::places_code;
use crate::obstacle::{Obstacle, Result};

/// Entries of no bytes could otherwise cost any amount of time.
const MAX_ATTRIBUTES: usize = 256;

bitflags::bitflags! {
    /// What can be told about an entry without reading it.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Traits: u8 {
        const HAS_CHILDREN = 1;
        /// It has an address, a range or a location.
        const IS_PLACED = 1 << 1;
        const HAS_DECLARATION = 1 << 2;
        /// It has a specification, an abstract origin or the target of a call.
        const HAS_ORIGIN = 1 << 3;
        const MAY_REFER_TO_OTHER_UNIT = 1 << 4;
        const HAS_NAME = 1 << 5;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Specification {
    pub(super) name: DwAt,
    pub(super) form: DwForm,
    /// For `DW_FORM_implicit_const`, an index into the table's constants.
    pub(super) constant: u32,
}

pub(crate) struct Abbreviation {
    pub(crate) tag: DwTag,
    pub(crate) traits: Traits,
    specifications: Range<u32>,
}

impl Abbreviation {
    pub(crate) fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    pub(crate) fn has_children(&self) -> bool {
        self.has(Traits::HAS_CHILDREN)
    }

    pub(crate) fn attribute_count(&self) -> usize {
        self.specifications.len()
    }

    /// Whether its entries describe a function's code.
    pub(crate) fn is_concrete_function(&self) -> bool {
        self.tag == DW_TAG_subprogram && self.has(Traits::IS_PLACED)
    }
}

#[derive(Default)]
pub(crate) struct Abbreviations {
    /// Those that are numbered from 1 with no gap, as nearly all are.
    in_order: Vec<Abbreviation>,
    others: HashMap<u64, Abbreviation>,
    specifications: Vec<Specification>,
    constants: Vec<i64>,
}

impl Abbreviations {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(bytes, false);
        let mut table = Self::default();
        while !cursor.rest.is_empty() {
            let code = cursor.uleb()?;
            if code == 0 {
                break;
            }
            let abbreviation = table.parse_one(&mut cursor)?;
            if table.get(code).is_some() {
                return Err(Obstacle::damaged(format_args!("abbreviation {code} is given twice")));
            }
            if code == table.in_order.len() as u64 + 1 {
                table.in_order.push(abbreviation);
            } else {
                table.others.insert(code, abbreviation);
            }
        }
        table.in_order.shrink_to_fit();
        table.specifications.shrink_to_fit();
        Ok(table)
    }

    fn parse_one(&mut self, cursor: &mut Cursor) -> Result<Abbreviation> {
        let tag = DwTag(read_code(cursor)?);
        let mut traits = if cursor.u8()? == 0 { Traits::empty() } else { Traits::HAS_CHILDREN };
        let start = self.specifications.len();
        loop {
            let (name, form) = (DwAt(read_code(cursor)?), DwForm(read_code(cursor)?));
            if name == DW_AT_null && form == DW_FORM_null {
                let specifications = start as u32..self.specifications.len() as u32;
                return Ok(Abbreviation { tag, traits, specifications });
            }
            if self.specifications.len() - start == MAX_ATTRIBUTES {
                return Err(Obstacle::past_limit("an entry of more than 256 attributes"));
            }
            let constant = self.constants.len() as u32;
            if form == DW_FORM_implicit_const {
                self.constants.push(cursor.sleb()?);
            }
            self.specifications.push(Specification { name, form, constant });
            traits |= traits_of(name, form);
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, code: u64) -> Option<&Abbreviation> {
        self.in_order.get((code as usize).wrapping_sub(1)).or_else(|| self.others.get(&code))
    }

    #[inline(always)]
    pub(super) fn specifications(&self, abbreviation: &Abbreviation) -> &[Specification] {
        let Range { start, end } = abbreviation.specifications;
        &self.specifications[start as usize..end as usize]
    }

    #[inline(always)]
    pub(super) fn constant(&self, specification: Specification) -> i64 {
        self.constants[specification.constant as usize]
    }
}

#[inline(always)]
fn read_code(cursor: &mut Cursor) -> Result<u16> {
    u16::try_from(cursor.uleb()?).map_err(|_| Obstacle::damaged("an abbreviation has a wild code"))
}

fn traits_of(name: DwAt, form: DwForm) -> Traits {
    let by_name = match name {
        DW_AT_name => Traits::HAS_NAME,
        DW_AT_declaration => Traits::HAS_DECLARATION,
        DW_AT_specification | DW_AT_abstract_origin | DW_AT_call_origin | DW_AT_call_parameter => {
            Traits::HAS_ORIGIN
        }
        _ if places_code(name) => Traits::IS_PLACED,
        _ => Traits::empty(),
    };
    match form {
        DW_FORM_ref_addr | DW_FORM_indirect => by_name | Traits::MAY_REFER_TO_OTHER_UNIT,
        _ => by_name,
    }
}
