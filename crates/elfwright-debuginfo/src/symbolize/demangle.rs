use std::borrow::Cow;

/// A C++ or Rust name as it is in the source. Any other name, or a damaged one, stays as it is.
///
/// ```
/// use elfwright_debuginfo::demangle;
/// assert_eq!(demangle("_ZN5space3addEii.cold"), "space::add(int, int) [clone .cold]");
/// assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
/// assert_eq!(demangle("f"), "f");
/// ```
pub fn demangle(name: &str) -> Cow<'_, str> {
    // Rust's older scheme looks like C++, but ends in a hash.
    let is_rust = name.starts_with("_R") || (name.starts_with("_ZN") && has_rust_hash(name));
    if is_rust && let Ok(demangled) = rustc_demangle::try_demangle(name) {
        return format!("{demangled:#}").into();
    }
    let cpp = || {
        let mut text = Limited(String::new());
        cpp_demangle::Symbol::new(name)
            .ok()?
            .structured_demangle(&mut text, &Default::default())
            .ok()?;
        Some(text.0)
    };
    name.starts_with("_Z").then(cpp).flatten().map_or(name.into(), Cow::Owned)
}

fn has_rust_hash(name: &str) -> bool {
    let after_marker = name.rsplit_once("17h").and_then(|(_, rest)| rest.split_at_checked(16));
    after_marker.is_some_and(|(hash, rest)| {
        rest.starts_with('E') && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// A name can refer to its own parts, and so grow exponentially.
struct Limited(String);

impl std::fmt::Write for Limited {
    fn write_str(&mut self, part: &str) -> std::fmt::Result {
        self.0.push_str(part);
        if self.0.len() > 1 << 20 { Err(std::fmt::Error) } else { Ok(()) }
    }
}
