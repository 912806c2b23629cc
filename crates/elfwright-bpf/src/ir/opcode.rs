//! The opcodes of the instructions that compute a value, and the predicates of `icmp`.

/// An instruction that makes one value out of one other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    Bitcast,
    IntToPointer,
    PointerToInt,
    PointerToAddress,
    AddressSpace,
    ZeroExtend,
    SignExtend,
    Truncate,
    Freeze,
    ExtractValue,
}

impl Cast {
    pub(super) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "bitcast" => Self::Bitcast,
            "inttoptr" => Self::IntToPointer,
            "ptrtoint" => Self::PointerToInt,
            "ptrtoaddr" => Self::PointerToAddress,
            "addrspacecast" => Self::AddressSpace,
            "zext" => Self::ZeroExtend,
            "sext" => Self::SignExtend,
            "trunc" => Self::Truncate,
            "freeze" => Self::Freeze,
            "extractvalue" => Self::ExtractValue,
            _ => return None,
        })
    }

    pub(crate) fn keeps_the_bits(self) -> bool {
        matches!(self, Self::Bitcast | Self::IntToPointer | Self::PointerToInt | Self::Freeze)
    }
}

/// Arithmetic and logic on two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideSigned,
    Remainder,
    RemainderSigned,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    And,
    Or,
    Xor,
}

impl Binary {
    pub(super) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "add" => Self::Add,
            "sub" => Self::Subtract,
            "mul" => Self::Multiply,
            "udiv" => Self::Divide,
            "sdiv" => Self::DivideSigned,
            "urem" => Self::Remainder,
            "srem" => Self::RemainderSigned,
            "shl" => Self::ShiftLeft,
            "lshr" => Self::ShiftRight,
            "ashr" => Self::ShiftRightSigned,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            _ => return None,
        })
    }
}

/// What a comparison asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub(crate) relation: Relation,
    pub(crate) is_signed: bool,
}

/// How the left operand stands to the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    NotEqual,
    Greater,
    AtLeast,
    Less,
    AtMost,
}

impl Predicate {
    pub(super) fn named(word: &str) -> Option<Self> {
        let relation = match word {
            "eq" => Relation::Equal,
            "ne" => Relation::NotEqual,
            "ugt" | "sgt" => Relation::Greater,
            "uge" | "sge" => Relation::AtLeast,
            "ult" | "slt" => Relation::Less,
            "ule" | "sle" => Relation::AtMost,
            _ => return None,
        };
        Some(Self { relation, is_signed: word.starts_with('s') })
    }

    /// By its value in LLVM's `CmpInst::Predicate`.
    pub(crate) fn numbered(number: i64) -> Option<Self> {
        const ICMP_EQ: usize = 32;
        const IN_ORDER: [&str; 10] =
            ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        let index = usize::try_from(number).ok()?.checked_sub(ICMP_EQ)?;
        Self::named(IN_ORDER.get(index)?)
    }
}

impl Relation {
    /// What holds where this does not.
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
        }
    }
}
