//! Many shell patterns at once.
//!
//! One automaton for all of them takes seconds to run from a few thousand patterns on. So the
//! automaton looks only for one plain fragment of each, and `fnmatch`, which GNU's tools use too,
//! decides on the few patterns whose fragment is in the name.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;

use crate::{Error, Result};

/// With fewer patterns, the automaton is built quickly whatever they are.
const BALLAST_FROM: usize = 1000;

#[derive(Clone, Debug)]
pub(super) struct Globs {
    patterns: Vec<CString>,
    /// Built on first use: most sets of one pattern only ever become part of a larger set.
    sieve: OnceLock<Sieve>,
}

/// Picks the patterns that may match a name.
#[derive(Clone, Debug)]
struct Sieve {
    fragments: AhoCorasick,
    /// For each fragment, the position of its pattern.
    owners: Vec<usize>,
    /// The positions of the patterns that have no fragment.
    always: Vec<usize>,
}

pub(super) fn has_wildcards(pattern: &[u8]) -> bool {
    pattern.iter().any(is_special)
}

fn is_special(byte: &u8) -> bool {
    b"*?[\\".contains(byte)
}

impl Globs {
    pub(super) fn new(patterns: Vec<Vec<u8>>) -> Result<Self> {
        let patterns: Result<Vec<_>, _> = patterns.into_iter().map(CString::new).collect();
        Ok(Self { patterns: patterns.map_err(Error::unsupported)?, sieve: OnceLock::new() })
    }

    pub(super) fn empty() -> Self {
        Self { patterns: Vec::new(), sieve: OnceLock::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.patterns.len()
    }

    /// Puts the patterns of `other` after these.
    pub(super) fn append(&mut self, other: &Self) {
        self.patterns.extend_from_slice(&other.patterns);
        self.sieve = OnceLock::new();
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        self.matching(name).next().is_some()
    }

    /// The positions of the patterns that match `name`, in any order and perhaps more than once.
    pub(super) fn matching<'a>(&'a self, name: &'a [u8]) -> impl Iterator<Item = usize> {
        let sieve = self.sieve.get_or_init(|| Sieve::new(&self.patterns));
        let found = sieve.fragments.find_overlapping_iter(name);
        let candidates = found.map(|found| sieve.owners[found.pattern().as_usize()]);
        // Most names have no candidate, and need no copy.
        let name = LazyCell::new(move || CString::new(name));
        candidates.chain(sieve.always.iter().copied()).filter(move |&position| {
            name.as_ref().is_ok_and(|name| fnmatch(&self.patterns[position], name))
        })
    }
}

impl Sieve {
    fn new(patterns: &[CString]) -> Self {
        let mut uses: HashMap<_, usize> = HashMap::default();
        for fragment in patterns.iter().flat_map(|pattern| fragments(pattern.as_bytes())) {
            *uses.entry(fragment).or_default() += 1;
        }
        let (mut chosen, mut owners, mut always) = (Vec::new(), Vec::new(), Vec::new());
        // The builder moves the states that end a fragment to the front, which takes quadratic time
        // if nearly all do, as with `.s1*`, `.s2*` and so on. A first fragment that no name has
        // gives it states to swap them with.
        let ballast = vec![0; patterns.len()];
        if patterns.len() >= BALLAST_FROM {
            chosen.push(&ballast[..]);
            owners.push(0);
        }
        for (position, pattern) in patterns.iter().enumerate() {
            // The rarest fragment lets the fewest names through; of several, the longest does.
            match fragments(pattern.as_bytes()).min_by_key(|it| (uses[it], Reverse(it.len()))) {
                Some(fragment) => {
                    chosen.push(fragment);
                    owners.push(position);
                }
                None => always.push(position),
            }
        }
        let fragments = (AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)))
            .build(chosen)
            .expect("only gigabytes of patterns pass its limits");
        Self { fragments, owners, always }
    }
}

/// Parts of `pattern` that every matching name has. What may be within brackets is passed over.
fn fragments(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (before, rest) = pattern.split_at(memchr::memchr(b'[', pattern).unwrap_or(pattern.len()));
    let after = memchr::memrchr(b']', rest).map_or(&[][..], |end| &rest[end + 1..]);
    before.split(is_special).chain(after.split(is_special)).filter(|part| !part.is_empty())
}

#[expect(unsafe_code, reason = "rustix does not wrap fnmatch")]
fn fnmatch(pattern: &CStr, name: &CStr) -> bool {
    // SAFETY: both strings end in a NUL, and are only read.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) == 0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(letters: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(letters), 0..6)
    }

    proptest! {
        #![proptest_config(testkit::seeded(2000))]

        #[test]
        fn the_fragments_hide_no_match(
            patterns in prop::collection::vec(text(b"aab**?[]!\\"), 1..3),
            names in prop::collection::vec(text(b"aaab[]*\\"), 50),
        ) {
            let globs = Globs::new(patterns).unwrap();
            for name in names {
                let text = CString::new(&name[..]).unwrap();
                let expected = globs.patterns.iter().any(|pattern| fnmatch(pattern, &text));
                prop_assert_eq!(globs.matches(&name), expected);
            }
        }
    }
}
