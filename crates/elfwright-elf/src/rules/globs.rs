//! Many shell patterns at once.
//!
//! One automaton for all of them takes seconds to run from a few thousand patterns on. So the
//! automaton looks only for one plain fragment of each, and `fnmatch`, which GNU's tools use too,
//! decides on the few patterns whose fragment is in the name.

use std::ffi::{CStr, CString};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Globs {
    fragments: AhoCorasick,
    /// In the order of their fragments, and then those that have none.
    patterns: Vec<CString>,
}

pub(super) fn has_wildcards(pattern: &[u8]) -> bool {
    pattern.iter().any(is_special)
}

fn is_special(byte: &u8) -> bool {
    b"*?[\\".contains(byte)
}

impl Globs {
    pub(super) fn new(mut patterns: Vec<Vec<u8>>) -> Result<Self> {
        patterns.sort_by_cached_key(|pattern| fragments(pattern).next().is_none());
        let mut uses: HashMap<_, usize> = HashMap::default();
        for fragment in patterns.iter().flat_map(|pattern| fragments(pattern)) {
            *uses.entry(fragment).or_default() += 1;
        }
        let rarest = patterns.iter().filter_map(|pattern| {
            fragments(pattern).min_by_key(|part| (uses[part], std::cmp::Reverse(part.len())))
        });
        let fragments =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(rarest);
        let patterns = patterns.iter().map(|pattern| CString::new(&pattern[..]));
        Ok(Self {
            fragments: fragments.map_err(Error::unsupported)?,
            patterns: patterns.collect::<Result<_, _>>().map_err(Error::unsupported)?,
        })
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        let found =
            self.fragments.find_overlapping_iter(name).map(|found| found.pattern().as_usize());
        let mut candidates =
            found.chain(self.fragments.patterns_len()..self.patterns.len()).peekable();
        candidates.peek().is_some()
            && CString::new(name)
                .is_ok_and(|name| candidates.any(|index| fnmatch(&self.patterns[index], &name)))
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
