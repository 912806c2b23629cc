//! Giving an index to the builds that a store has.

use super::Upkeep;
use super::list::listed_builds;
use crate::layout::BUILDS;
use crate::store::Scrutiny;
use crate::{BuildId, Indexing, Result};

impl Upkeep<'_> {
    /// The ID of every build, in order.
    pub fn build_ids(&self) -> Result<Vec<BuildId>> {
        let builds = listed_builds(self.writer.store, BUILDS, "", usize::MAX)?;
        Ok(builds.into_iter().map(|build| build.id).collect())
    }

    /// Makes the index of a build from its stored debug file, unless it has one that is up to date
    /// and free of damage. `None` if the store has nothing under this ID.
    pub fn add_index(&self, id: &BuildId) -> Result<Option<Indexing>> {
        let outcome = self.writer.add_index(id, Scrutiny::Content);
        // Its files may have been removed and collected while they were being read.
        let is_known = matches!(outcome, Ok(Indexing::Made(_) | Indexing::Present))
            || self.find_build(id)?.is_some();
        is_known.then_some(outcome).transpose()
    }
}
