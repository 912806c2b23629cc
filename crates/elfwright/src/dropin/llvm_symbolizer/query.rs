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

pub(super) struct Query<'a> {
    pub(super) command: Command,
    pub(super) module: Module<'a>,
    /// An address, or the name of a symbol.
    pub(super) operand: &'a str,
}

impl<'a> Query<'a> {
    pub(super) fn parse(line: &'a str, default: Option<Module<'a>>) -> Option<Self> {
        let commands =
            [("CODE ", Command::Code), ("DATA ", Command::Data), ("FRAME ", Command::Frame)];
        let named = commands
            .into_iter()
            .find_map(|(word, command)| Some((command, line.strip_prefix(word)?)));
        let (command, rest) = named.unwrap_or((Command::Code, line));
        if let Some(module) = default {
            return Some(Self { command, module, operand: rest.split_whitespace().next()? });
        }
        // pprof does not quote a path that has spaces, so the last number is what ends it.
        let mut words = rest
            .rmatch_indices(char::is_whitespace)
            .filter_map(|(at, _)| Some((&rest[..at], rest[at..].split_whitespace().next()?)));
        let with_number = words.clone().find(|(_, word)| number(word.as_bytes()).is_ok());
        let (module, operand) = with_number.or_else(|| words.next())?;
        let module = module.trim();
        let unquoted = |text: &'a str| {
            ['"', '\'']
                .into_iter()
                .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
                .unwrap_or(text)
        };
        let path = || Module::Path(unquoted(module.strip_prefix("FILE:").unwrap_or(module)));
        Some(Self {
            command,
            module: module.strip_prefix("BUILDID:").map_or_else(path, Module::BuildId),
            operand,
        })
    }

    pub(super) fn address(&self) -> Option<u64> {
        self.operand
            .starts_with(|first: char| first.is_ascii_digit())
            .then(|| number(self.operand.as_bytes()).ok())?
    }
}

impl<'a> Module<'a> {
    pub(super) fn name(self) -> &'a str {
        let (Self::Path(name) | Self::BuildId(name)) = self;
        name
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            if matches!(self, Self::Path(_)) { "FILE" } else { "BUILDID" },
            self.name()
        )
    }
}
