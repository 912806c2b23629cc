//! Tries places in order, and keeps the record.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Input, Printable};

use crate::attempt::{Attempt, Verdict, Wanted};
use crate::root::Root;
use crate::source::DebugSource;

pub(crate) enum Place<'a> {
    File(&'a Root, PathBuf),
    Source(&'a dyn DebugSource, &'a [u8]),
    Offered(&'a dyn DebugSource, Input),
}

/// A file that was found, and the root that its own links start from.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) elf: Elf,
    pub(crate) root: Root,
}

impl Found {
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
            Self::Source(source, _) => source.name(),
            Self::Offered(source, input) => {
                format!("{} from {}", Printable::path(input.path()), source.name())
            }
        }
    }

    fn open(&self) -> Result<Found, Verdict> {
        let (input, root): (Input, _) = match self {
            Self::File(root, path) => (root.open(path)?, (*root).clone()),
            Self::Offered(_, input) => (input.clone(), Root::Ours),
            Self::Source(source, id) => {
                let fetched =
                    source.fetch(id).map_err(|error| Verdict::SourceFailed(error.to_string()))?;
                (fetched.ok_or(Verdict::Missing)?, Root::Ours)
            }
        };
        Ok(Found { elf: Elf::read(&input)?, root })
    }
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
