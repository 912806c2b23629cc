//! Response files, with GNU quoting.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use crate::error::IoContext;
use crate::paths::{bytes_of, path_of};
use crate::{Error, Result};

/// As in libiberty, this ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE` with the words in it. One that does not exist stays, as in a linker.
pub(crate) fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut pending: Vec<_> = words.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::with_capacity(words.len()), 0);
    while let Some(word) = pending.pop() {
        let named = bytes_of(&word).strip_prefix(b"@").map(path_of);
        let Some(path) = named.filter(|path| path.exists()) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        // Reading a pipe would leave nothing for the linker.
        let problem = match () {
            () if !path.is_file() => "is not a regular file",
            () if files > MAX_FILES => "includes itself",
            () => {
                pending.extend(split(&fs::read(path).cannot("read", path)?).into_iter().rev());
                continue;
            }
        };
        return Err(Error::Unsupported(format!("the response file {} {problem}", path.display())));
    }
    Ok(expanded)
}

/// The words of a response file. Unlike in a shell, a backslash escapes within single quotes too,
/// and `#` is not special.
pub fn split(text: &[u8]) -> Vec<OsString> {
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
