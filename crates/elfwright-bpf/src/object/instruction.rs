//! The instruction set, as in RFC 9669.

use elfwright_elf::ByteOrder;
use object::Endian;

use super::encoding::{ACCESS_SIZES, SOURCE_IS_REGISTER, alu, atomic, call, class, jump, mode};
use crate::helpers::Helper;

/// One slot of code. A 64-bit constant takes two.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    opcode: u8,
    dst: u8,
    src: u8,
    offset: i16,
    pub(crate) imm: i32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Register(usize),
    Constant(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Bits32,
    Bits64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alu {
    Move,
    Add,
    Subtract,
    Multiply,
    /// For the quotient or the remainder.
    Divide,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Negate,
    /// Of this many low bits, dropping the rest.
    SwapBytes(i32),
    /// Sign extension, or a cast between address spaces.
    Convert,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Equal,
    NotEqual,
    Less { signed: bool },
    AtMost { signed: bool },
    Greater { signed: bool },
    AtLeast { signed: bool },
    AnyBit,
}

/// Register numbers are below 16. Distances count slots from the next instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Alu {
        alu: Alu,
        width: Width,
        dst: usize,
        src: Operand,
    },
    LoadConstant {
        dst: usize,
    },
    Load {
        dst: usize,
        base: usize,
        offset: i64,
        size: i64,
        signed: bool,
    },
    Store {
        base: usize,
        offset: i64,
        size: i64,
        src: Operand,
    },
    Atomic {
        base: usize,
        offset: i64,
        size: i64,
        result: Option<usize>,
    },
    /// The legacy packet loads, which clobber registers as a call does.
    LoadPacket,
    Jump(i32),
    IndirectJump,
    Branch {
        condition: Condition,
        width: Width,
        left: usize,
        right: Operand,
        distance: i32,
    },
    MayGoto(i32),
    Call(i32),
    CallHelper(Helper),
    /// A call by BTF id or through a register.
    CallKernel,
    Exit,
    /// The second slot of a constant, or an opcode that is not known.
    Nothing,
}

impl Instruction {
    pub(crate) const SIZE: u64 = 8;

    pub(super) fn decode([opcode, registers, a, b, imm @ ..]: [u8; 8], order: ByteOrder) -> Self {
        let (low, high) = (registers & 0xf, registers >> 4);
        let (dst, src) = if order == ByteOrder::Little { (low, high) } else { (high, low) };
        Self { opcode, dst, src, offset: order.read_i16([a, b]), imm: order.read_i32(imm) }
    }

    pub(crate) fn operation(self) -> Operation {
        let (dst, src, offset) = (self.dst.into(), self.src.into(), self.offset.into());
        let size = ACCESS_SIZES[usize::from((self.opcode >> 3) & 0b11)];
        let (class, mode) = (self.opcode & 0b111, self.opcode >> 5);
        match (class, mode) {
            (class::LD, mode::IMM) if size == 8 => Operation::LoadConstant { dst },
            (class::LD, mode::ABS | mode::IND) => Operation::LoadPacket,
            (class::LDX, _) => {
                Operation::Load { dst, base: src, offset, size, signed: mode == mode::MEMSX }
            }
            (class::ST, _) => Operation::Store {
                base: dst,
                offset,
                size,
                src: Operand::Constant(self.imm.into()),
            },
            (class::STX, mode::ATOMIC) => match self.imm {
                atomic::LOAD_ACQ => Operation::Load { dst, base: src, offset, size, signed: false },
                atomic::CMPXCHG => Operation::Atomic { base: dst, offset, size, result: Some(0) },
                imm => Operation::Atomic {
                    base: dst,
                    offset,
                    size,
                    result: (imm & atomic::FETCH != 0).then_some(src),
                },
            },
            (class::STX, _) => {
                Operation::Store { base: dst, offset, size, src: Operand::Register(src) }
            }
            (class::ALU, _) => self.alu(Width::Bits32),
            (class::ALU64, _) => self.alu(Width::Bits64),
            (class::JMP, _) => self.jump(Width::Bits64),
            (class::JMP32, _) => self.jump(Width::Bits32),
            _ => Operation::Nothing,
        }
    }

    fn operand(self) -> Operand {
        match self.opcode & SOURCE_IS_REGISTER {
            0 => Operand::Constant(self.imm.into()),
            _ => Operand::Register(self.src.into()),
        }
    }

    fn alu(self, width: Width) -> Operation {
        let dst = self.dst.into();
        let alu = match self.opcode >> 4 {
            alu::ADD => Alu::Add,
            alu::SUB => Alu::Subtract,
            alu::MUL => Alu::Multiply,
            alu::DIV | alu::MOD => Alu::Divide,
            alu::OR => Alu::Or,
            alu::AND => Alu::And,
            alu::LSH => Alu::ShiftLeft,
            alu::RSH => Alu::ShiftRight,
            alu::NEG | alu::END => {
                let is_negation = self.opcode >> 4 == alu::NEG;
                let alu = if is_negation { Alu::Negate } else { Alu::SwapBytes(self.imm) };
                return Operation::Alu { alu, width, dst, src: Operand::Register(dst) };
            }
            alu::MOV if self.offset == 0 => Alu::Move,
            alu::MOV => Alu::Convert,
            alu::ARSH => Alu::ShiftRightSigned,
            _ => Alu::Other,
        };
        Operation::Alu { alu, width, dst, src: self.operand() }
    }

    fn jump(self, width: Width) -> Operation {
        let (code, distance) = (self.opcode >> 4, self.offset.into());
        let signed = matches!(code, jump::JSGT | jump::JSGE | jump::JSLT | jump::JSLE);
        let condition = match (code, self.operand()) {
            (jump::JA, Operand::Register(_)) => return Operation::IndirectJump,
            (jump::JA, _) if width == Width::Bits32 => return Operation::Jump(self.imm),
            (jump::JA, _) => return Operation::Jump(distance),
            (jump::JEQ, _) => Condition::Equal,
            (jump::JGT | jump::JSGT, _) => Condition::Greater { signed },
            (jump::JGE | jump::JSGE, _) => Condition::AtLeast { signed },
            (jump::JSET, _) => Condition::AnyBit,
            (jump::JNE, _) => Condition::NotEqual,
            (jump::CALL, Operand::Constant(_)) if self.src == call::HELPER => {
                return Operation::CallHelper(Helper(self.imm as u32));
            }
            (jump::CALL, Operand::Constant(_)) if self.src == call::LOCAL => {
                return Operation::Call(self.imm);
            }
            (jump::CALL, _) => return Operation::CallKernel,
            (jump::EXIT, _) => return Operation::Exit,
            (jump::JLT | jump::JSLT, _) => Condition::Less { signed },
            (jump::JLE | jump::JSLE, _) => Condition::AtMost { signed },
            (jump::JCOND, _) => return Operation::MayGoto(distance),
            _ => return Operation::Nothing,
        };
        Operation::Branch {
            condition,
            width,
            left: self.dst.into(),
            right: self.operand(),
            distance,
        }
    }
}

impl Condition {
    /// What holds where the branch is not taken, if that can be said.
    pub(crate) fn negated(self) -> Option<Self> {
        Some(match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less { signed } => Self::AtLeast { signed },
            Self::AtMost { signed } => Self::Greater { signed },
            Self::Greater { signed } => Self::AtMost { signed },
            Self::AtLeast { signed } => Self::Less { signed },
            Self::AnyBit => return None,
        })
    }

    /// The same test with its operands exchanged.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less { signed } => Self::Greater { signed },
            Self::AtMost { signed } => Self::AtLeast { signed },
            Self::Greater { signed } => Self::Less { signed },
            Self::AtLeast { signed } => Self::AtMost { signed },
            symmetric => symmetric,
        }
    }
}
