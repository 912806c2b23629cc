//! Demangles C++ and Rust symbols.
//!
//! `parse/` reads a C++ name into a `tree`, by the grammar of the Itanium C++ ABI, and `print/`
//! spells that as GNU's `c++filt -i` does.
//!
//! # Why not `cpp_demangle`
//!
//! People compare our frames with those of addr2line and gdb, and tools match them as text, so a
//! name must be spelled exactly as `c++filt` spells it. Of the 14,774 functions in Ceph's librbd,
//! `cpp_demangle` left 603 mangled and printed 3,115 unlike `c++filt`. It got parameter packs,
//! pointers to members and `&&` wrong. Rust names are left to `rustc-demangle`.

mod parse;
mod print;
mod tree;

use std::borrow::Cow;

/// How deep parsing and printing may recurse. A debug build then fits a stack of 2 MiB.
const MAX_DEPTH: u32 = 512;

/// A C++ or Rust name as it is in the source. Any other name, or a damaged one, stays as it is.
///
/// So does a C++ name that nests hundreds deep, or would grow a thousandfold or beyond a few MiB.
///
/// ```
/// use elfwright_demangle::demangle;
/// assert_eq!(demangle("_ZN5space3addEii.cold"), "space::add(int, int) [clone .cold]");
/// assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
/// assert_eq!(demangle("_GLOBAL__I__Z1fv"), "global constructors keyed to f()");
/// assert_eq!(demangle("f"), "f");
/// ```
pub fn demangle(name: &str) -> Cow<'_, str> {
    // Rust's older scheme looks like C++, but ends in a hash.
    let is_rust = name.starts_with("_R") || (name.starts_with("_ZN") && has_rust_hash(name));
    if is_rust && let Ok(demangled) = rustc_demangle::try_demangle(name) {
        return format!("{demangled:#}").into();
    }
    // What gcc called a file's initializers before 4.7.
    for (prefix, what) in [("_GLOBAL__I_", "constructors"), ("_GLOBAL__D_", "destructors")] {
        if let Some(key) = name.strip_prefix(prefix) {
            return format!("global {what} keyed to {}", cpp(key)).into();
        }
    }
    cpp(name)
}

fn cpp(name: &str) -> Cow<'_, str> {
    parse::symbol(name)
        .and_then(|(tree, root)| print::symbol(&tree, root, name.len()))
        .map_or(name.into(), Cow::Owned)
}

/// Whether the name's last part is `h` and a hash. With its length in front, that is `17h…E`.
fn has_rust_hash(name: &str) -> bool {
    const MARKER: &str = "17h";
    const HASH_DIGITS: usize = 16;
    // Most names lack it, and `contains` is much faster than a search for the position.
    if !name.contains(MARKER) {
        return false;
    }
    let Some((_, after_marker)) = name.rsplit_once(MARKER) else { return false };
    let Some((hash, rest)) = after_marker.split_at_checked(HASH_DIGITS) else { return false };
    rest.starts_with('E') && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
}
