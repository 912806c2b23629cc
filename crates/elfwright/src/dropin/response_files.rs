//! `@file` arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Result, bail};

use super::values::read_text;

/// GNU's own limit. It also ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@file` by the words in the file. If there is no such file, it stays an argument.
pub(super) fn expand(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut pending: Vec<_> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(argument) = pending.pop() {
        match argument
            .as_bytes()
            .strip_prefix(b"@")
            .filter(|path| std::path::Path::new(OsStr::from_bytes(path)).exists())
        {
            Some(_) if files == MAX_FILES => {
                bail!("more than {MAX_FILES} @files; does one name itself?")
            }
            Some(path) => {
                files += 1;
                pending.extend(words(&read_text(path)?).into_iter().rev().map(OsString::from_vec));
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}

/// Unlike in a shell, a backslash escapes within single quotes too, and `#` is not special.
fn words(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'\'' | b'"' if quote.is_none() => quote = Some(byte),
            _ => word.push(byte),
        }
    }
    words.extend(word);
    words
}
