//! Gives names to the locations of a profile that is in memory.

use std::collections::{BTreeMap, HashMap};

use elfwright_elf::Printable;
use elfwright_locate::Locator;
use serde::Serialize;

use super::functions::AddedFunctions;
use super::mapped_file::MappedFile;
use super::proto::{Mapping, Profile};
use crate::address::RuntimeAddress;
use crate::answer::{Answer, Frame};
use crate::reason::Reason;

/// How a profile's locations fared.
#[derive(Debug, Default, Serialize)]
pub struct ProfileSummary {
    /// Those that have names now.
    pub named: usize,
    /// Those that had names already.
    pub named_before: usize,
    /// The rest.
    pub unnamed: Vec<UnnamedLocations>,
}

/// The locations of one mapping that have no name for one kind of reason.
#[derive(Debug, Serialize)]
pub struct UnnamedLocations {
    /// The mapping's file, escaped for display.
    pub file: String,
    /// How many there are.
    pub locations: usize,
    /// The reason for the first.
    pub reason: Reason,
}

struct Filler<'a> {
    profile: &'a mut Profile,
    locator: &'a Locator,
    /// By path and build ID, as several mappings may show one file.
    files: HashMap<(Vec<u8>, Vec<u8>), Result<MappedFile, Reason>>,
    functions: AddedFunctions,
    summary: ProfileSummary,
}

pub(super) fn fill(profile: &mut Profile, locator: &Locator) -> ProfileSummary {
    let mut summary = ProfileSummary::default();
    // The indices of the locations that need names, by the ID of their mapping.
    let mut nameless: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (index, location) in profile.locations.iter().enumerate() {
        if location.lines.is_empty() {
            nameless.entry(location.mapping).or_default().push(index);
        } else {
            summary.named_before += 1;
        }
    }
    let index_by_id: HashMap<_, _> =
        profile.mappings.iter().enumerate().map(|(index, mapping)| (mapping.id, index)).collect();

    let functions = AddedFunctions::new(profile);
    let mut filler = Filler { profile, locator, files: HashMap::new(), functions, summary };
    for (id, locations) in nameless {
        match index_by_id.get(&id) {
            Some(&mapping) => filler.fill_mapping(mapping, &locations),
            None => filler.summary.unnamed.push(UnnamedLocations {
                file: "no mapping".into(),
                locations: locations.len(),
                reason: Reason::NotMapped,
            }),
        }
    }
    filler.summary
}

impl Filler<'_> {
    /// `mapping` and `locations` are indices in the profile's lists.
    fn fill_mapping(&mut self, mapping: usize, locations: &[usize]) {
        let path = self.string(self.profile.mappings[mapping].file_name);
        let answers = self.ask(mapping, &path, locations);
        let mut unnamed: Vec<UnnamedLocations> = Vec::new();
        for (&location, Answer { frames, reason, .. }) in locations.iter().zip(answers) {
            if frames.iter().any(|frame| frame.function.is_some()) {
                self.name(mapping, location, frames);
                continue;
            }
            let reason = reason.unwrap_or(Reason::NotDescribed);
            if let Some(same) = unnamed.iter_mut().find(|it| it.reason.code() == reason.code()) {
                same.locations += 1;
            } else {
                let file = Printable(&path).to_string();
                unnamed.push(UnnamedLocations { file, locations: 1, reason });
            }
        }
        self.summary.unnamed.extend(unnamed);
    }

    fn ask(&mut self, mapping: usize, path: &[u8], locations: &[usize]) -> Vec<Answer> {
        let mapping = &self.profile.mappings[mapping];
        let key = (path.to_owned(), self.string(mapping.build_id));
        let open = |(path, id): &(Vec<u8>, Vec<u8>)| MappedFile::open(path, id, self.locator);
        let address = |&location: &usize| RuntimeAddress(self.profile.locations[location].address);
        match self.files.entry(key).or_insert_with_key(open) {
            Ok(file) => file.symbolize_all(mapping, path, locations.iter().map(address)),
            Err(reason) => vec![reason.clone().into(); locations.len()],
        }
    }

    fn name(&mut self, mapping: usize, location: usize, frames: Vec<Frame>) {
        mark_as_named(&mut self.profile.mappings[mapping], &frames[0]);
        let lines = frames.into_iter().map(|frame| self.functions.line(self.profile, frame));
        self.profile.locations[location].lines = lines.collect();
        self.summary.named += 1;
    }

    fn string(&self, index: i64) -> Vec<u8> {
        self.profile.strings.get(index as usize).cloned().unwrap_or_default()
    }
}

/// These flags tell pprof that it need not symbolize the mapping itself.
fn mark_as_named(mapping: &mut Mapping, innermost: &Frame) {
    mapping.has_functions = true;
    if innermost.line != 0 {
        mapping.has_file_names = true;
        mapping.has_line_numbers = true;
        mapping.has_inline_frames = true;
    }
}
