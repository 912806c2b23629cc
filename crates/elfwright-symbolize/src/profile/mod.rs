//! Fills in the names of a pprof profile.
//!
//! The profile stays encoded, as a few bytes of it can stand for a large structure. A `survey` picks
//! out what lacks names, `fill` finds those, and the `additions` are spliced in.

mod additions;
mod fill;
mod kernel;
mod proto;
mod survey;
mod wire;

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Context, Durability, Input, Output, Printable, Target};
use elfwright_locate::Locator;
pub use fill::{ProfileSummary, UnnamedLocations};
use survey::Survey;
use wire::Fields;

use crate::cache::ModuleCache;
use crate::kernel::Kernel;
use crate::recorded::without_padding;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// What it takes to keep track of one location or mapping, and of its names.
const BYTES_FOR_AN_ENTRY: u64 = 128;
/// The output has this mode until it is given the readers that the input has.
const OWNER_ONLY: u32 = 0o600;

/// A pprof profile in memory.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{ModuleCache, Profile};
///
/// # let received = [0x32, 0];
/// let cache = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
/// let mut profile = Profile::decode(&received, Profile::DEFAULT_MAX_MEMORY)?;
/// let summary = profile.symbolize(&cache, None);
/// let with_names = profile.encode();
/// # assert!(summary.unnamed.is_empty() && !with_names.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Profile {
    /// Not compressed.
    encoded: Vec<u8>,
}

/// Why some bytes cannot be taken as a [`Profile`].
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// They are something else, for this reason.
    #[error("it is not a pprof profile: {0}")]
    NotAProfile(String),
    /// They would take more memory than this many bytes.
    #[error("once inflated, the profile is past the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
}

/// Why the profile in a file could not be given names.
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

impl Profile {
    /// The limit for a profile in a file.
    pub const DEFAULT_MAX_MEMORY: u64 = 1 << 30;

    /// Takes a profile with or without gzip. What counts against `max_memory` is its inflated size,
    /// and 128 bytes for each location and mapping.
    pub fn decode(bytes: &[u8], max_memory: u64) -> Result<Self, DecodeError> {
        let not_a_profile = |why: &str| DecodeError::NotAProfile(why.into());
        let reader: Box<dyn Read> = match bytes.starts_with(&GZIP_MAGIC) {
            true => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
            false => Box::new(bytes),
        };
        let mut encoded = Vec::new();
        let read = reader.take(max_memory).read_to_end(&mut encoded);
        read.map_err(|cause| not_a_profile(&cause.to_string()))?;
        encoded.shrink_to_fit();

        let mut memory = encoded.len() as u64;
        let (mut fields, mut first_string) = (Fields(&encoded), None);
        while memory < max_memory
            && let Some(field) = fields.next()
        {
            match field.tag {
                proto::profile::LOCATION | proto::profile::MAPPING => {
                    if !Fields(field.content).are_sound() {
                        return Err(not_a_profile("a location or a mapping is damaged"));
                    }
                    memory += BYTES_FOR_AN_ENTRY;
                }
                proto::profile::STRING => _ = first_string.get_or_insert(field.content),
                _ => {}
            }
        }
        if memory >= max_memory {
            return Err(DecodeError::TooLarge(max_memory));
        }
        if !fields.are_sound() {
            return Err(not_a_profile("it is cut short, or is no protobuf message"));
        }
        // Much else decodes as protobuf, but a profile's first string is always the empty one.
        if first_string != Some(&[]) {
            return Err(not_a_profile("it has no string table"));
        }
        Ok(Self { encoded })
    }

    /// Names the locations that have no name, and adds lines to those that have only a name.
    ///
    /// A mapping's file is used only if its build ID is the profile's. Failing that, a debug file is
    /// looked up by that ID. The symbols of `kernel` name the kernel addresses that are left; if it
    /// is the running one, then only where the profile shows that it is from this kernel.
    pub fn symbolize(&mut self, cache: &ModuleCache, kernel: Option<&Kernel>) -> ProfileSummary {
        let (additions, summary) = fill::fill(&Survey::of(&self.encoded), cache, kernel);
        self.encoded = additions.apply(std::mem::take(&mut self.encoded));
        summary
    }

    /// The build IDs that [`symbolize`](Self::symbolize) may look up, each once.
    pub fn build_ids(&self) -> Vec<Vec<u8>> {
        let survey = Survey::of(&self.encoded);
        let by_mapping = survey.wanted.chunk_by(|left, right| left.mapping == right.mapping);
        let ids = by_mapping.filter_map(|wanted| survey.mapping(wanted[0].mapping)?.build_id);
        let distinct: BTreeSet<_> = ids.map(|id| without_padding(&id).to_owned()).collect();
        distinct.into_iter().collect()
    }

    /// Its size without gzip, which is the memory that it takes.
    pub fn inflated_size(&self) -> usize {
        self.encoded.len()
    }

    /// Its bytes with gzip, as pprof stores them.
    pub fn encode(&self) -> Vec<u8> {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let written = gzip.write_all(&self.encoded).and_then(|()| gzip.finish());
        written.expect("writing to memory cannot fail")
    }
}

/// [`symbolize_profile_in`], with a cache of its own and without a kernel's symbols.
pub fn symbolize_profile(
    path: &Path,
    output: &Path,
    locator: &Locator,
) -> Result<ProfileSummary, ProfileError> {
    let cache = ModuleCache::new(locator.clone(), ModuleCache::DEFAULT_SIZE);
    symbolize_profile_in(path, output, &cache, None)
}

/// [`Profile::symbolize`] from the file at `path` to `output`.
pub fn symbolize_profile_in(
    path: &Path,
    output: &Path,
    cache: &ModuleCache,
    kernel: Option<&Kernel>,
) -> Result<ProfileSummary, ProfileError> {
    let (input, target) = (Input::open(path)?, Target::resolve(output)?);
    let stored = input.data().prefix(Profile::DEFAULT_MAX_MEMORY);
    let decoded = Profile::decode(&stored.read().in_file(path)?, Profile::DEFAULT_MAX_MEMORY);
    let mut profile = decoded.map_err(|error| match error {
        DecodeError::NotAProfile(why) => ProfileError::NotAProfile { path: path.to_owned(), why },
        too_large => {
            elfwright_elf::Error::io("read", std::io::Error::other(too_large)).in_file(path).into()
        }
    })?;
    let summary = profile.symbolize(cache, kernel);

    let durability = Durability::when_replacing_input(target.is(&input));
    let output = Output::stage_data(profile.encode(), target, OWNER_ONLY)?;
    output.copy_read_access(&input)?;
    Commit::new(durability).reading(&input).then(output).finish()?;
    Ok(summary)
}
