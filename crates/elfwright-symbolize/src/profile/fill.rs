//! Finds names for the locations of a profile.

use std::cell::OnceCell;
use std::collections::HashMap;

use elfwright_elf::Printable;
use serde::Serialize;

use super::additions::Additions;
use super::kernel::{ProfiledKernel, is_image};
use super::survey::{Survey, Wanted};
use crate::address::RuntimeAddress;
use crate::cache::ModuleCache;
use crate::exports::Exports;
use crate::kernel::Kernel;
use crate::place::PlacedAnswer;
use crate::reason::Reason;
use crate::recorded::{RecordedFile, RecordedMapping, open_recorded};

/// Bounds the memory for the answers that are on their way into the profile.
const BATCH: usize = 1 << 16;
/// Of more files than this, each list of the summary only counts the locations.
const MAX_LISTED: usize = 1000;

/// How a profile's locations fared.
#[derive(Debug, Default, Serialize)]
pub struct ProfileSummary {
    /// Those that have gained names, or lines for their names.
    pub named: usize,
    /// Those that had names already, and are as they were.
    pub named_before: usize,
    /// The rest.
    pub unnamed: Vec<UnnamedLocations>,
    /// Those of the first two kinds that have a name but no line. A later run may add it.
    pub without_lines: Vec<UnnamedLocations>,
}

/// The locations in one file that lack something for one kind of reason.
#[derive(Debug, Serialize)]
pub struct UnnamedLocations {
    /// The mapping's file, escaped for display.
    pub file: String,
    /// How many there are.
    pub locations: usize,
    /// The reason for the first.
    pub reason: Reason,
}

/// One list of the summary, while it is being made.
#[derive(Default)]
struct Tally {
    listed: Vec<UnnamedLocations>,
    /// By file, and then by the code of the reason.
    positions: HashMap<String, HashMap<&'static str, usize>>,
}

impl Tally {
    fn count(&mut self, file: &str, reason: Reason) {
        let is_known = self.positions.contains_key(file);
        let file = if is_known || self.positions.len() < MAX_LISTED { file } else { "other files" };
        let of_file = self.positions.entry(file.into()).or_default();
        let position = *of_file.entry(reason.code()).or_insert_with(|| {
            self.listed.push(UnnamedLocations { file: file.into(), locations: 0, reason });
            self.listed.len() - 1
        });
        self.listed[position].locations += 1;
    }
}

struct Filler<'a> {
    survey: &'a Survey<'a>,
    cache: &'a ModuleCache,
    kernel: Option<&'a Kernel>,
    profiled_kernel: OnceCell<Result<ProfiledKernel<'a>, Reason>>,
    additions: Additions,
    named: usize,
    unnamed: Tally,
    without_lines: Tally,
}

pub(super) fn fill(
    survey: &Survey,
    cache: &ModuleCache,
    kernel: Option<&Kernel>,
) -> (Additions, ProfileSummary) {
    let mut filler = Filler {
        survey,
        cache,
        kernel,
        profiled_kernel: OnceCell::new(),
        additions: Additions::to(survey),
        named: 0,
        unnamed: Tally::default(),
        without_lines: Tally::default(),
    };
    for wanted in survey.wanted.chunk_by(|left, right| left.mapping == right.mapping) {
        filler.fill_mapping(wanted);
    }
    let Filler { additions, named, unnamed, without_lines, .. } = filler;
    let still_unnamed: usize = unnamed.listed.iter().map(|group| group.locations).sum();
    let summary = ProfileSummary {
        named,
        named_before: survey.locations - named - still_unnamed,
        unnamed: unnamed.listed,
        without_lines: without_lines.listed,
    };
    (additions, summary)
}

impl Filler<'_> {
    fn fill_mapping(&mut self, wanted: &[Wanted]) {
        let (name, file, mapping) = match self.survey.mapping(wanted[0].mapping) {
            Some(mapping) => {
                let file = open_recorded(self.cache, &mapping.path, mapping.build_id.as_deref());
                (Printable::path(&mapping.path).to_string(), file, mapping)
            }
            None => ("no mapping".into(), Err(Reason::NotMapped), RecordedMapping::default()),
        };
        let exports = OnceCell::new();
        for batch in wanted.chunks(BATCH) {
            let addresses: Vec<_> = batch.iter().map(|wanted| wanted.address).collect();
            let mut answers = mapping.symbolize_in(&file, &addresses);
            self.ask_kernel(&mapping, &addresses, &mut answers);
            for (wanted, found) in batch.iter().zip(answers) {
                let is_better = match (wanted.function, self.survey.name_of(wanted)) {
                    (None, _) => has_name(&found),
                    (Some(_), name) => {
                        let file = file.as_ref().ok();
                        has_line(&found)
                            && name.is_some_and(|it| goes_by(it, &found, file, &exports))
                    }
                };
                self.take(&name, wanted, found, is_better);
            }
        }
    }

    /// The kernel's symbols name what its files have not.
    fn ask_kernel(
        &self,
        mapping: &RecordedMapping,
        addresses: &[RuntimeAddress],
        answers: &mut [PlacedAnswer],
    ) {
        let Some(kernel) = self.kernel else { return };
        let (addresses, answers): (Vec<RuntimeAddress>, Vec<_>) = (addresses.iter().zip(answers))
            .filter(|(address, it)| {
                !has_name(it) && (Kernel::may_hold(**address) || is_image(mapping))
            })
            .unzip();
        if addresses.is_empty() {
            return;
        }
        let by_symbols =
            match self.profiled_kernel.get_or_init(|| ProfiledKernel::check(kernel, self.survey)) {
                Ok(kernel) => kernel.symbolize_all(mapping, &addresses),
                Err(reason) => vec![reason.clone().into(); addresses.len()],
            };
        for (answer, by_symbol) in answers.into_iter().zip(by_symbols) {
            // If there is a file or an ID to go by, what became of that is the better reason.
            let has_no_file =
                matches!(answer.answer.reason, Some(Reason::Unreadable(_) | Reason::NotMapped));
            if has_name(&by_symbol) || (has_no_file && mapping.build_id.is_none()) {
                *answer = by_symbol;
            } else if by_symbol.answer.reason == Some(Reason::Hidden) {
                answer.answer.reason = Some(Reason::Hidden);
            }
        }
    }

    fn take(&mut self, file: &str, wanted: &Wanted, found: PlacedAnswer, is_better: bool) {
        let reason = found.answer.reason.clone();
        if !is_better && wanted.function.is_none() {
            self.unnamed.count(file, reason.unwrap_or(Reason::NotDescribed));
        } else if let Some(reason) = reason.filter(|_| !has_line(&found)) {
            self.without_lines.count(file, reason);
        }
        if is_better {
            self.additions.name(wanted.mapping, wanted.index, found.answer.frames);
            self.named += 1;
        }
    }
}

fn has_name(found: &PlacedAnswer) -> bool {
    found.answer.frames.iter().any(|frame| frame.function.is_some())
}

fn has_line(found: &PlacedAnswer) -> bool {
    has_name(found) && found.answer.frames.iter().any(|frame| frame.line != 0)
}

/// Whether `name` is one of the names of the function that was found. If not, whoever gave it knew
/// something that we do not, and it stays.
fn goes_by(
    name: &[u8],
    found: &PlacedAnswer,
    file: Option<&RecordedFile>,
    exports: &OnceCell<Exports>,
) -> bool {
    let outermost = found.answer.frames.last().and_then(|frame| frame.function.as_deref());
    if outermost.is_some_and(|function| function.as_bytes() == name) {
        return true;
    }
    let Some((RecordedFile { module, .. }, address)) = file.zip(found.place.address) else {
        return false;
    };
    let start = module.symbol_at(address).map(|symbol| symbol.start);
    let exported = || exports.get_or_init(|| Exports::of(module)).called(name).iter();
    module.symbols_called(name).any(|symbol| Some(symbol.start) == start)
        || exported().any(|&exported| Some(exported) == start)
}
