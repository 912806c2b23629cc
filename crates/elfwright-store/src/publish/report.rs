//! What a publisher has to say about one input.

use std::fmt;
use std::ops::AddAssign;

use elfwright_debuginfo::{Keep, Report, Shrinkage, Skip};
use elfwright_symbolize::Reason;

use crate::{BuildId, Error};

/// What became of one input.
pub type PublishReport = Report<Published, Error, NotPublished>;

/// Why an input has added nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(untagged)]
pub enum NotPublished {
    /// It has nothing to give to any store.
    Unsuitable(Skip),
    /// The store has all that it would add.
    #[serde(serialize_with = "already_published")]
    AlreadyPublished,
}

fn already_published<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str("already_published")
}

impl From<Skip> for NotPublished {
    fn from(why: Skip) -> Self {
        Self::Unsuitable(why)
    }
}

impl fmt::Display for NotPublished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AlreadyPublished => f.write_str("already in the store"),
            Self::Unsuitable(why) => why.fmt(f),
        }
    }
}

/// What one input has added to the store.
#[derive(Clone, Debug)]
pub struct Published {
    /// Its build ID.
    pub id: BuildId,
    /// The rank of the debug file that it gives, if it gives one.
    pub rank: Option<Keep>,
    /// Its debug file.
    pub debug_file: Added,
    /// The dwz file that it refers to.
    pub dwz_file: Added,
    /// The names in its `.dynsym` or MiniDebugInfo, if its build has no debug file.
    pub names: Added,
    /// Its index.
    pub index: Added,
    /// Itself, as a program or library.
    pub executable: Added,
    /// Its sources.
    pub sources: Added,
    /// How many sources it names that are missing, or outside the folders that are allowed.
    pub sources_left_out: usize,
    /// Whether that is all of them, as when the build used other paths.
    pub lacks_all_sources: bool,
    /// The damaged parts of its DWARF that [`Keep::Lines`] has left out.
    pub losses: Vec<Reason>,
    /// What came of shrinking its debug file, if that was tried.
    pub shrinkage: Option<Shrinkage>,
}

/// Files that were not in the store before.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Added {
    /// Their number.
    pub files: usize,
    /// Their size, as stored.
    pub bytes: u64,
}

impl Published {
    pub(super) fn nothing(id: BuildId, rank: Option<Keep>) -> Self {
        Self {
            id,
            rank,
            debug_file: Added::NOTHING,
            dwz_file: Added::NOTHING,
            names: Added::NOTHING,
            index: Added::NOTHING,
            executable: Added::NOTHING,
            sources: Added::NOTHING,
            sources_left_out: 0,
            lacks_all_sources: false,
            losses: Vec::new(),
            shrinkage: None,
        }
    }

    pub(super) fn has_news(&self) -> bool {
        let parts =
            [self.debug_file, self.dwz_file, self.index, self.names, self.executable, self.sources];
        parts.iter().any(|part| part.files > 0) || self.lacks_all_sources
    }
}

impl Added {
    /// No files.
    pub const NOTHING: Self = Self { files: 0, bytes: 0 };

    pub(super) fn file(bytes: u64) -> Self {
        Self { files: 1, bytes }
    }
}

impl AddAssign for Added {
    fn add_assign(&mut self, more: Self) {
        self.files += more.files;
        self.bytes += more.bytes;
    }
}
