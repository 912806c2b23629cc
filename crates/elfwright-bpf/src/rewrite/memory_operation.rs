//! Recognises `memset`, `strlen` and their kin, as library calls and as intrinsics.

use crate::ir::{Call, bits_of, is_pointer};

/// Stand for `memcpy` and `strncpy` in the copies that are made for helpers. They are always lowered.
pub(super) const COPY_FOR_HELPER: &str = "elfwright.memcpy";
pub(super) const STRING_FOR_HELPER: &str = "elfwright.strncpy";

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
            "memcpy" | COPY_FOR_HELPER => Some(Self::Copy),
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

/// Each may have a length as its last argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StringOperation {
    Measure,
    Compare,
    Copy,
}

impl StringOperation {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let (operation, count) = match call.name() {
            "strlen" => (Self::Measure, 1),
            "strnlen" => (Self::Measure, 2),
            "strcmp" => (Self::Compare, 2),
            "strncmp" => (Self::Compare, 3),
            "strcpy" => (Self::Copy, 2),
            "strncpy" | STRING_FOR_HELPER => (Self::Copy, 3),
            _ => return None,
        };
        let is_usable = |ty: &str| is_pointer(ty) || bits_of(ty).is_some();
        let arguments = &call.arguments;
        (arguments.len() == count && arguments.iter().all(|it| is_usable(&it.ty)))
            .then_some(operation)
    }
}
