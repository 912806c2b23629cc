//! Recognises `memset` and its kin, as library calls and as intrinsics.

use crate::ir::Call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemoryOperation {
    Fill,
    Copy,
    Move,
    Compare,
}

impl MemoryOperation {
    pub(super) fn of(call: &Call) -> Option<Self> {
        // All four take two operands and a length.
        if call.arguments.len() < 3 {
            return None;
        }
        // The intrinsics have names such as `llvm.memcpy.p0.p0.i64`.
        let name = match call.name().strip_prefix("llvm.") {
            Some(intrinsic) => intrinsic.split('.').next()?,
            None => call.name(),
        };
        match name {
            "memset" => Some(Self::Fill),
            "memcpy" => Some(Self::Copy),
            "memmove" => Some(Self::Move),
            "memcmp" | "bcmp" => Some(Self::Compare),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Fill => "memset",
            Self::Copy => "memcpy",
            Self::Move => "memmove",
            Self::Compare => "memcmp",
        }
    }
}
