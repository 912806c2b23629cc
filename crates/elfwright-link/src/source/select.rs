//! Which links of a source are meant.

use std::collections::HashSet;

use elfwright_elf::rules::Patterns;

use super::names::unique_names;
use super::{Link, Origin};
use crate::paths::bytes_of;
use crate::record::is_temporary;

/// By default: every case, and from a recording the last link of each output and no probes.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Take probes and earlier links too.
    pub all: bool,
    /// If there are any, a link's case name, output path, output name or ID must match one.
    pub only: Patterns,
}

impl Selection {
    /// The chosen links, each once, and each with a name that no other has.
    pub fn choose(&self, mut links: Vec<Link>) -> Vec<(String, Link)> {
        let mut seen = HashSet::new();
        links.retain(|link| {
            // A probe that has been extracted or packed is what the user means.
            let is_noise = matches!(link.origin, Origin::Recording(_))
                && (link.summary.probe || link.summary.superseded);
            // The copy of a case under another name has the same ID, even if its inputs are edited.
            let [name, ..] = link.names();
            (self.all || !is_noise) && seen.insert((link.id, name))
        });
        let matches = |(name, link): &(String, Link)| {
            let output_name = link.output.file_name().unwrap_or_default();
            let texts =
                [name.as_ref(), output_name, link.output.as_ref(), link.summary.id.as_ref()];
            self.only.is_empty() || texts.iter().any(|text| self.only.matches(bytes_of(text)))
        };
        unique_names(&links).into_iter().zip(links).filter(matches).collect()
    }
}

/// `links` are oldest first.
pub(super) fn mark_superseded(links: &mut [Link]) {
    let mut written = HashSet::new();
    // Every Go program is linked as `a.out` in a temp folder.
    for link in links.iter_mut().rev().filter(|link| !is_temporary(&link.output)) {
        link.summary.superseded = !written.insert(link.output.clone());
    }
}
