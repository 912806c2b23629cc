//! Fills in the names of a pprof profile.

mod fill;
mod functions;
mod mapped_file;
mod proto;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Context, Durability, Error, Input, Output, Printable, Target};
use elfwright_locate::Locator;
pub use fill::{ProfileSummary, UnnamedLocations};
use prost::Message;
use proto::Profile;

/// Once inflated. A few bytes of gzip can stand for any number.
const MAX_SIZE: u64 = 1 << 30;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The output has this mode until it is given the readers that the input has.
const OWNER_ONLY: u32 = 0o600;

/// Why a profile could not be given names.
#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    /// Reading or writing it failed.
    #[error(transparent)]
    File(#[from] elfwright_elf::Error),
    /// The input is something else.
    #[error("{}: it is not a pprof profile: {why}", Printable::path(path))]
    NotAProfile {
        /// The input.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
}

/// Gives names to the locations of the profile at `path` that have none, and writes it to `output`.
///
/// A mapping's file is used only if its build ID is the profile's. Failing that, a debug file is
/// looked up by that ID.
pub fn symbolize_profile(
    path: &Path,
    output: &Path,
    locator: &Locator,
) -> Result<ProfileSummary, ProfileError> {
    let (input, target) = (Input::open(path)?, Target::resolve(output)?);
    let mut profile = decode(&input)?;
    let summary = fill::fill(&mut profile, locator);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let bytes = gzip
        .write_all(&profile.encode_to_vec())
        .and_then(|()| gzip.finish())
        .expect("writing to memory cannot fail");
    let durability = Durability::when_replacing_input(target.is(&input));
    let output = Output::stage_data(bytes, target, OWNER_ONLY)?;
    output.copy_read_access(&input)?;
    Commit::new(durability).reading(&input).then(output).finish()?;
    Ok(summary)
}

fn decode(input: &Input) -> Result<Profile, ProfileError> {
    let data = input.data();
    let is_gzip = *data.prefix(GZIP_MAGIC.len() as u64).read()? == GZIP_MAGIC;
    let reader: Box<dyn Read> =
        if is_gzip { Box::new(flate2::read::MultiGzDecoder::new(data)) } else { Box::new(data) };
    let mut bytes = Vec::new();
    reader
        .take(MAX_SIZE)
        .read_to_end(&mut bytes)
        .map_err(|cause| Error::io("read", cause))
        .in_file(input.path())?;
    let not_a_profile =
        |why: String| ProfileError::NotAProfile { path: input.path().to_owned(), why };
    if bytes.len() as u64 == MAX_SIZE {
        return Err(not_a_profile("it is past the limit of 1 GiB".into()));
    }
    // Much else decodes as protobuf, but a profile's first string is always the empty one.
    match Profile::decode(&bytes[..]) {
        Ok(profile) if profile.strings.first().is_some_and(Vec::is_empty) => Ok(profile),
        Ok(_) => Err(not_a_profile("it has no string table".into())),
        Err(error) => Err(not_a_profile(error.to_string())),
    }
}
