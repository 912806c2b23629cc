//! Fills in the names of a pprof profile.

mod proto;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use elfwright_demangle::demangle;
use elfwright_elf::{
    Commit, Context, Durability, Elf, Error, Input, Output, Printable, Target, abi,
};
use elfwright_locate::{Locator, summarize};
use prost::Message;
use proto::{Function, Line, Mapping, Profile};

use crate::answer::{Answer, Frame};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

const MAX_SIZE: u64 = 1 << 30;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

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

/// How a profile's locations fared.
#[derive(Debug, Default)]
pub struct ProfileSummary {
    /// Those that had names already.
    pub named_before: usize,
    /// Those that have names now.
    pub named: usize,
    /// The rest: for each file and reason, how many.
    pub unnamed: Vec<(String, Reason, usize)>,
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
    let summary = fill(&mut profile, locator);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let bytes = gzip
        .write_all(&profile.encode_to_vec())
        .and_then(|()| gzip.finish())
        .expect("writing to memory cannot fail");
    let durability = Durability::when_replacing_input(target.is(&input));
    let output = Output::stage_data(bytes, target, 0o600)?;
    output.copy_read_access(&input)?;
    Commit::new(durability).reading(&input).then(output).finish()?;
    Ok(summary)
}

fn decode(input: &Input) -> Result<Profile, ProfileError> {
    let data = input.data();
    let reader: Box<dyn Read> = match *data.prefix(2).read()? == GZIP_MAGIC {
        true => Box::new(flate2::read::MultiGzDecoder::new(data)),
        false => Box::new(data),
    };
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
    match Profile::decode(&bytes[..]) {
        Ok(profile) if profile.strings.first().is_some_and(Vec::is_empty) => Ok(profile),
        Ok(_) => Err(not_a_profile("it has no string table".into())),
        Err(error) => Err(not_a_profile(error.to_string())),
    }
}

fn fill(profile: &mut Profile, locator: &Locator) -> ProfileSummary {
    let mut summary = ProfileSummary::default();
    let mut by_mapping: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (index, location) in profile.locations.iter().enumerate() {
        match location.lines.is_empty() {
            true => by_mapping.entry(location.mapping).or_default().push(index),
            false => summary.named_before += 1,
        }
    }
    let mapping_at: HashMap<_, _> =
        profile.mappings.iter().enumerate().map(|(index, mapping)| (mapping.id, index)).collect();
    let last_id = profile.functions.iter().map(|function| function.id).max().unwrap_or(0);
    let mut functions = Functions { known: HashMap::new(), strings: HashMap::new(), last_id };
    let mut symbolizers = HashMap::new();

    for (id, locations) in by_mapping {
        let Some(&index) = mapping_at.get(&id) else {
            summary.unnamed.push(("no mapping".into(), Reason::NotMapped, locations.len()));
            continue;
        };
        let mapping = profile.mappings[index].clone();
        let text = |index: i64| profile.strings.get(index as usize).cloned().unwrap_or_default();
        let (path, build_id) = (text(mapping.file_name), text(mapping.build_id));
        let symbolizer = symbolizers
            .entry((path.clone(), build_id.clone()))
            .or_insert_with(|| open(&path, &build_id, locator));
        let addresses = locations.iter().map(|&location| profile.locations[location].address);
        let answers = match symbolizer {
            Ok(symbolizer) => ask(symbolizer, &mapping, &path, addresses),
            Err(reason) => vec![reason.clone().into(); locations.len()],
        };

        let first_failure = summary.unnamed.len();
        for (location, Answer { frames, reason, .. }) in locations.into_iter().zip(answers) {
            if frames.iter().all(|frame| frame.function.is_none()) {
                let reason = reason.unwrap_or(Reason::NotDescribed);
                match summary.unnamed[first_failure..]
                    .iter_mut()
                    .find(|(_, known, _)| known.code() == reason.code())
                {
                    Some((.., count)) => *count += 1,
                    None => summary.unnamed.push((Printable(&path).to_string(), reason, 1)),
                }
                continue;
            }
            summary.named += 1;
            let mapping = &mut profile.mappings[index];
            let has_lines = frames[0].line != 0;
            mapping.has_functions = true;
            for flag in [
                &mut mapping.has_file_names,
                &mut mapping.has_line_numbers,
                &mut mapping.has_inline_frames,
            ] {
                *flag |= has_lines;
            }
            let line = |frame: Frame| Line {
                line: frame.line.into(),
                column: frame.column.into(),
                function: functions.id(profile, frame),
            };
            profile.locations[location].lines = frames.into_iter().map(line).collect();
        }
    }
    summary
}

fn open(path: &[u8], build_id: &[u8], locator: &Locator) -> Result<Symbolizer, Reason> {
    // Go writes its own kind of ID here when the program has no other.
    let wanted = hex::decode(build_id).ok().filter(|id| !id.is_empty());
    let why = match Elf::open(OsStr::from_bytes(path)).and_then(|elf| Ok((elf.build_id()?, elf))) {
        // perf pads a short ID with zeros.
        Ok((id, elf))
            if wanted
                .as_ref()
                .is_none_or(|wanted| id.as_ref().is_some_and(|id| wanted.starts_with(id))) =>
        {
            return Ok(Symbolizer::new(locator.locate(elf)));
        }
        Ok(_) => format!("{}: it has another build ID than the profile's", Printable(path)),
        Err(error) => error.to_string(),
    };
    let by_id = |id: Vec<u8>| {
        let is_padded_from =
            |size: &usize| id.len() == 20 && id[*size..].iter().all(|&byte| byte == 0);
        locator.locate_build_id(&id[..[8, 16].into_iter().find(is_padded_from).unwrap_or(id.len())])
    };
    match wanted.map(by_id) {
        Some(Ok(located)) => Ok(Symbolizer::new(located)),
        Some(Err(attempts)) => {
            Err(Reason::Unreadable(format!("{why}; {}", summarize(&attempts)).into()))
        }
        None => Err(Reason::Unreadable(why.into())),
    }
}

fn ask(
    symbolizer: &Symbolizer,
    mapping: &Mapping,
    name: &[u8],
    addresses: impl Iterator<Item = u64>,
) -> Vec<Answer> {
    // A program that is not position-independent runs where its file says, and a mapping with no
    // range stands for addresses that are the file's already.
    let is_fixed =
        symbolizer.located().program().header().kind == abi::ET_EXEC || mapping.limit == 0;
    let slide = kernel_slide(symbolizer, mapping, name).unwrap_or(0);
    let in_file = |address: u64| match is_fixed {
        true => address.checked_sub(slide),
        false => {
            symbolizer.address_in_mapping(mapping.file_offset, address.checked_sub(mapping.start)?)
        }
    };
    symbolizer.symbolize_all(
        &addresses.map(|address| in_file(address).unwrap_or(u64::MAX)).collect::<Vec<_>>(),
    )
}

/// How far a kernel was moved at boot. perf starts its mapping at a symbol, which may end the name.
fn kernel_slide(symbolizer: &Symbolizer, mapping: &Mapping, name: &[u8]) -> Option<u64> {
    let segments = symbolizer.located().program().segments();
    let first = segments.iter().find(|segment| segment.p_flags.contains(abi::PF_X))?.p_vaddr;
    if first < 1 << 63 || mapping.limit == 0 {
        return None;
    }
    let symbol = name.strip_prefix(b"[kernel.kallsyms]").filter(|symbol| !symbol.is_empty());
    let anchor = symbolizer.address_of(symbol.unwrap_or(b"_stext"));
    mapping
        .start
        .checked_sub(anchor.filter(|at| at % 4096 == mapping.start % 4096).unwrap_or(first))
}

/// The functions and strings that have been added to a profile.
struct Functions {
    known: HashMap<(Arc<str>, Arc<str>, u32), u64>,
    strings: HashMap<String, i64>,
    last_id: u64,
}

impl Functions {
    fn id(&mut self, profile: &mut Profile, frame: Frame) -> u64 {
        let key =
            (frame.function.unwrap_or_default(), frame.file.unwrap_or_default(), frame.start_line);
        *self.known.entry(key).or_insert_with_key(|(name, file, start_line)| {
            let mut intern = |text: &str| {
                *self.strings.entry(text.to_owned()).or_insert_with(|| {
                    profile.strings.push(text.into());
                    profile.strings.len() as i64 - 1
                })
            };
            let (name, system_name, file_name) =
                (intern(&demangle(name)), intern(name), intern(file));
            self.last_id = self.last_id.wrapping_add(1);
            profile.functions.push(Function {
                id: self.last_id,
                name,
                system_name,
                file_name,
                start_line: (*start_line).into(),
            });
            self.last_id
        })
    }
}
