//! The numbers of the instruction set, under the names that RFC 9669 gives them.

/// The low three bits of an opcode.
pub(super) mod class {
    pub(crate) const LD: u8 = 0;
    pub(crate) const LDX: u8 = 1;
    pub(crate) const ST: u8 = 2;
    pub(crate) const STX: u8 = 3;
    pub(crate) const ALU: u8 = 4;
    pub(crate) const JMP: u8 = 5;
    pub(crate) const JMP32: u8 = 6;
    pub(crate) const ALU64: u8 = 7;
}

/// The high three bits of a load or a store.
pub(super) mod mode {
    pub(crate) const IMM: u8 = 0;
    pub(crate) const ABS: u8 = 1;
    pub(crate) const IND: u8 = 2;
    pub(crate) const MEMSX: u8 = 4;
    pub(crate) const ATOMIC: u8 = 6;
}

/// The immediate of an atomic operation.
pub(super) mod atomic {
    /// A flag: the old value goes to the source register.
    pub(crate) const FETCH: i32 = 0x01;
    pub(crate) const CMPXCHG: i32 = 0xf1;
    /// Linux has added this since the RFC.
    pub(crate) const LOAD_ACQ: i32 = 0x100;
}

/// The high four bits of arithmetic.
pub(super) mod alu {
    pub(crate) const ADD: u8 = 0x0;
    pub(crate) const SUB: u8 = 0x1;
    pub(crate) const MUL: u8 = 0x2;
    pub(crate) const DIV: u8 = 0x3;
    pub(crate) const OR: u8 = 0x4;
    pub(crate) const AND: u8 = 0x5;
    pub(crate) const LSH: u8 = 0x6;
    pub(crate) const RSH: u8 = 0x7;
    pub(crate) const NEG: u8 = 0x8;
    pub(crate) const MOD: u8 = 0x9;
    pub(crate) const MOV: u8 = 0xb;
    pub(crate) const ARSH: u8 = 0xc;
    pub(crate) const END: u8 = 0xd;
}

/// The high four bits of a jump.
pub(super) mod jump {
    pub(crate) const JA: u8 = 0x0;
    pub(crate) const JEQ: u8 = 0x1;
    pub(crate) const JGT: u8 = 0x2;
    pub(crate) const JGE: u8 = 0x3;
    pub(crate) const JSET: u8 = 0x4;
    pub(crate) const JNE: u8 = 0x5;
    pub(crate) const JSGT: u8 = 0x6;
    pub(crate) const JSGE: u8 = 0x7;
    pub(crate) const CALL: u8 = 0x8;
    pub(crate) const EXIT: u8 = 0x9;
    pub(crate) const JLT: u8 = 0xa;
    pub(crate) const JLE: u8 = 0xb;
    pub(crate) const JSLT: u8 = 0xc;
    pub(crate) const JSLE: u8 = 0xd;
    /// `may_goto`, which Linux has added since the RFC.
    pub(crate) const JCOND: u8 = 0xe;
}

/// The source register of a call, which says what its immediate names.
pub(super) mod call {
    pub(crate) const HELPER: u8 = 0;
    pub(crate) const LOCAL: u8 = 1;
}

/// In arithmetic and jumps: the second operand is a register, and not the immediate.
pub(super) const SOURCE_IS_REGISTER: u8 = 0x08;

/// The bytes that a load or a store moves, by bits 3 and 4 of its opcode: `W`, `H`, `B` and `DW`.
pub(super) const ACCESS_SIZES: [i64; 4] = [4, 2, 1, 8];
