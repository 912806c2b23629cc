//! What the verbs that take many paths have in common.

mod files;
mod job;
mod report;
mod workers;

pub use files::{Found, find};
pub(crate) use files::{Listing, distinct};
pub(crate) use job::{Job, Staged, inputs};
pub use report::{Outcome, Progress, Report, Skip};
pub use workers::{Workers, largest_first};
