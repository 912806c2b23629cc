//! Why a file's DWARF is left as it is.

use std::fmt;

pub(crate) type Result<T, E = Obstacle> = std::result::Result<T, E>;

/// What kind of thing stands in the way of [`shrink`](crate::shrink).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObstacleKind {
    /// The file has no `.debug_info`.
    NoDwarf,
    /// The DWARF is shrunk already, or would not get smaller.
    NothingToGain,
    /// It is an object that is still to be linked, or a file that others point into.
    NotLinked,
    /// It has a form, an operation or a section whose meaning is not known, or is past a limit.
    NotUnderstood,
    /// A split unit was not among the files given.
    MissingPart,
    /// It breaks the rules of DWARF.
    Damaged,
    /// A section could not be read or inflated.
    Unreadable,
}

/// The reason why [`shrink`](crate::shrink) left a file's DWARF as it was.
// Boxed, so that the results of the innermost loops fit in registers.
#[derive(Clone, Debug)]
pub struct Obstacle(Box<(ObstacleKind, String)>);

impl Obstacle {
    #[cold]
    pub(crate) fn new(kind: ObstacleKind, what: impl fmt::Display) -> Self {
        Self(Box::new((kind, what.to_string())))
    }

    #[cold]
    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::new(ObstacleKind::Damaged, what)
    }

    #[cold]
    pub(crate) fn unknown(what: impl fmt::Display) -> Self {
        Self::new(ObstacleKind::NotUnderstood, format_args!("{what} is not understood"))
    }

    #[cold]
    pub(crate) fn past_limit(what: impl fmt::Display) -> Self {
        Self::new(ObstacleKind::NotUnderstood, format_args!("{what} is past the limit"))
    }

    /// Says where it was met.
    #[cold]
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind(), format_args!("{place}: {self}"))
    }

    /// What kind of obstacle it is.
    pub fn kind(&self) -> ObstacleKind {
        self.0.0
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Obstacle {}

impl From<gimli::Error> for Obstacle {
    fn from(error: gimli::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<elfwright_elf::Error> for Obstacle {
    fn from(error: elfwright_elf::Error) -> Self {
        Self::new(ObstacleKind::Unreadable, error)
    }
}

/// Runs `work` on all threads. Of several obstacles it gives the first, whichever thread met it.
pub(crate) fn try_each<Item, T: Send>(
    items: impl rayon::iter::IntoParallelIterator<
        Item = Item,
        Iter: rayon::iter::IndexedParallelIterator,
    >,
    work: impl Fn(Item) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    use rayon::prelude::*;
    let results: Vec<_> = items.into_par_iter().with_max_len(1).map(work).collect();
    results.into_iter().collect()
}
