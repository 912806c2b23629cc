//! The layout of `runtime.pcHeader`, `runtime._func` and `runtime.inlinedCall`, from Go 1.16 on.

use std::sync::Arc;

use elfwright_dwarf::Slice;
use elfwright_elf::View;
use gimli::{Endianity, Reader, RunTimeEndian};

use crate::address::FileAddress;
use crate::answer::Frame;
use crate::reason::Reason;

/// The table's section is called this, or in a PIE ends so.
pub(super) const SECTION: &[u8] = b".gopclntab";

/// The first word of a table, by the release that introduced its layout.
const GO_1_16: u32 = 0xffff_fffa;
const GO_1_18: u32 = 0xffff_fff0;
const GO_1_20: u32 = 0xffff_fff1;
pub(super) const VERSIONS: [u32; 3] = [GO_1_20, GO_1_18, GO_1_16];
/// That word and two zeros.
const MAGIC_SIZE: usize = 6;

/// `PCDATA_InlTreeIndex` and `FUNCDATA_InlTree`.
const CALL_INDEX_LIST: usize = 2;
const CALL_TREE: usize = 3;
/// The number of functions whose trees must make sense, for a base address to be believed.
const SAMPLES: usize = 8;
/// An offset of 32 bits that leads nowhere.
const NO_OFFSET: u32 = u32::MAX;
/// The size of `runtime.inlinedCall`.
const CALL_SIZE_FROM_1_20: usize = 16;
const CALL_SIZE_BEFORE_1_20: usize = 20;

/// Go calls its table this, for "program counter to line table".
pub(super) struct Pclntab {
    bytes: View,
    pub(super) endian: RunTimeEndian,
    version: u32,
    /// The size of the smallest instruction.
    quantum: u64,
    word_size: u8,
    /// From Go 1.18, the functions' addresses count from here.
    pub(super) text: u64,
    function_count: usize,
    parts: PartOffsets,
}

/// Where the parts of the table start.
struct PartOffsets {
    /// The names of functions.
    names: usize,
    /// For each unit and each of its files, an offset in `files`.
    units: usize,
    /// The paths of files.
    files: usize,
    /// Lists that give a value, such as a line, for each offset in a function's code.
    values: usize,
    /// The functions by address, and then their records.
    functions: usize,
}

pub(super) struct Function {
    pub(super) start: u64,
    name: u32,
    start_line: u32,
    unit: u32,
    /// These three are offsets of lists in [`PartOffsets::values`], or zero.
    files: u32,
    lines: u32,
    call_indices: u32,
    /// The offset of its inlined calls from `runtime.moduledata.gofunc`.
    tree: Option<u32>,
}

/// An inlined call.
pub(super) struct InlinedCall {
    name: u32,
    start_line: u32,
    /// The offset of an instruction that has the position of the call.
    pub(super) site: u32,
}

impl Pclntab {
    pub(super) fn memory_use(&self) -> usize {
        self.bytes.size()
    }

    /// The bytes that a table starts with.
    pub(super) fn magic(version: u32, endian: RunTimeEndian) -> [u8; MAGIC_SIZE] {
        let [a, b, c, d] =
            if endian.is_big_endian() { version.to_be_bytes() } else { version.to_le_bytes() };
        [a, b, c, d, 0, 0]
    }

    /// Whether the sizes of an instruction and of a word follow those bytes.
    pub(super) fn looks_right(bytes: &[u8]) -> bool {
        let Some(&[quantum, word_size]) = bytes.get(MAGIC_SIZE..MAGIC_SIZE + 2) else {
            return false;
        };
        matches!(quantum, 1 | 2 | 4) && matches!(word_size, 4 | 8)
    }

    pub(super) fn parse(bytes: View, endian: RunTimeEndian) -> Result<Self, Reason> {
        let mut header = Slice::new(bytes.all()?, endian);
        let version = header.read_u32()?;
        if !VERSIONS.contains(&version) {
            return Err(Reason::damaged(format_args!(
                "Go's table has the unknown version {version:#x}"
            )));
        }
        let _zeros = header.read_u16()?;
        let (quantum, word_size) = (header.read_u8()?.into(), header.read_u8()?);
        let mut word = || header.read_address(word_size);
        let (function_count, _file_count) = (word()? as usize, word()?);
        let text = if version == GO_1_16 { 0 } else { word()? };
        let mut offset = || word().map(|offset| offset as usize);
        let parts = PartOffsets {
            names: offset()?,
            units: offset()?,
            files: offset()?,
            values: offset()?,
            functions: offset()?,
        };
        Ok(Self { bytes, endian, version, quantum, word_size, text, function_count, parts })
    }

    pub(super) fn bytes(&self) -> Result<&[u8], Reason> {
        Ok(self.bytes.all()?)
    }

    pub(super) fn counts_from_text(&self) -> bool {
        self.version != GO_1_16
    }

    pub(super) fn text_size(&self) -> Result<u64, Reason> {
        Ok(self.start(self.function_count)?.wrapping_sub(self.text))
    }

    pub(super) fn names_offset(&self) -> u64 {
        self.parts.names as u64
    }

    fn at(&self, part: usize, offset: usize) -> Result<Slice<'_>, Reason> {
        let mut rest = Slice::new(self.bytes.all()?, self.endian);
        rest.skip(part.saturating_add(offset))?;
        Ok(rest)
    }

    fn text_at(&self, part: usize, offset: u32) -> Result<Arc<str>, Reason> {
        Ok(self.at(part, offset as usize)?.read_null_terminated_slice()?.to_string_lossy().into())
    }

    fn field_size(&self) -> u8 {
        if self.version == GO_1_16 { self.word_size } else { 4 }
    }

    /// A function's start and the offset of its record. The entry after the last has the end.
    fn entry(&self, index: usize) -> Result<Slice<'_>, Reason> {
        self.at(self.parts.functions, index.saturating_mul(2 * usize::from(self.field_size())))
    }

    fn start(&self, index: usize) -> Result<u64, Reason> {
        Ok(self.text.wrapping_add(self.entry(index)?.read_address(self.field_size())?))
    }

    pub(super) fn function_at(&self, address: u64) -> Result<Option<Function>, Reason> {
        if self.function_count == 0
            || !(self.start(0)?..self.start(self.function_count)?).contains(&address)
        {
            return Ok(None);
        }
        let (mut low, mut high) = (0, self.function_count);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.start(middle)? <= address {
                low = middle;
            } else {
                high = middle;
            }
        }
        self.function(low).map(Some)
    }

    fn function(&self, index: usize) -> Result<Function, Reason> {
        let (size, mut entry) = (self.field_size(), self.entry(index)?);
        let (_start, record_offset) = (entry.read_address(size)?, entry.read_address(size)?);
        let mut record = self.at(self.parts.functions, record_offset as usize)?;
        let _start_again = record.read_address(size)?;
        let [name, _arguments, _defer, _stack, files, lines, list_count, unit] =
            numbers(&mut record)?;
        let start_line = if self.version == GO_1_20 { record.read_u32()? } else { 0 };
        let [_kind, _flags, _padding, data_count] = record.read_u8_array()?;
        // Two arrays of offsets follow: one leads to lists of values, and one to other data.
        let lists = record.split((list_count as usize).saturating_mul(size_of::<u32>()))?;
        let data = record;
        // Before Go 1.18 these are pointers, and the tree is not read.
        let has_tree = self.version != GO_1_16 && usize::from(data_count) > CALL_TREE;
        Ok(Function {
            start: self.start(index)?,
            name,
            start_line,
            unit,
            files,
            lines,
            call_indices: nth_number(lists, CALL_INDEX_LIST).unwrap_or(0),
            tree: nth_number(data, CALL_TREE).filter(|&offset| has_tree && offset != NO_OFFSET),
        })
    }

    /// The frame of `call`, or else of `function` itself, `offset` bytes into the function.
    pub(super) fn frame(
        &self,
        function: &Function,
        call: Option<&InlinedCall>,
        offset: u64,
    ) -> Result<Frame, Reason> {
        let (name, start_line) =
            call.map_or((function.name, function.start_line), |call| (call.name, call.start_line));
        let name = Some(self.text_at(self.parts.names, name)?);
        Ok(Frame {
            short_name: name.clone(),
            function: name,
            file: self.file_at(function, offset)?,
            line: self.value_at(function.lines, offset)?.unwrap_or(0),
            start_line,
            start_address: call.is_none().then_some(FileAddress(function.start)),
            ..Frame::default()
        })
    }

    fn file_at(&self, function: &Function, offset: u64) -> Result<Option<Arc<str>>, Reason> {
        let Some(index_in_unit) = self.value_at(function.files, offset)? else { return Ok(None) };
        let index = (function.unit as usize).saturating_add(index_in_unit as usize);
        match self.at(self.parts.units, index.saturating_mul(size_of::<u32>()))?.read_u32()? {
            NO_OFFSET => Ok(None),
            path => self.text_at(self.parts.files, path).map(Some),
        }
    }

    /// The innermost call that is inlined `offset` bytes into `function`.
    pub(super) fn call_at(
        &self,
        trees: Slice,
        function: &Function,
        offset: u64,
    ) -> Result<Option<InlinedCall>, Reason> {
        let index = self.value_at(function.call_indices, offset)?;
        index.map(|index| self.call(trees, function, index)).transpose()
    }

    fn call(&self, trees: Slice, function: &Function, index: u32) -> Result<InlinedCall, Reason> {
        let tree = function
            .tree
            .ok_or_else(|| Reason::damaged("a Go function lacks its inlined calls"))?;
        let mut entry = trees;
        entry.skip(self.call_offset(tree, index))?;
        Ok(if self.version == GO_1_20 {
            let [_kind, name, site, start_line] = numbers(&mut entry)?;
            InlinedCall { name, start_line, site }
        } else {
            let [_parent_and_kind, _file, _line, name, site] = numbers(&mut entry)?;
            InlinedCall { name, start_line: 0, site }
        })
    }

    fn call_offset(&self, tree: u32, index: u32) -> usize {
        let size =
            if self.version == GO_1_20 { CALL_SIZE_FROM_1_20 } else { CALL_SIZE_BEFORE_1_20 };
        (tree as usize).saturating_add((index as usize).saturating_mul(size))
    }

    fn with_trees(&self) -> impl Iterator<Item = Function> {
        let functions = (0..self.function_count).map_while(|index| self.function(index).ok());
        functions.filter(|function| function.tree.is_some())
    }

    /// Where the last of the trees ends. A call comes after those that it is inlined in.
    pub(super) fn end_of_trees(&self) -> usize {
        let end = |function: Function| {
            let indices = self.values(function.call_indices).ok()?.map_while(Result::ok);
            let last = indices.filter_map(|(index, _)| index).max()?;
            Some(self.call_offset(function.tree?, last + 1))
        };
        let last = self.with_trees().filter_map(|function| function.tree).max();
        let sharing_it = self.with_trees().filter(|function| function.tree == last);
        sharing_it.take(SAMPLES).filter_map(end).max().unwrap_or(0)
    }

    /// Whether the functions' trees count from the start of `trees`. If so, each one starts with a
    /// call that has a name, and that the function itself makes.
    pub(super) fn has_trees_at(&self, trees: Slice) -> bool {
        let is_right = |function: &Function| -> Result<bool, Reason> {
            let InlinedCall { name, site, .. } = self.call(trees, function, 0)?;
            let starts_a_name = name > 0
                && (name as usize) < self.parts.units.saturating_sub(self.parts.names)
                && self.at(self.parts.names, name as usize - 1)?.read_u8()? == 0;
            Ok(starts_a_name
                && self.value_at(function.lines, site.into())?.is_some()
                && self.value_at(function.call_indices, site.into())?.is_none())
        };
        self.with_trees().take(SAMPLES).all(|function| is_right(&function).unwrap_or(false))
    }

    /// The value `target` bytes into the function.
    fn value_at(&self, list: u32, target: u64) -> Result<Option<u32>, Reason> {
        for run in self.values(list)? {
            let (value, end) = run?;
            if target < end {
                return Ok(value);
            }
        }
        Ok(None)
    }

    /// Decodes a list of (change in value, length of code) into each value and where it ends.
    /// A negative value means none.
    fn values(
        &self,
        list: u32,
    ) -> Result<impl Iterator<Item = gimli::Result<(Option<u32>, u64)>>, Reason> {
        let mut steps = self.at(self.parts.values, list as usize)?;
        let (mut value, mut reached) = (-1i32, 0u64);
        let mut step = move || {
            let zigzag = steps.read_uleb128()? as u32;
            // No change ends the list, except at its start.
            if zigzag == 0 && reached > 0 {
                return Ok(None);
            }
            value = value.wrapping_add(from_zigzag(zigzag));
            reached = reached.saturating_add(steps.read_uleb128()?.saturating_mul(self.quantum));
            Ok(Some((value.try_into().ok(), reached)))
        };
        Ok(std::iter::from_fn(move || if list == 0 { None } else { step().transpose() }))
    }
}

/// Zigzag encoding keeps the sign in the lowest bit: 0, 1, 2, 3 stand for 0, -1, 1, -2.
fn from_zigzag(number: u32) -> i32 {
    let half = (number >> 1).cast_signed();
    if number & 1 == 0 { half } else { -half - 1 }
}

fn nth_number(mut array: Slice, index: usize) -> Option<u32> {
    array.skip(index * size_of::<u32>()).ok()?;
    array.read_u32().ok()
}

fn numbers<const COUNT: usize>(from: &mut Slice) -> Result<[u32; COUNT], Reason> {
    let mut all = [0; COUNT];
    for number in &mut all {
        *number = from.read_u32()?;
    }
    Ok(all)
}
