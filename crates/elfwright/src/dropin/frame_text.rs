//! What `addr2line` and `llvm-symbolizer` share.

use std::borrow::Cow;
use std::ffi::OsString;

/// Like the tools that these stand in for, a wrong call exits 1.
pub(super) fn parse_as<Args: clap::Parser>(name: &str, arguments: Vec<OsString>) -> Args {
    Args::try_parse_from([name.into()].into_iter().chain(arguments)).unwrap_or_else(|error| {
        let _ = error.print();
        std::process::exit(error.use_stderr().into())
    })
}

/// The protocols count lines, so a name must not break one.
pub(super) fn one_line(text: &str) -> Cow<'_, str> {
    // Unlike `any`, this never stops early, which lets the compiler test many bytes at once.
    if text.bytes().fold(false, |so_far, byte| so_far | byte.is_ascii_control()) {
        return elfwright_elf::Printable(text.as_bytes()).to_string().into();
    }
    text.into()
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `SYMBOL[+OFFSET]`. What cannot be a name, such as perf's comma, does not get the symbols loaded.
pub(super) fn symbol_and_offset(text: &str) -> Option<(&str, u64)> {
    let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
    let is_name = name.starts_with(|first: char| first.is_alphabetic() || "_.$".contains(first));
    is_name
        .then_some((name.trim(), elfwright_objcopy::parse_number(offset.trim().as_bytes()).ok()?))
}
