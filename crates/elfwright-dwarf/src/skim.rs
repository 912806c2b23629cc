//! Passes over the entries that a scan has no use for, which are nearly all.
//!
//! gimli looks at each attribute of an entry that it skips. Here each abbreviation is boiled down
//! once to a few [`Step`]s, and for most entries that leaves one addition. Whatever is unusual or
//! damaged is left to gimli: the skimmer just stops in front of it.

use std::ops::Range;

use gimli::{Abbreviation, AttributeSpecification, Endianity, UnitOffset};

use crate::sections::Slice;

/// Compilers number their abbreviations from one, without gaps.
const MAX_CODE: usize = 1 << 16;
const MAX_ATTRIBUTES: usize = 64;

/// What a scan wants done with an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Read,
    /// Pass it, and go on with its children.
    Enter,
    /// Pass its children too, if it says where they end.
    Skip,
}

#[derive(Clone, Copy)]
enum Step {
    Bytes(u16),
    Leb128,
    String,
    /// After its length as a LEB128, or as a byte.
    Block,
    ShortBlock,
    /// Go to the offset in four bytes, or in a LEB128.
    Sibling,
    ShortSibling,
}

#[derive(Clone)]
enum Plan {
    Unknown,
    Stop,
    Fixed(u16),
    /// A part of [`Skimmer::steps`].
    Steps(Range<u32>),
}

pub(crate) struct Skimmer<'u, 'a, F> {
    unit: &'u gimli::Unit<Slice<'a>>,
    /// The unit's entries, and the offset of the first.
    entries: Slice<'a>,
    base: usize,
    interest_in: F,
    /// By the code of an abbreviation.
    plans: Vec<Plan>,
    steps: Vec<Step>,
}

impl<'u, 'a, F: Fn(&Abbreviation) -> Interest> Skimmer<'u, 'a, F> {
    pub(crate) fn new(unit: &'u gimli::Unit<Slice<'a>>, interest_in: F) -> gimli::Result<Self> {
        let root = unit.root_offset();
        // Code zero ends a list of children.
        let (entries, plans) = (unit.range_from(root..)?, vec![Plan::Fixed(0)]);
        Ok(Self { unit, entries, base: root.0, interest_in, plans, steps: Vec::new() })
    }

    /// The first entry from `start` on that the caller has to read itself, if there is one.
    pub(crate) fn next_from(&mut self, start: UnitOffset) -> Option<UnitOffset> {
        let (bytes, mut at) = (self.entries.slice(), start.0 - self.base);
        while at < bytes.len() {
            match self.pass(bytes, at).filter(|&next| next <= bytes.len()) {
                Some(next) => at = next,
                None => return Some(UnitOffset(self.base + at)),
            }
        }
        None
    }

    /// Where the entry after the one at `at` starts.
    #[inline(always)]
    fn pass(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        let code = leb128(bytes, &mut at)?;
        if matches!(self.plans.get(code), None | Some(Plan::Unknown)) {
            self.learn(code)?;
        }
        let steps = match &self.plans[code] {
            Plan::Fixed(size) => return Some(at + usize::from(*size)),
            Plan::Steps(steps) => &self.steps[steps.start as usize..steps.end as usize],
            Plan::Unknown | Plan::Stop => return None,
        };
        for step in steps {
            let len = match *step {
                Step::Bytes(size) => size.into(),
                Step::Leb128 => bytes.get(at..)?.iter().position(|&byte| byte < 0x80)? + 1,
                Step::String => bytes.get(at..)?.iter().position(|&byte| byte == 0)? + 1,
                Step::Block => leb128(bytes, &mut at)?,
                Step::ShortBlock => usize::from(*bytes.get(at)?) + 1,
                Step::Sibling => {
                    let sibling =
                        gimli::Reader::endian(&self.entries).read_u32(bytes.get(at..at + 4)?);
                    return self.forwards(sibling as usize, at + 4);
                }
                Step::ShortSibling => return self.forwards(leb128(bytes, &mut at)?, at),
            };
            at += len;
        }
        Some(at)
    }

    /// A damaged sibling that leads backwards would make the walk endless.
    fn forwards(&self, sibling: usize, here: usize) -> Option<usize> {
        sibling.checked_sub(self.base).filter(|next| (here..self.entries.len()).contains(next))
    }

    #[cold]
    fn learn(&mut self, code: usize) -> Option<()> {
        let abbreviation = self.unit.abbreviations.get(code as u64).filter(|_| code < MAX_CODE)?;
        let first = self.steps.len();
        let plan = match (self.add_steps(abbreviation), &self.steps[first..]) {
            (None, _) => Plan::Stop,
            (_, []) => Plan::Fixed(0),
            (_, [Step::Bytes(size)]) => Plan::Fixed(*size),
            _ => Plan::Steps(first as u32..self.steps.len() as u32),
        };
        self.plans.resize(self.plans.len().max(code + 1), Plan::Unknown);
        self.plans[code] = plan;
        Some(())
    }

    fn add_steps(&mut self, abbreviation: &Abbreviation) -> Option<()> {
        let (interest, first) = ((self.interest_in)(abbreviation), self.steps.len());
        if interest == Interest::Read || abbreviation.attributes().len() > MAX_ATTRIBUTES {
            return None;
        }
        for attribute in abbreviation.attributes() {
            if interest == Interest::Skip && attribute.name() == gimli::DW_AT_sibling {
                self.steps.push(match attribute.form() {
                    gimli::DW_FORM_ref4 => Step::Sibling,
                    gimli::DW_FORM_ref_udata => Step::ShortSibling,
                    _ => return None,
                });
                break;
            }
            match (self.step_over(attribute)?, self.steps[first..].last_mut()) {
                (Step::Bytes(0), _) => {}
                (Step::Bytes(more), Some(Step::Bytes(size))) => *size += more,
                (step, _) => self.steps.push(step),
            }
        }
        Some(())
    }

    fn step_over(&self, attribute: &AttributeSpecification) -> Option<Step> {
        if let Some(size) = attribute.size(&self.unit.header) {
            return Some(Step::Bytes(size as u16));
        }
        match attribute.form() {
            gimli::DW_FORM_udata
            | gimli::DW_FORM_sdata
            | gimli::DW_FORM_ref_udata
            | gimli::DW_FORM_strx
            | gimli::DW_FORM_addrx
            | gimli::DW_FORM_loclistx
            | gimli::DW_FORM_rnglistx
            | gimli::DW_FORM_GNU_str_index
            | gimli::DW_FORM_GNU_addr_index => Some(Step::Leb128),
            gimli::DW_FORM_string => Some(Step::String),
            gimli::DW_FORM_exprloc | gimli::DW_FORM_block => Some(Step::Block),
            gimli::DW_FORM_block1 => Some(Step::ShortBlock),
            _ => None,
        }
    }
}

/// Reads one of up to four bytes.
#[inline(always)]
fn leb128(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut number = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
