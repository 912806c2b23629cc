//! One line of input: `[CODE|DATA|FRAME] [MODULE] ADDRESS`.

use std::fmt;

use elfwright_objcopy::parse_number as number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Command {
    Code,
    Data,
    Frame,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Module<'a> {
    Path(&'a str),
    BuildId(&'a str),
}

/// How to read an address that has no `0x`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Radix {
    AsInC,
    Hex,
}

pub(super) struct Query<'a> {
    pub(super) command: Command,
    pub(super) module: Module<'a>,
    /// An address, or the name of a symbol.
    pub(super) operand: &'a str,
    radix: Radix,
}

impl<'a> Query<'a> {
    pub(super) fn parse(line: &'a str, default: Option<Module<'a>>, radix: Radix) -> Option<Self> {
        let (command, rest) = match line.split_once(' ') {
            Some(("CODE", rest)) => (Command::Code, rest),
            Some(("DATA", rest)) => (Command::Data, rest),
            Some(("FRAME", rest)) => (Command::Frame, rest),
            _ => (Command::Code, line),
        };
        if let Some(module) = default {
            return Some(Self { command, module, operand: rest.split_whitespace().next()?, radix });
        }
        let (module, operand) = split_before_operand(rest)?;
        Some(Self { command, module: Module::parse(module.trim()), operand, radix })
    }

    pub(super) fn address(&self) -> Option<u64> {
        if self.radix == Radix::Hex
            && let Ok(address) = u64::from_str_radix(self.operand, 16)
        {
            return Some(address);
        }
        let is_number = self.operand.starts_with(|first: char| first.is_ascii_digit());
        if is_number { number(self.operand.as_bytes()).ok() } else { None }
    }
}

/// The module and the operand. pprof does not quote a path that has spaces, so the operand is the last
/// number or, if there is none, the last word.
fn split_before_operand(text: &str) -> Option<(&str, &str)> {
    let split_at = |(at, _)| Some((&text[..at], text[at..].split_whitespace().next()?));
    let mut from_last = text.rmatch_indices(char::is_whitespace).filter_map(split_at);
    let at_number = from_last.clone().find(|(_, word)| number(word.as_bytes()).is_ok());
    at_number.or_else(|| from_last.next())
}

fn unquoted(text: &str) -> &str {
    let between = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    between('"').or_else(|| between('\'')).unwrap_or(text)
}

impl<'a> Module<'a> {
    fn parse(text: &'a str) -> Self {
        match text.strip_prefix("BUILDID:") {
            Some(id) => Self::BuildId(id),
            None => Self::Path(unquoted(text.strip_prefix("FILE:").unwrap_or(text))),
        }
    }

    pub(super) fn name(self) -> &'a str {
        let (Self::Path(name) | Self::BuildId(name)) = self;
        name
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(f, "FILE:{path}"),
            Self::BuildId(id) => write!(f, "BUILDID:{id}"),
        }
    }
}
