//! The flags of objcopy, strip and eu-strip: what each is called, and what it asks for.

mod elfutils;
mod formats;
mod general;
mod sections;
mod symbols;

use crate::error::Result;
use crate::invocation::Tool;
use crate::options::Options;

/// One option of a tool.
pub struct Flag {
    /// Its spellings, with their dashes.
    pub names: &'static [&'static str],
    /// Whether it has a value.
    pub takes: Takes,
    /// What it does, in a line.
    pub help: &'static str,
    pub(crate) action: Action,
    /// Whether GNU lacks it.
    pub(crate) is_from_llvm: bool,
    tools: &'static [Tool],
}

/// A flag's value, and what the help calls it.
#[derive(Clone, Copy)]
pub enum Takes {
    /// It has none.
    Nothing,
    /// It needs one.
    Value(&'static str),
    /// It may have one after `=`. The short form needs it.
    Optional(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Set(Setter),
    Help,
    Version,
    Formats,
    /// The flag's help says why.
    Unsupported,
}

/// It is given the options so far, and the flag's value or nothing: `|o, v|` in the tables.
type Setter = fn(&mut Options, &[u8]) -> Result<()>;

const OBJCOPY: &[Tool] = &[Tool::Objcopy];
const STRIP: &[Tool] = &[Tool::Strip];
const EU_STRIP: &[Tool] = &[Tool::EuStrip];
const BOTH: &[Tool] = &[Tool::Objcopy, Tool::Strip];

/// The flags that `tool` obeys, in the order of its help.
pub fn supported_flags(tool: Tool) -> impl Iterator<Item = &'static Flag> {
    of(tool).filter(|flag| !matches!(flag.action, Action::Unsupported))
}

/// All that `tool` knows, even if only to refuse them.
pub(crate) fn of(tool: Tool) -> impl Iterator<Item = &'static Flag> {
    let tables = [
        general::MODES,
        sections::FLAGS,
        symbols::FLAGS,
        formats::FLAGS,
        elfutils::FLAGS,
        general::FLAGS,
    ];
    tables.into_iter().flatten().filter(move |flag| flag.tools.contains(&tool))
}

/// A flag with no value.
const fn switch(
    tools: &'static [Tool],
    names: &'static [&'static str],
    help: &'static str,
    set: Setter,
) -> Flag {
    special(tools, names, help, Action::Set(set))
}

/// A flag with a value, which the help calls `what`.
const fn option(
    tools: &'static [Tool],
    names: &'static [&'static str],
    what: &'static str,
    help: &'static str,
    set: Setter,
) -> Flag {
    Flag { takes: Takes::Value(what), ..switch(tools, names, help, set) }
}

const fn special(
    tools: &'static [Tool],
    names: &'static [&'static str],
    help: &'static str,
    action: Action,
) -> Flag {
    Flag { names, takes: Takes::Nothing, help, action, is_from_llvm: false, tools }
}

impl Flag {
    const fn llvm(self) -> Self {
        Self { is_from_llvm: true, ..self }
    }

    const fn value_is_optional(self, what: &'static str) -> Self {
        Self { takes: Takes::Optional(what), ..self }
    }
}

fn set<T>(field: &mut T, value: impl Into<T>) -> Result<()> {
    *field = value.into();
    Ok(())
}

fn push<T>(list: &mut impl Extend<T>, value: T) -> Result<()> {
    list.extend([value]);
    Ok(())
}
