//! Splits a line of IR into its parts, keeping brackets and strings whole.

use super::scalar::{bits_of, float_size};

/// Each byte outside strings, with the number of brackets that enclose it. A bracket is outside
/// itself.
fn nesting(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut depth, mut in_string) = (0usize, false);
    text.bytes().enumerate().filter_map(move |(index, byte)| {
        in_string ^= byte == b'"';
        match byte {
            _ if in_string => return None,
            b'(' | b'[' | b'{' | b'<' => {
                depth += 1;
                return Some((index, byte, depth - 1));
            }
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((index, byte, depth))
    })
}

fn outermost(text: &str, wanted: u8) -> impl Iterator<Item = usize> {
    nesting(text)
        .filter_map(move |(index, byte, depth)| (depth == 0 && byte == wanted).then_some(index))
}

/// The trimmed parts between separators, less any that are empty.
pub(super) fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let part_up_to = move |end: usize| {
        let part = text[start..end].trim();
        start = end + 1;
        part
    };
    let ends = outermost(text, separator).chain([text.len()]);
    ends.map(part_up_to).filter(|part| !part.is_empty())
}

/// The first word, and the rest.
pub(super) fn take_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(outermost(text, b' ').next().unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The type that `text` starts with, and the rest.
pub(super) fn take_type(text: &str) -> (&str, &str) {
    let (_, mut rest) = take_word(text);
    while rest.starts_with('(') || rest.starts_with("addrspace(") {
        rest = take_word(rest).1;
    }
    (text[..text.len() - rest.len()].trim_end(), rest)
}

/// Skips the flags and attributes that come before a type.
pub(super) fn skip_to_type(mut text: &str) -> &str {
    loop {
        let (word, rest) = take_word(text);
        let base = word.trim_end_matches(['*', ',']);
        let is_type = word.starts_with(['%', '[', '{', '<'])
            || bits_of(base).is_some()
            || matches!(base, "" | "ptr" | "void" | "metadata" | "label")
            || float_size(base).is_some();
        if is_type {
            return text;
        }
        text = rest;
    }
}

/// What is before the last parentheses, in them, and after them.
pub(super) fn last_parentheses(text: &str) -> Option<(&str, &str, &str)> {
    parentheses_at(text, outermost(text, b'(').last()?)
}

/// The same for the parentheses that follow a function's name.
pub(super) fn parameter_list(text: &str) -> Option<(&str, &str, &str)> {
    let name = outermost(text, b'@').next()?;
    parentheses_at(text, outermost(text, b'(').find(|&open| open > name)?)
}

fn parentheses_at(text: &str, open: usize) -> Option<(&str, &str, &str)> {
    let close = open + outermost(&text[open..], b')').next()?;
    Some((&text[..open], &text[open + 1..close], &text[close + 1..]))
}

/// The number in a trailing `!name !12`.
pub(super) fn attachment(text: &str, name: &str) -> Option<usize> {
    let (_, rest) = text.rsplit_once(name)?;
    rest.strip_prefix(" !")?.split([',', ' ']).next()?.parse().ok()
}

/// A line without its comment.
pub(super) fn uncommented(line: &str) -> &str {
    // Most lines have no semicolon, and looking for one is far cheaper than following the brackets.
    let comment = if line.contains(';') { outermost(line, b';').next() } else { None };
    line[..comment.unwrap_or(line.len())].trim()
}

/// Gives names to numbered values, which LLVM would otherwise want in an unbroken sequence.
pub(super) fn push_renamed(out: &mut String, line: &str) {
    let is_number = |index: usize| line.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let values = nesting(line).filter(|&(_, byte, _)| byte == b'%').map(|(index, ..)| index + 1);
    let mut copied = 0;
    for start in [0].into_iter().chain(values).filter(|&start| is_number(start)) {
        out.extend([&line[copied..start], "v."]);
        copied = start;
    }
    out.extend([&line[copied..], "\n"]);
}

/// `text`, with the number in each `!12` as `renumber` gives it.
pub(super) fn with_nodes_replaced(text: &str, mut renumber: impl FnMut(usize) -> usize) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for start in nesting(text).filter(|&(_, byte, _)| byte == b'!').map(|(index, ..)| index + 1) {
        let end = start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
        if let Ok(number) = text[start..end].parse() {
            replaced.extend([&text[copied..start], &renumber(number).to_string()]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

/// A quoted name or string as bytes.
pub(super) fn unquote(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text.trim_matches('"'));
    while let Some((plain, escape)) = rest.split_once('\\') {
        let hex = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([hex.unwrap_or(b'\\')]));
        rest = escape.get(if hex.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

/// An instruction, with `new` wherever it has the value `old` as an operand.
pub(crate) fn with_value_replaced(line: &str, old: &str, new: &str) -> String {
    let replaced =
        |line: String, end| line.replace(&format!(" {old}{end}"), &format!(" {new}{end}"));
    [',', ' ', '(', ')', '\n'].into_iter().fold(format!("{line}\n"), replaced).trim_end().into()
}
