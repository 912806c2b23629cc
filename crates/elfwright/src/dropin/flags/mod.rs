//! The flags of objcopy, strip and eu-strip: what each is called, and what it asks for.

mod elfutils;
mod formats;
mod general;
mod sections;
mod symbols;

use anyhow::Result;

use super::Tool;
use super::request::Request;

pub(super) struct Flag {
    pub(super) names: &'static [&'static str],
    pub(super) takes: Takes,
    pub(super) help: &'static str,
    pub(super) action: Action,
    /// Whether GNU lacks it.
    pub(super) is_from_llvm: bool,
    tools: &'static [Tool],
}

#[derive(Clone, Copy)]
pub(super) enum Takes {
    Nothing,
    Value(&'static str),
    /// Only after `=`. The short form needs the value.
    Optional(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Set(Setter),
    Help,
    Version,
    Formats,
    /// The flag's help says why.
    Unsupported,
}

/// It is given the flag's value, or nothing.
type Setter = fn(&mut Request, &[u8]) -> Result<()>;

const OBJCOPY: &[Tool] = &[Tool::Objcopy];
const STRIP: &[Tool] = &[Tool::Strip];
const EU_STRIP: &[Tool] = &[Tool::EuStrip];
const BOTH: &[Tool] = &[Tool::Objcopy, Tool::Strip];

pub(super) fn of(tool: Tool) -> impl Iterator<Item = &'static Flag> {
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
