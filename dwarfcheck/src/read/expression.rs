//! Spells an expression so that the text does not depend on how it is encoded.

use std::fmt::Write;

use anyhow::{Context, Result};
use gimli::{DebugInfoOffset, DieReference, Operation, UnitOffset};

use super::elf::Bytes;
use super::source::{Source, UnitRef};
use crate::model::{Image, Position};

/// Whether a variable at this location is kept in the program's memory, or in each thread's.
pub(super) fn is_static(unit: UnitRef, mut location: Bytes, image: &Image) -> Result<bool> {
    // Linkers write 0 or 1 for what they have discarded.
    let is_loaded = |address| address > 1 && image.loaded.iter().any(|it| it.contains(&address));
    let (mut has_address, mut is_computed, mut reads_memory) = (false, false, false);
    while !location.is_empty() {
        match Operation::parse(&mut location, unit.encoding())? {
            Operation::TLS => has_address |= image.has_thread_data,
            Operation::Address { address } => has_address |= is_loaded(address),
            Operation::AddressIndex { index } => has_address |= is_loaded(unit.address(index)?),
            Operation::StackValue => is_computed = true,
            Operation::Deref { .. } => reads_memory = true,
            _ => {}
        }
    }
    // Otherwise it is a local variable that points to a static one.
    Ok(has_address && (reads_memory || !is_computed))
}

/// The text of an expression or a list, and the entries that it mentions.
pub(super) struct Spelling<'u, 'a> {
    source: &'u Source<'a>,
    unit: UnitRef<'u, 'a>,
    pub(super) text: String,
    pub(super) mentions: Vec<Position>,
}

impl<'u, 'a> Spelling<'u, 'a> {
    pub(super) fn new(source: &'u Source<'a>, unit: UnitRef<'u, 'a>) -> Self {
        Self { source, unit, text: String::new(), mentions: Vec::new() }
    }

    pub(super) fn expression(&mut self, bytes: Bytes) -> Result<()> {
        let (mut operations, mut starts, mut rest) = (Vec::new(), vec![0], bytes);
        while !rest.is_empty() {
            operations.push(Operation::parse(&mut rest, self.unit.encoding())?);
            starts.push((bytes.len() - rest.len()) as i64);
        }
        for (operation, end) in operations.into_iter().zip(&starts[1..]) {
            // Operations change in size, so a branch is told by the one that it leads to.
            let destination = |distance: i16| {
                let found = starts.binary_search(&(end + i64::from(distance)));
                found.ok().context("a branch leads to no operation")
            };
            match operation {
                Operation::Bra { target } => write!(self.text, "bra #{}", destination(target)?)?,
                Operation::Skip { target } => write!(self.text, "skip #{}", destination(target)?)?,
                other => self.operation(other)?,
            }
            self.text.push(';');
        }
        Ok(())
    }

    fn operation(&mut self, operation: Operation<Bytes>) -> Result<()> {
        match operation {
            Operation::Address { address } => write!(self.text, "addr {address:#x}")?,
            Operation::AddressIndex { index } => {
                write!(self.text, "addr {:#x}", self.unit.address(index)?)?
            }
            Operation::UnsignedConstant { value } => write!(self.text, "const {value}")?,
            Operation::SignedConstant { value } => write!(self.text, "const {value}")?,
            Operation::ConstantIndex { index } => {
                write!(self.text, "const {}", self.unit.address(index)?)?
            }
            Operation::Register { register } => write!(self.text, "reg{}", register.0)?,
            Operation::ImplicitValue { data } => write!(self.text, "value {:x?}", data.slice())?,
            Operation::EntryValue { expression } => {
                self.text.push_str("entry(");
                self.expression(expression)?;
                self.text.push(')');
            }
            Operation::Deref { base_type, size, space } => {
                write!(self.text, "{}deref {size}", if space { "x" } else { "" })?;
                self.mention_in_unit("", base_type);
            }
            Operation::RegisterOffset { register, offset, base_type } => {
                write!(self.text, "breg{} {offset}", register.0)?;
                self.mention_in_unit("", base_type);
            }
            Operation::TypedLiteral { base_type, value } => {
                write!(self.text, "const {:x?}", value.slice())?;
                self.mention_in_unit("", base_type);
            }
            Operation::Convert { base_type } => self.mention_in_unit("convert", base_type),
            Operation::Reinterpret { base_type } => self.mention_in_unit("reinterpret", base_type),
            Operation::ParameterRef { offset } => self.mention_in_unit("parameter", offset),
            Operation::Call { offset: DieReference::UnitRef(offset) } => {
                self.mention_in_unit("call", offset)
            }
            Operation::Call { offset: DieReference::DebugInfoRef(offset) } => {
                self.mention("call", offset)
            }
            Operation::VariableValue { offset } => self.mention("variable", offset),
            Operation::ImplicitPointer { value, byte_offset } => {
                self.mention("pointer", value);
                write!(self.text, " {byte_offset}")?;
            }
            other => write!(self.text, "{other:?}")?,
        }
        Ok(())
    }

    /// Offset 0 stands for the generic type.
    fn mention_in_unit(&mut self, word: &str, offset: UnitOffset) {
        self.text.push_str(word);
        if offset.0 != 0 {
            self.text.push_str(" <entry>");
            self.mentions.push(self.source.position(&self.unit.header, offset.0));
        }
    }

    fn mention(&mut self, word: &str, offset: DebugInfoOffset) {
        self.text.extend([word, " <entry>"]);
        self.mentions.push(Position { section: self.source.info_section, offset: offset.0 as u32 });
    }
}
