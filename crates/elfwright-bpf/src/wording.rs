//! How numbers and names are written in messages.

use std::fmt;

use elfwright_elf::Printable;

/// Displays a number as `1,472`.
#[derive(Clone, Copy, Debug)]
pub struct Thousands(pub u64);

impl fmt::Display for Thousands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => self.0.fmt(f),
            number => f.pad(&format!("{},{:03}", Self(number / 1000), number % 1000)),
        }
    }
}

pub(crate) fn printable(name: &[u8]) -> String {
    Printable(name).to_string()
}

/// "`copy` (struct super_block)".
pub(crate) fn typed(variable: &str, type_name: Option<&str>) -> String {
    type_name.map_or_else(|| format!("`{variable}`"), |name| format!("`{variable}` ({name})"))
}
