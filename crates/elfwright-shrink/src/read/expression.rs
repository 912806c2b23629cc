//! Cuts an expression into operations, and tells which operands point out of it.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::cursor::{Cursor, Encoding};
use crate::obstacle::{Obstacle, Result};

/// The operand that a rewrite must know about. An operation has at most one.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    None,
    /// A distance from the end of the operation.
    Branch(i16),
    /// A base type's offset in the unit, as LEB128.
    BaseType(u64),
    /// Any entry's offset in the unit, in two bytes or four.
    UnitEntry(u64),
    /// An entry's offset in `.debug_info`.
    AnyEntry(u64),
    /// An index into `.debug_addr`.
    AddressIndex(u64),
    /// An expression, after its length.
    Nested(&'a [u8]),
}

pub(crate) struct Operation<'a> {
    pub(crate) code: DwOp,
    /// The bytes between the code and `operand`.
    pub(crate) before: &'a [u8],
    pub(crate) operand: Operand<'a>,
    pub(crate) after: &'a [u8],
}

pub(crate) struct Operations<'a> {
    cursor: Cursor<'a>,
    encoding: Encoding,
}

impl<'a> Operations<'a> {
    pub(crate) fn new(expression: &'a [u8], encoding: Encoding) -> Self {
        Self { cursor: Cursor::new(expression, encoding.is_big_endian), encoding }
    }

    /// Whether the expression means the same in any unit, and so can be copied as it is.
    #[inline]
    pub(crate) fn are_self_contained(mut self) -> Result<bool> {
        while let Some(operation) = self.next()? {
            match operation.operand {
                Operand::None | Operand::Branch(_) | Operand::BaseType(0) => {}
                // An entry value is nearly always of one register.
                Operand::Nested(&[code]) if takes_nothing(DwOp(code)) => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Whether it has an address, or the offset of a thread-local variable.
    pub(crate) fn has_address(mut self) -> Result<bool> {
        while let Some(operation) = self.next()? {
            if matches!(
                operation.code,
                DW_OP_addr | DW_OP_form_tls_address | DW_OP_GNU_push_tls_address
            ) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The bytes that have not been read.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.cursor.rest
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<Operation<'a>>> {
        if self.cursor.rest.is_empty() {
            return Ok(None);
        }
        let code = DwOp(self.cursor.u8()?);
        let mut operation = Operation { code, before: &[], operand: Operand::None, after: &[] };
        if takes_nothing(code) {
            return Ok(Some(operation));
        }
        let start = self.cursor;
        let is_whole = self.skip_plain_operands(code)?;
        operation.before = self.cursor.since(start);
        if !is_whole {
            operation.operand = self.read_operand(code)?;
            let start = self.cursor;
            self.skip_last_operand(code)?;
            operation.after = self.cursor.since(start);
        }
        Ok(Some(operation))
    }

    /// Returns whether they were all that the operation has.
    #[inline(always)]
    fn skip_plain_operands(&mut self, code: DwOp) -> Result<bool> {
        let cursor = &mut self.cursor;
        match code {
            DW_OP_addr => drop(cursor.number(self.encoding.address_size)?),
            DW_OP_const1u | DW_OP_const1s | DW_OP_pick | DW_OP_deref_size | DW_OP_xderef_size => {
                cursor.u8()?;
            }
            DW_OP_const2u | DW_OP_const2s => drop(cursor.u16()?),
            DW_OP_const4u | DW_OP_const4s => drop(cursor.u32()?),
            DW_OP_const8u | DW_OP_const8s => drop(cursor.u64()?),
            DW_OP_constu | DW_OP_consts | DW_OP_plus_uconst | DW_OP_regx | DW_OP_fbreg
            | DW_OP_piece => cursor.skip_leb()?,
            _ if (DW_OP_breg0..=DW_OP_breg31).contains(&code) => cursor.skip_leb()?,
            DW_OP_bregx | DW_OP_bit_piece => {
                cursor.skip_leb()?;
                cursor.skip_leb()?;
            }
            DW_OP_implicit_value => drop(cursor.block()?),
            DW_OP_regval_type | DW_OP_GNU_regval_type => return cursor.skip_leb().map(|()| false),
            DW_OP_deref_type | DW_OP_GNU_deref_type | DW_OP_xderef_type => {
                return cursor.u8().map(|_| false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read_operand(&mut self, code: DwOp) -> Result<Operand<'a>> {
        let cursor = &mut self.cursor;
        Ok(match code {
            DW_OP_bra | DW_OP_skip => Operand::Branch(cursor.u16()? as i16),
            DW_OP_entry_value | DW_OP_GNU_entry_value => Operand::Nested(cursor.block()?),
            DW_OP_addrx | DW_OP_constx | DW_OP_GNU_addr_index | DW_OP_GNU_const_index => {
                Operand::AddressIndex(cursor.uleb()?)
            }
            DW_OP_call2 => Operand::UnitEntry(cursor.number(2)?),
            DW_OP_call4 | DW_OP_GNU_parameter_ref => Operand::UnitEntry(cursor.number(4)?),
            DW_OP_call_ref
            | DW_OP_implicit_pointer
            | DW_OP_GNU_implicit_pointer
            | DW_OP_GNU_variable_value => {
                Operand::AnyEntry(cursor.number(self.encoding.reference_size())?)
            }
            DW_OP_const_type
            | DW_OP_GNU_const_type
            | DW_OP_regval_type
            | DW_OP_GNU_regval_type
            | DW_OP_deref_type
            | DW_OP_GNU_deref_type
            | DW_OP_xderef_type
            | DW_OP_convert
            | DW_OP_GNU_convert
            | DW_OP_reinterpret
            | DW_OP_GNU_reinterpret => Operand::BaseType(cursor.uleb()?),
            _ => return Err(Obstacle::unknown(format_args!("the operation {:#x}", code.0))),
        })
    }

    fn skip_last_operand(&mut self, code: DwOp) -> Result<()> {
        match code {
            DW_OP_implicit_pointer | DW_OP_GNU_implicit_pointer => self.cursor.skip_leb(),
            DW_OP_const_type | DW_OP_GNU_const_type => {
                let size = self.cursor.u8()?;
                self.cursor.bytes(size.into()).map(drop)
            }
            _ => Ok(()),
        }
    }
}

#[inline(always)]
fn takes_nothing(code: DwOp) -> bool {
    (DW_OP_lit0..=DW_OP_reg31).contains(&code)
        || (DW_OP_swap..=DW_OP_plus).contains(&code)
        || (DW_OP_shl..=DW_OP_xor).contains(&code)
        || (DW_OP_eq..=DW_OP_ne).contains(&code)
        || matches!(
            code,
            DW_OP_stack_value
                | DW_OP_deref
                | DW_OP_dup
                | DW_OP_drop
                | DW_OP_over
                | DW_OP_nop
                | DW_OP_push_object_address
                | DW_OP_form_tls_address
                | DW_OP_call_frame_cfa
                | DW_OP_GNU_push_tls_address
                | DW_OP_GNU_uninit
        )
}
