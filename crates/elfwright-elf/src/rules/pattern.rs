//! Sets of section and symbol names.

use std::collections::HashSet;

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::{Error, Printable, Result, Section};

/// How a pattern is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// It is the name.
    #[default]
    Literal,
    /// `*`, `?`, `[...]` and `\` as in a shell. With `!` in front, its names never match.
    Glob,
    /// A regular expression for the whole name.
    Regex,
}

/// A set of names. Look-up takes the same time however many patterns it has.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    included: Matcher,
    excluded: Matcher,
}

/// Plain names stay out of the automata, which take time to build.
#[derive(Clone, Debug, Default)]
struct Matcher {
    names: HashSet<Vec<u8>>,
    globs: Option<GlobSet>,
    regexes: Option<RegexSet>,
}

impl Patterns {
    /// The names that match any of `patterns`.
    pub fn new(
        patterns: impl IntoIterator<Item = impl AsRef<[u8]>>,
        syntax: Syntax,
    ) -> Result<Self> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in patterns {
            match pattern.as_ref() {
                [b'!', rest @ ..] if syntax == Syntax::Glob => excluded.push(rest.to_owned()),
                whole => included.push(whole.to_owned()),
            }
        }
        Ok(Self {
            included: Matcher::new(included, syntax)?,
            excluded: Matcher::new(excluded, syntax)?,
        })
    }

    /// Whether no pattern was given.
    pub fn is_empty(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    /// Whether `name` is in the set.
    pub fn matches(&self, name: &[u8]) -> bool {
        self.included.matches(name) && !self.excluded.matches(name)
    }

    /// Whether a section is in the set, as `.zdebug_x` or as `.debug_x`.
    pub fn matches_section(&self, section: &Section) -> bool {
        if self.included.is_empty() {
            return false;
        }
        let names = [&section.name[..], &section.plain_name()];
        names.iter().any(|name| self.included.matches(name))
            && !names.iter().any(|name| self.excluded.matches(name))
    }

    /// Whether `name` was given as it is, and not through a wildcard.
    pub(super) fn spells_out(&self, name: &[u8]) -> bool {
        self.included.names.contains(name)
    }
}

impl Matcher {
    fn new(patterns: Vec<Vec<u8>>, syntax: Syntax) -> Result<Self> {
        let is_plain = |pattern: &Vec<u8>| match syntax {
            Syntax::Literal => true,
            Syntax::Glob => !pattern.iter().any(|byte| b"*?[\\".contains(byte)),
            Syntax::Regex => false,
        };
        let (names, others): (Vec<_>, Vec<_>) = patterns.into_iter().partition(is_plain);
        let mut matcher = Self { names: names.into_iter().collect(), ..Self::default() };
        let text = |pattern| {
            String::from_utf8(pattern).map_err(|bad| {
                Error::unsupported(format!(
                    "the pattern {} is not UTF-8",
                    Printable(bad.as_bytes())
                ))
            })
        };
        let others: Vec<_> = others.into_iter().map(text).collect::<Result<_>>()?;
        match syntax {
            _ if others.is_empty() => {}
            Syntax::Regex => {
                let anchored = others.iter().map(|pattern| format!("^(?:{pattern})$"));
                matcher.regexes = Some(
                    RegexSetBuilder::new(anchored)
                        .unicode(false)
                        .build()
                        .map_err(Error::unsupported)?,
                );
            }
            _ => matcher.globs = Some(glob_set(&others).map_err(Error::unsupported)?),
        }
        Ok(matcher)
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty() && self.globs.is_none() && self.regexes.is_none()
    }

    fn matches(&self, name: &[u8]) -> bool {
        self.names.contains(name)
            || self
                .globs
                .as_ref()
                .is_some_and(|globs| globs.is_match_candidate(&Candidate::from_bytes(name)))
            || self.regexes.as_ref().is_some_and(|regexes| regexes.is_match(name))
    }
}

fn glob_set(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        // Braces mean nothing to fnmatch.
        let pattern = pattern.replace('{', "\\{").replace('}', "\\}");
        set.add(
            GlobBuilder::new(&pattern).backslash_escape(true).allow_unclosed_class(true).build()?,
        );
    }
    set.build()
}
