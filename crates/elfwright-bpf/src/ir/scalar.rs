//! The types that are a single word of text: integers, pointers and floats.

/// LLVM's own limit on the width of an integer.
const MAX_BITS: u64 = 1 << 23;

/// The width of a BPF register, and so of a pointer.
pub(crate) const REGISTER_BITS: u64 = 64;

/// The width of an integer type, such as `i32`.
pub(crate) fn bits_of(ty: &str) -> Option<u64> {
    ty.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_BITS).contains(bits))
}

pub(crate) fn is_pointer(ty: &str) -> bool {
    ty.starts_with("ptr") || ty.ends_with('*')
}

pub(super) fn float_size(ty: &str) -> Option<u64> {
    match ty {
        "half" | "bfloat" => Some(2),
        "float" => Some(4),
        "double" => Some(8),
        "fp128" => Some(16),
        _ => None,
    }
}
