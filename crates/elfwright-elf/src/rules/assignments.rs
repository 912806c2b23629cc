//! Values for sets of names.

use foldhash::HashMap;

use super::globs::Globs;
use super::pattern::Patterns;
use crate::Section;

/// Gives the names in each set a value. Where sets overlap, the later one wins.
#[derive(Clone, Debug)]
pub struct Assignments<T> {
    /// The other fields hold positions in this.
    values: Vec<T>,
    /// Generated command lines have thousands of options, so their names and globs are pooled.
    by_name: HashMap<Vec<u8>, usize>,
    globs: Globs,
    by_glob: Vec<usize>,
    /// The sets that cannot be pooled.
    by_set: Vec<(Patterns, usize)>,
}

impl<T> Default for Assignments<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            by_name: HashMap::default(),
            globs: Globs::empty(),
            by_glob: Vec::new(),
            by_set: Vec::new(),
        }
    }
}

impl<T> Extend<(Patterns, T)> for Assignments<T> {
    fn extend<I: IntoIterator<Item = (Patterns, T)>>(&mut self, entries: I) {
        for (patterns, value) in entries {
            let position = self.values.len();
            self.values.push(value);
            let Some((names, globs)) = patterns.parts() else {
                self.by_set.push((patterns, position));
                continue;
            };
            self.by_name.extend(names.iter().map(|name| (name.clone(), position)));
            if let Some(globs) = globs {
                self.globs.append(globs);
                self.by_glob.resize(self.globs.len(), position);
            }
        }
    }
}

impl<T: Copy> Assignments<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether `name` was given as it is, and not through a wildcard.
    pub(super) fn spells_out(&self, name: &[u8]) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn of_symbol(&self, name: &[u8]) -> Option<T> {
        self.last(&[name], |patterns| patterns.matches(name))
    }

    pub(super) fn of_section(&self, section: &Section) -> Option<T> {
        self.last(&[&section.name, &section.plain_name()], |set| set.matches_section(section))
    }

    /// The last value that was given to any of `names`, or to a set that `matches` picks.
    fn last(&self, names: &[&[u8]], matches: impl Fn(&Patterns) -> bool) -> Option<T> {
        let last_set = self.by_set.iter().rfind(|(set, _)| matches(set));
        let mut last = last_set.map(|&(_, position)| position);
        for &name in names {
            last = last.max(self.by_name.get(name).copied());
            if !self.by_glob.is_empty() {
                last = last.max(self.globs.matching(name).map(|glob| self.by_glob[glob]).max());
            }
        }
        last.map(|position| self.values[position])
    }
}
