//! The record of a search.

use std::fmt;

/// One place that was tried.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Attempt {
    /// What was looked for.
    pub wanted: Wanted,
    /// A path, a section's name or a source's name, escaped for display.
    pub place: String,
    /// How it went.
    pub verdict: Verdict,
}

/// The kinds of file and table that name addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    /// The DWARF.
    Dwarf,
    /// The file that dwz moved shared parts of it to.
    Supplementary,
    /// A `.dwp` or `.dwo` file.
    SplitDwarf,
    /// Symbols, or Go's own tables.
    Names,
}

/// What was at a place.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "kind", content = "detail", rename_all = "snake_case")]
pub enum Verdict {
    /// What was wanted.
    Found,
    /// Nothing.
    Missing,
    /// A file of this build, but with no DWARF.
    NoDwarf,
    /// A file of another build.
    OtherBuild(String),
    /// A file that cannot be read.
    Unusable(String),
    /// A store or a server that did not say whether it has the file.
    #[serde(rename = "unusable")]
    SourceFailed(String),
}

impl Attempt {
    pub(crate) fn in_the_file_itself(has_dwarf: bool) -> Self {
        let verdict = if has_dwarf { Verdict::Found } else { Verdict::NoDwarf };
        Self { wanted: Wanted::Dwarf, place: "the file itself".into(), verdict }
    }

    pub(crate) fn not_searched(wanted: Wanted) -> Self {
        Self {
            wanted,
            place: "other files".into(),
            verdict: Verdict::Unusable("not searched".into()),
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dwarf => "DWARF",
            Self::Supplementary => "dwz file",
            Self::SplitDwarf => "split DWARF",
            Self::Names => "names",
        })
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match &self.verdict {
            Verdict::Found => "found",
            Verdict::Missing => "not there",
            Verdict::NoDwarf => "has no DWARF",
            Verdict::OtherBuild(why) | Verdict::Unusable(why) | Verdict::SourceFailed(why) => why,
        };
        write!(f, "{}: {verdict}", self.place)
    }
}

/// One line that says why each attempt failed.
pub fn summarize<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> String {
    attempts.into_iter().map(Attempt::to_string).collect::<Vec<_>>().join("; ")
}
