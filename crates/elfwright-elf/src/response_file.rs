//! Response files: the `@FILE` arguments of binutils, compilers and linkers, with GNU's quoting.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::{Error, Printable, Result};

/// As in libiberty, this ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE` with the words in what `read` gives for it. One that does not exist stays,
/// as in GNU's tools.
pub fn expand<E: From<Error>>(
    words: &[OsString],
    read: impl Fn(&Path) -> Result<Vec<u8>, E>,
) -> Result<Vec<OsString>, E> {
    let mut pending: Vec<_> = words.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::with_capacity(words.len()), 0);
    while let Some(word) = pending.pop() {
        let named = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes).map(Path::new);
        let Some(path) = named.filter(|path| path.exists()) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        if files > MAX_FILES {
            return Err(Error::unsupported(format!(
                "the response file {} is one of more than {MAX_FILES}; does it name itself?",
                Printable::path(path)
            ))
            .into());
        }
        pending.extend(split(&read(path)?).into_iter().rev());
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

/// One line of a response file, which [`split`] turns back into `words`.
pub fn line(words: impl IntoIterator<Item = OsString>) -> Vec<u8> {
    let quoted: Vec<_> = words.into_iter().map(|word| quote(word.into_vec())).collect();
    let mut line = quoted.join(&b' ');
    line.push(b'\n');
    line
}

fn quote(word: Vec<u8>) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) {
        return word;
    }
    let mut quoted = vec![b'"'];
    for byte in word {
        if matches!(byte, b'"' | b'\\') {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted.push(b'"');
    quoted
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
