//! Sets of section and symbol names.

use std::borrow::Cow;

use foldhash::HashSet;
use regex::bytes::{RegexSet, RegexSetBuilder};

use super::globs::{Globs, has_wildcards};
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
    globs: Option<Globs>,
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

    /// Its plain names and its globs, unless it takes a regular expression or an exclusion to say.
    pub(super) fn parts(&self) -> Option<(&HashSet<Vec<u8>>, Option<&Globs>)> {
        let Matcher { names, globs, regexes } = &self.included;
        (regexes.is_none() && self.excluded.is_empty()).then_some((names, globs.as_ref()))
    }
}

/// Those of `globs` that match none of `names`. It takes one look at each name.
pub fn unmatched_globs<'a>(
    globs: &[Vec<u8>],
    names: impl Iterator<Item = Cow<'a, [u8]>>,
) -> Result<Vec<&[u8]>> {
    let names: HashSet<_> = names.collect();
    let wild = Globs::new(globs.iter().filter(|glob| has_wildcards(glob)).cloned().collect())?;
    let matched: HashSet<_> = names.iter().flat_map(|name| wild.matching(name)).collect();
    let (mut unmatched, mut wild_position) = (Vec::new(), 0);
    for glob in globs {
        let is_matched = if has_wildcards(glob) {
            wild_position += 1;
            matched.contains(&(wild_position - 1))
        } else {
            names.contains(&glob[..])
        };
        if !is_matched {
            unmatched.push(&glob[..]);
        }
    }
    Ok(unmatched)
}

impl Matcher {
    fn new(patterns: Vec<Vec<u8>>, syntax: Syntax) -> Result<Self> {
        let is_plain = |pattern: &Vec<u8>| match syntax {
            Syntax::Literal => true,
            Syntax::Glob => !has_wildcards(pattern),
            Syntax::Regex => false,
        };
        let (names, others): (Vec<_>, Vec<_>) = patterns.into_iter().partition(is_plain);
        let mut matcher = Self { names: names.into_iter().collect(), ..Self::default() };
        match syntax {
            _ if others.is_empty() => {}
            Syntax::Regex => matcher.regexes = Some(regex_set(&others)?),
            _ => matcher.globs = Some(Globs::new(others)?),
        }
        Ok(matcher)
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty() && self.globs.is_none() && self.regexes.is_none()
    }

    fn matches(&self, name: &[u8]) -> bool {
        self.names.contains(name)
            || self.globs.as_ref().is_some_and(|globs| globs.matches(name))
            || self.regexes.as_ref().is_some_and(|regexes| regexes.is_match(name))
    }
}

fn regex_set(patterns: &[Vec<u8>]) -> Result<RegexSet> {
    let anchored = patterns.iter().map(|pattern| match str::from_utf8(pattern) {
        Ok(text) => Ok(format!("^(?:{text})$")),
        Err(_) => {
            Err(Error::unsupported(format!("the pattern {} is not UTF-8", Printable(pattern))))
        }
    });
    // The limit is there for a short pattern that repeats a lot, not for a long list.
    const BASE_LIMIT: usize = 10 << 20;
    const LIMIT_PER_BYTE: usize = 256;
    let limit = BASE_LIMIT + LIMIT_PER_BYTE * patterns.iter().map(Vec::len).sum::<usize>();
    RegexSetBuilder::new(anchored.collect::<Result<Vec<_>>>()?)
        .unicode(false)
        .size_limit(limit)
        .dfa_size_limit(limit)
        .build()
        .map_err(Error::unsupported)
}
