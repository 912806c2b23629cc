//! A table of abbreviations that grows as entries are written.

use foldhash::HashMap;
use gimli::{DwAt, DwForm, DwTag};

use super::buffer::{push_sleb, push_uleb};

#[derive(Default)]
pub(super) struct AbbreviationTable {
    /// Without the zero that ends it.
    pub(super) bytes: Vec<u8>,
    codes: HashMap<Box<[u8]>, u32>,
    /// The abbreviation of the entry that is being written, as it is encoded.
    current: Vec<u8>,
}

impl AbbreviationTable {
    #[inline(always)]
    pub(super) fn begin(&mut self, tag: DwTag, has_children: bool) {
        self.current.clear();
        push_uleb(&mut self.current, tag.0.into());
        self.current.push(has_children.into());
    }

    #[inline(always)]
    pub(super) fn add(&mut self, name: DwAt, form: DwForm) {
        push_uleb(&mut self.current, name.0.into());
        push_uleb(&mut self.current, form.0.into());
    }

    /// Follows an attribute whose form is `DW_FORM_implicit_const`.
    pub(super) fn add_constant(&mut self, value: i64) {
        push_sleb(&mut self.current, value);
    }

    /// The code of the abbreviation that has been built.
    #[inline]
    pub(super) fn finish(&mut self) -> u32 {
        if let Some(&code) = self.codes.get(&self.current[..]) {
            return code;
        }
        let code = self.codes.len() as u32 + 1;
        push_uleb(&mut self.bytes, code.into());
        self.bytes.extend(&self.current);
        self.bytes.extend([0, 0]);
        self.codes.insert(self.current[..].into(), code);
        code
    }
}
