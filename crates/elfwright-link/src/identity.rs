//! Which linker made a link, and what family it is of.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gnu,
    Gold,
    Lld,
    Mold,
    Wild,
    Unknown,
}

/// Which linker made a link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// The name of the program, with no folder.
    pub name: String,
    /// The first line of its `--version`.
    pub version: String,
}

impl Identity {
    pub(crate) fn family(&self) -> Family {
        // The newer ones go on to say that they are compatible with GNU ld.
        let marks = [
            ("LLD", Family::Lld),
            ("mold", Family::Mold),
            ("Wild", Family::Wild),
            ("GNU gold", Family::Gold),
            ("GNU ld", Family::Gnu),
        ];
        let found = marks.into_iter().find(|(mark, _)| self.version.contains(mark));
        found.map_or(Family::Unknown, |(_, family)| family)
    }

    /// Whether both are the same release of one linker.
    pub fn is_same_version(&self, other: &Self) -> bool {
        // lld's `version.txt` leaves out the remark that its `--version` ends with.
        let [ours, theirs] = [self, other].map(|of| of.version.split(" (compatible").next());
        ours == theirs
    }
}
