//! Tries places in order, and keeps the record.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Input, Printable};

use crate::attempt::{Attempt, Verdict, Wanted};
use crate::root::Root;
use crate::source::{DebugSource, OpenIndex};

pub(crate) enum Place<'a> {
    File(&'a Root, PathBuf),
    Source(&'a dyn DebugSource, &'a [u8], Option<OpenIndex<'a>>),
    Offered(&'a dyn DebugSource, Input),
}

/// A file that was found, and the root that its own links start from.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) elf: Elf,
    pub(crate) root: Root,
    /// Whether it comes from an index, and stands for a file with DWARF.
    pub(crate) is_outline: bool,
}

impl Found {
    pub(crate) fn new(elf: Elf, root: Root) -> Self {
        Self { elf, root, is_outline: false }
    }

    pub(crate) fn outline(elf: Elf) -> Self {
        Self { elf, root: Root::Ours, is_outline: true }
    }

    /// The folder that holds the file itself, not a symlink to it.
    pub(crate) fn real_folder(&self) -> PathBuf {
        self.root.real_path(self.elf.path()).parent().unwrap_or(Path::new("")).to_owned()
    }
}

/// `.build-id/ab/rest.debug` under `folder`. An ID may have any length from two bytes.
pub fn build_id_path(folder: &Path, id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first().filter(|(_, rest)| !rest.is_empty())?;
    Some(folder.join(format!(".build-id/{first:02x}/{}.debug", hex::encode(rest))))
}

/// What `accept` makes of the first file that it accepts.
pub(crate) fn first<'a, T>(
    wanted: Wanted,
    places: impl IntoIterator<Item = Place<'a>>,
    attempts: &mut Vec<Attempt>,
    mut accept: impl FnMut(Found) -> Result<T, Verdict>,
) -> Option<T> {
    let start = attempts.len();
    for place in places {
        let name = place.name();
        if attempts[start..].iter().any(|earlier| earlier.place == name) {
            continue;
        }
        let outcome = place.open().and_then(&mut accept);
        let verdict = outcome.as_ref().map_or_else(Verdict::clone, |_| Verdict::Found);
        attempts.push(Attempt { wanted, place: name, verdict });
        if let Ok(accepted) = outcome {
            return Some(accepted);
        }
    }
    None
}

impl Place<'_> {
    fn name(&self) -> String {
        match self {
            Self::File(Root::Ours, path) => Printable::path(path).to_string(),
            Self::File(Root::Theirs(_), path) => {
                format!("{} in the process's root", Printable::path(path))
            }
            Self::Source(source, ..) => source.name(),
            Self::Offered(source, input) => {
                format!("{} from {}", Printable::path(input.path()), source.name())
            }
        }
    }

    fn open(&self) -> Result<Found, Verdict> {
        let (source, id, open_index) = match *self {
            Self::File(root, ref path) => {
                return Ok(Found::new(Elf::read(&root.open(path)?)?, root.clone()));
            }
            Self::Offered(_, ref input) => {
                return Ok(Found::new(Elf::read(input)?, Root::Ours));
            }
            Self::Source(source, id, open_index) => (source, id, open_index),
        };
        if let Some(open_index) = open_index {
            let input = fetched(source.fetch_index_or_file(id))?;
            if let Some(outline) = open_index(&input, id) {
                return Ok(Found::outline(outline));
            }
            if let Ok(elf) = Elf::read(&input) {
                return Ok(Found::new(elf, Root::Ours));
            }
        }
        Ok(Found::new(Elf::read(&fetched(source.fetch(id))?)?, Root::Ours))
    }
}

fn fetched(outcome: Result<Option<Input>, impl ToString>) -> Result<Input, Verdict> {
    outcome.map_err(|error| Verdict::SourceFailed(error.to_string()))?.ok_or(Verdict::Missing)
}

impl From<elfwright_elf::Error> for Verdict {
    fn from(error: elfwright_elf::Error) -> Self {
        if error.is_io(NotFound) || error.is_io(NotADirectory) {
            return Self::Missing;
        }
        Self::Unusable(error.without_path())
    }
}

pub(crate) fn check_build_id(candidate: &Elf, wanted: &[u8]) -> Result<(), Verdict> {
    match candidate.build_id()? {
        Some(id) if id == wanted => Ok(()),
        Some(id) => Err(Verdict::OtherBuild(format!("has build ID {}", hex::encode(id)))),
        None => Err(Verdict::OtherBuild("has no build ID".into())),
    }
}
