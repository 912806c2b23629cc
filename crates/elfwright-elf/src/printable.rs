use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Displays a name from a file so that it cannot drive a terminal or break a line.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a [u8]);

impl<'a> Printable<'a> {
    /// The same for a path.
    pub fn path(path: &'a Path) -> Self {
        Self(path.as_os_str().as_bytes())
    }
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            return f.pad(str::from_utf8(self.0).expect("it is ASCII"));
        }
        let mut text = String::new();
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\'' | '"' | '\\' => text.push(character),
                    _ => text.extend(character.escape_debug()),
                }
            }
            write!(text, "{}", chunk.invalid().escape_ascii())?;
        }
        f.pad(&text)
    }
}
