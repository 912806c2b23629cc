//! The files that a linker script names.

use std::ops::Range;

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Directive {
    /// In `INPUT`, `GROUP` or `STARTUP`. It may be `-lname`.
    Input,
    Include,
    SearchFolder,
    Output,
    /// A file pattern in `SECTIONS`. GNU ld opens one that has no wildcard.
    Pattern,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Reference<'a> {
    pub(super) kind: Directive,
    pub(super) name: &'a [u8],
    /// With any quotes.
    pub(super) span: Range<usize>,
}

pub(super) fn references(script: &[u8]) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    // The command whose parentheses we are in, and how deep.
    let mut within = None::<(Directive, u32)>;
    let mut previous: &[u8] = b"";
    for span in tokens(script) {
        let token = &script[span.clone()];
        let name = match token {
            [b'"', quoted @ .., b'"'] | [b'"', quoted @ ..] => quoted,
            bare => bare,
        };
        let mut add = |kind| found.push(Reference { kind, name, span: span.clone() });
        match (token, within) {
            (b"(", None) => {
                within = match previous {
                    b"INPUT" | b"GROUP" | b"STARTUP" => Some((Directive::Input, 1)),
                    b"SEARCH_DIR" => Some((Directive::SearchFolder, 1)),
                    b"OUTPUT" => Some((Directive::Output, 1)),
                    _ => None,
                }
            }
            (b"(", Some((kind, depth))) => within = Some((kind, depth + 1)),
            (b")", Some((kind, depth))) => within = (depth > 1).then(|| (kind, depth - 1)),
            (b"," | b"AS_NEEDED", Some(_)) => {}
            (_, Some((kind, _))) => add(kind),
            _ if previous == b"INCLUDE" => add(Directive::Include),
            _ if is_file_pattern(name) => add(Directive::Pattern),
            _ => {}
        }
        previous = token;
    }
    found
}

/// Whether it has an `OUTPUT_FORMAT` such as `binary`.
pub(super) fn names_other_format(script: &[u8]) -> bool {
    let tokens: Vec<_> = tokens(script).map(|span| &script[span]).collect();
    let is_elf = |name: &[u8]| name.starts_with(b"elf") || name.starts_with(b"\"elf");
    tokens.windows(3).any(|call| matches!(call, [b"OUTPUT_FORMAT", b"(", name] if !is_elf(name)))
}

/// A guess, as scripts are not parsed in full. `/DISCARD/` and `x /two` have a slash too.
fn is_file_pattern(name: &[u8]) -> bool {
    let is_path = memchr(b'/', name).is_some() && name.iter().any(u8::is_ascii_lowercase);
    let is_division = !name.starts_with(b"../") && !name.iter().skip(1).any(|&byte| byte == b'/');
    (is_path && !is_division) || name.ends_with(b".o") || name.ends_with(b".a")
}

fn tokens(script: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_punctuation = |byte: &u8| b"(){},;".contains(byte);
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &script[at..]);
            let through = |end: &[u8], from: usize| {
                memmem::find(&rest[from..], end)
                    .map_or(rest.len(), |found| from + found + end.len())
            };
            let (len, is_token) = match rest {
                [] => return None,
                [b'/', b'*', ..] => (through(b"*/", 2), false),
                [b'#', ..] => (through(b"\n", 1), false),
                [b'"', ..] => (through(b"\"", 1), true),
                [byte, ..] if byte.is_ascii_whitespace() => (1, false),
                [byte, ..] if is_punctuation(byte) => (1, true),
                _ => {
                    let ends =
                        |byte| is_punctuation(byte) || byte.is_ascii_whitespace() || *byte == b'"';
                    (rest.iter().position(ends).unwrap_or(rest.len()), true)
                }
            };
            at += len;
            if is_token {
                return Some(start..at);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_kind_of_reference_is_found_and_comments_are_not() {
        let script = b"/* INPUT(no.o) */ OUTPUT_FORMAT(elf64-x86-64)\r\nSEARCH_DIR(\"=/a b\");\r\n\
            GROUP ( /lib/c.so, -lm AS_NEEDED ( ld.so ) ) INCLUDE more.ld\n\
            SECTIONS { /DISCARD/ : { *(.x) } .t : { boot.o(.text) x = y /two; } }";
        let found: Vec<_> = references(script)
            .iter()
            .map(|one| (one.kind, str::from_utf8(one.name).unwrap()))
            .collect();
        let expected = [
            (Directive::SearchFolder, "=/a b"),
            (Directive::Input, "/lib/c.so"),
            (Directive::Input, "-lm"),
            (Directive::Input, "ld.so"),
            (Directive::Include, "more.ld"),
            (Directive::Pattern, "boot.o"),
        ];
        assert_eq!(found, expected);
    }

    proptest! {
        #![proptest_config(testkit::seeded(512))]
        #[test]
        fn references_are_in_order_in_any_text(script in r#"(INPUT|INCLUDE|[()"/*# \n]|a\.o){0,16}"#) {
            let found = references(script.as_bytes());
            prop_assert!(found.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
        }
    }
}
