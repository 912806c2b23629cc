//! Response files, with GNU quoting.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use elfwright_elf::Printable;

use crate::error::IoContext;
use crate::paths::{bytes_of, path_of};
use crate::{Error, Result};

/// As in libiberty, this ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE` with the words in what `read` gives for it. One that does not exist stays,
/// as in GNU's tools.
pub fn expand_with<E: From<Error>>(
    words: &[OsString],
    read: impl Fn(&Path) -> Result<Vec<u8>, E>,
) -> Result<Vec<OsString>, E> {
    let mut pending: Vec<_> = words.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::with_capacity(words.len()), 0);
    while let Some(word) = pending.pop() {
        match bytes_of(&word).strip_prefix(b"@").map(path_of).filter(|path| path.exists()) {
            Some(path) if files == MAX_FILES => {
                let problem = format_args!("is one of more than {MAX_FILES}; does it name itself?");
                return Err(refuse(path, problem).into());
            }
            Some(path) => {
                files += 1;
                pending.extend(split(&read(path)?).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    Ok(expanded)
}

/// The same for a linker's arguments. Reading a pipe would leave nothing for the linker.
pub(crate) fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    expand_with(words, |path| match path.is_file() {
        true => fs::read(path).cannot("read", path),
        false => Err(refuse(path, "is not a regular file")),
    })
}

fn refuse(path: &Path, problem: impl Display) -> Error {
    Error::Unsupported(format!("the response file {} {problem}", Printable::path(path)))
}

/// The words of a response file. Unlike in a shell, a backslash escapes within single quotes too,
/// and `#` is not special.
pub(crate) fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<Vec<u8>>, None);
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if byte.is_ascii_whitespace() && quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// One line of a response file.
pub(crate) fn line(words: impl IntoIterator<Item = OsString>) -> Vec<u8> {
    let quote = |word: OsString| {
        let word = word.into_vec();
        let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
        if !word.is_empty() && word.iter().all(is_plain) {
            return word;
        }
        let escaped = word.into_iter().flat_map(|byte| {
            matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte])
        });
        [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
    };
    let mut line = words.into_iter().map(quote).collect::<Vec<_>>().join(&b' ');
    line.push(b'\n');
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quotes_escapes_and_crlf_are_read_as_gnu_ld_reads_them() {
        let words = split(b"a\\ b \"c 'd'\"\r\n\r\n'' -L'e f'/g\r\n");
        assert_eq!(words, ["a b", "c 'd'", "", "-Le f/g"]);
    }

    proptest! {
        #![proptest_config(testkit::seeded(256))]
        #[test]
        fn any_words_survive_a_response_file(words: Vec<Vec<u8>>) {
            let words: Vec<_> = words.into_iter().map(OsString::from_vec).collect();
            prop_assert_eq!(split(&line(words.clone())), words);
        }
    }
}
