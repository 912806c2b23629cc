//! Where an address is, in terms that still hold later and on another machine.

use std::path::Path;
use std::sync::Arc;

use crate::address::{FileAddress, FileOffset};
use crate::answer::{Answer, Frame};
use crate::placement::LoadSegments;
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// The file that holds an address, and where in that file it is. What is not known is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path, or for the kernel a name such as `[kernel.kallsyms]` or `[ext4]`.
    pub module: Option<Arc<Path>>,
    /// The file's build ID.
    pub build_id: Option<Arc<[u8]>>,
    /// The address in the file.
    pub address: Option<FileAddress>,
    /// The offset in the file.
    pub offset: Option<FileOffset>,
    /// Where the outermost function starts. It is an address in the file if
    /// [`address`](Self::address) is known, and else a run-time address.
    pub function_start: Option<u64>,
}

/// The frames at an address, and where that is.
#[derive(Clone, Debug, Default)]
pub struct PlacedAnswer {
    /// The frames.
    pub answer: Answer,
    /// The file, and the place in it.
    pub place: Place,
}

/// A byte of a build, in either of the ways that a profiler records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// By its address in the file.
    Address(FileAddress),
    /// By its offset in the file.
    Offset(FileOffset),
}

/// The frames at each of `positions` in the file of `symbolizer`.
pub fn symbolize_positions(symbolizer: &Symbolizer, positions: &[Position]) -> Vec<PlacedAnswer> {
    let program = symbolizer.located().program();
    let segments = LoadSegments::of(program);
    let address = |&position| match position {
        Position::Address(address) => Ok(address),
        Position::Offset(offset) => {
            segments.address_at_offset(offset).ok_or_else(|| segments.why_no_address())
        }
    };
    let place = Place::in_module(None, program.build_id().ok().flatten().as_deref());
    place.answer_all(Ok(symbolizer), &segments, positions.iter().map(address).collect())
}

impl Place {
    pub(crate) fn in_module(module: Option<&Path>, build_id: Option<&[u8]>) -> Self {
        Self { module: module.map(Arc::from), build_id: build_id.map(Arc::from), ..Self::default() }
    }

    pub(crate) fn with_reason(&self, reason: Reason) -> PlacedAnswer {
        PlacedAnswer { answer: reason.into(), place: self.clone() }
    }

    /// The answers for those of `addresses` that could be placed in this module, and the reasons
    /// for the rest.
    pub(crate) fn answer_all(
        &self,
        symbolizer: Result<&Symbolizer, &Reason>,
        segments: &LoadSegments,
        addresses: Vec<Result<FileAddress, Reason>>,
    ) -> Vec<PlacedAnswer> {
        let placed: Vec<_> = addresses.iter().flatten().copied().collect();
        let answers = match symbolizer {
            Ok(symbolizer) => symbolizer.symbolize_all(&placed),
            Err(reason) => vec![reason.clone().into(); placed.len()],
        };
        let starts = function_starts(symbolizer.ok(), &placed, &answers);
        let mut answers = answers.into_iter().zip(starts);
        let answer_one = |address| match address {
            Ok(address) => {
                let (answer, start) = answers.next().expect("each address has its answer");
                let place = Self {
                    address: Some(address),
                    offset: segments.offset_of(address),
                    function_start: start.map(|start| start.0),
                    ..self.clone()
                };
                PlacedAnswer { answer, place }
            }
            Err(reason) => self.with_reason(reason),
        };
        addresses.into_iter().map(answer_one).collect()
    }
}

/// Where the outermost function of each answer starts.
fn function_starts(
    symbolizer: Option<&Symbolizer>,
    addresses: &[FileAddress],
    answers: &[Answer],
) -> Vec<Option<FileAddress>> {
    let outermost = answers.iter().map(|answer| answer.frames.last());
    // The DWARF gives no start for a function that is in several pieces.
    let lacks_start = |frame: Option<&Frame>| frame.is_some_and(|it| it.start_address.is_none());
    let in_pieces = outermost.clone().zip(addresses).filter(|&(frame, _)| lacks_start(frame));
    let in_pieces: Vec<_> = in_pieces.map(|(_, &address)| address).collect();
    let mut symbols = symbolizer.map(|it| it.symbols_at(&in_pieces)).into_iter().flatten();
    outermost.map(|frame| frame?.start_address.or_else(|| Some(symbols.next()??.start))).collect()
}

impl From<Reason> for PlacedAnswer {
    fn from(reason: Reason) -> Self {
        Place::default().with_reason(reason)
    }
}
