//! The instruction set, as in RFC 9669.

use elfwright_elf::ByteOrder;
use object::Endian;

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
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Negation, sign extension or a byte swap: the result comes from the operand alone.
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
        let size = [4, 2, 1, 8][usize::from(self.opcode >> 3 & 3)];
        match (self.opcode & 7, self.opcode >> 5) {
            (0, 0) if size == 8 => Operation::LoadConstant { dst },
            (0, 1 | 2) => Operation::LoadPacket,
            (1, mode) => Operation::Load { dst, base: src, offset, size, signed: mode == 4 },
            (2, _) => Operation::Store {
                base: dst,
                offset,
                size,
                src: Operand::Constant(self.imm.into()),
            },
            (3, 6) => match self.imm {
                0x100 => Operation::Load { dst, base: src, offset, size, signed: false },
                0xf1 => Operation::Atomic { base: dst, offset, size, result: Some(0) },
                imm => Operation::Atomic {
                    base: dst,
                    offset,
                    size,
                    result: (imm & 1 == 1).then_some(src),
                },
            },
            (3, _) => Operation::Store { base: dst, offset, size, src: Operand::Register(src) },
            (4, _) => self.alu(Width::Bits32),
            (7, _) => self.alu(Width::Bits64),
            (5, _) => self.jump(Width::Bits64),
            (6, _) => self.jump(Width::Bits32),
            _ => Operation::Nothing,
        }
    }

    fn operand(self) -> Operand {
        match self.opcode & 8 {
            0 => Operand::Constant(self.imm.into()),
            _ => Operand::Register(self.src.into()),
        }
    }

    fn alu(self, width: Width) -> Operation {
        let dst = self.dst.into();
        let alu = match self.opcode >> 4 {
            0 => Alu::Add,
            1 => Alu::Subtract,
            2 => Alu::Multiply,
            4 => Alu::Or,
            5 => Alu::And,
            6 => Alu::ShiftLeft,
            7 => Alu::ShiftRight,
            8 | 13 => {
                return Operation::Alu {
                    alu: Alu::Convert,
                    width,
                    dst,
                    src: Operand::Register(dst),
                };
            }
            11 if self.offset == 0 => Alu::Move,
            11 => Alu::Convert,
            12 => Alu::ShiftRightSigned,
            _ => Alu::Other,
        };
        Operation::Alu { alu, width, dst, src: self.operand() }
    }

    fn jump(self, width: Width) -> Operation {
        let (code, distance) = (self.opcode >> 4, self.offset.into());
        let signed = matches!(code, 6 | 7 | 12 | 13);
        let condition = match (code, self.operand()) {
            (0, Operand::Register(_)) => return Operation::IndirectJump,
            (0, _) if width == Width::Bits32 => return Operation::Jump(self.imm),
            (0, _) => return Operation::Jump(distance),
            (1, _) => Condition::Equal,
            (2 | 6, _) => Condition::Greater { signed },
            (3 | 7, _) => Condition::AtLeast { signed },
            (4, _) => Condition::AnyBit,
            (5, _) => Condition::NotEqual,
            (8, Operand::Constant(_)) if self.src == 0 => {
                return Operation::CallHelper(Helper(self.imm as u32));
            }
            (8, Operand::Constant(_)) if self.src == 1 => return Operation::Call(self.imm),
            (8, _) => return Operation::CallKernel,
            (9, _) => return Operation::Exit,
            (10 | 12, _) => Condition::Less { signed },
            (11 | 13, _) => Condition::AtMost { signed },
            (14, _) => return Operation::MayGoto(distance),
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
