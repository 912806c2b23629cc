//! Values for sets of names.

use foldhash::HashMap;

use super::Patterns;
use crate::Section;

/// Gives the names in each set a value. Where sets overlap, the later one wins.
#[derive(Clone, Debug)]
pub struct Assignments<T> {
    values: Vec<T>,
    /// Generated command lines have an option for each of thousands of names.
    by_name: HashMap<Vec<u8>, usize>,
    by_pattern: Vec<(Patterns, usize)>,
}

impl<T> Default for Assignments<T> {
    fn default() -> Self {
        Self { values: Vec::new(), by_name: HashMap::default(), by_pattern: Vec::new() }
    }
}

impl<T> Extend<(Patterns, T)> for Assignments<T> {
    fn extend<I: IntoIterator<Item = (Patterns, T)>>(&mut self, entries: I) {
        for (patterns, value) in entries {
            let index = self.values.len();
            self.values.push(value);
            match patterns.names() {
                Some(names) => self.by_name.extend(names.iter().map(|name| (name.clone(), index))),
                None => self.by_pattern.push((patterns, index)),
            }
        }
    }
}

impl<T: Copy> Assignments<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn of_symbol(&self, name: &[u8]) -> Option<T> {
        self.last(&[name], |patterns| patterns.matches(name))
    }

    pub(super) fn of_section(&self, section: &Section) -> Option<T> {
        self.last(&[&section.name, &section.plain_name()], |set| set.matches_section(section))
    }

    fn last(&self, names: &[&[u8]], matches: impl Fn(&Patterns) -> bool) -> Option<T> {
        let by_name = names.iter().filter_map(|&name| self.by_name.get(name));
        let by_pattern = self.by_pattern.iter().rfind(|(patterns, _)| matches(patterns));
        by_name.chain(by_pattern.map(|(_, index)| index)).max().map(|&index| self.values[index])
    }
}
