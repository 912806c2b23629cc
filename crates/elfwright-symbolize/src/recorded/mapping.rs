//! One recorded mapping, and the file behind it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::Layout;
use crate::address::{FileOffset, RuntimeAddress};
use crate::cache::{CachedModule, ModuleCache, Program};
use crate::place::{Place, PlacedAnswer};
use crate::placement::LoadSegments;
use crate::reason::Reason;

/// perf pads or cuts every build ID to the size of a SHA-1.
const PERF_ID_SIZE: usize = 20;
/// The shorter IDs that linkers write: lld's `fast`, and `md5` or `uuid`.
const SHORT_ID_SIZES: [usize; 2] = [8, 16];

/// A file that was in memory, as a line of `/proc/PID/maps`, perf or a profile describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordedMapping {
    /// Where it was.
    pub addresses: Range<RuntimeAddress>,
    /// The offset in the file of the first of those.
    pub offset: FileOffset,
    /// The file. It is used only if it still has the build ID.
    pub path: PathBuf,
    /// If the file is gone or has changed, a debug file is looked up by this.
    pub build_id: Option<Vec<u8>>,
}

/// The module behind a recorded path and build ID.
pub(crate) struct RecordedFile {
    pub(crate) module: CachedModule,
    /// `None` if it was found by its build ID alone.
    pub(crate) program: Option<Arc<Program>>,
    pub(crate) segments: LoadSegments,
    pub(crate) build_id: Option<Arc<[u8]>>,
}

impl RecordedMapping {
    /// The frames at each of `addresses`, which are in this mapping.
    pub fn symbolize_all(
        &self,
        cache: &ModuleCache,
        addresses: &[RuntimeAddress],
    ) -> Vec<PlacedAnswer> {
        self.symbolize_in(&open_recorded(cache, &self.path, self.build_id.as_deref()), addresses)
    }

    pub(crate) fn symbolize_in(
        &self,
        file: &Result<RecordedFile, Reason>,
        addresses: &[RuntimeAddress],
    ) -> Vec<PlacedAnswer> {
        let RecordedFile { module, segments, build_id, .. } = match file {
            Ok(file) => file,
            Err(reason) => {
                let place = Place::in_module(Some(&self.path), self.build_id.as_deref());
                return vec![place.with_reason(reason.clone()); addresses.len()];
            }
        };
        let layout = Layout::of(&self.addresses, self.offset, &self.path, module, segments);
        let in_file = |&address| layout.as_ref().map_err(Reason::clone)?.file_address(address);
        let place = Place::in_module(Some(&self.path), build_id.as_deref());
        place.answer_all(Ok(module), segments, addresses.iter().map(in_file).collect())
    }

    /// Whether `id` is the build ID that was recorded.
    #[cfg(feature = "pprof")]
    pub(crate) fn is_build(&self, id: &[u8]) -> bool {
        self.build_id.as_ref().is_some_and(|recorded| is_recorded_as(id, recorded))
    }
}

/// The file at `path` if it is the build that was recorded, or else that build's debug file.
pub(crate) fn open_recorded(
    cache: &ModuleCache,
    path: &Path,
    recorded: Option<&[u8]>,
) -> Result<RecordedFile, Reason> {
    let is_wanted = |id: Option<&[u8]>| {
        recorded.is_none_or(|recorded| id.is_some_and(|id| is_recorded_as(id, recorded)))
    };
    let why_not = match cache.file(path, is_wanted) {
        Ok((program, module)) => {
            let (segments, build_id) = (program.segments.clone(), program.build_id.clone());
            return Ok(RecordedFile { module, program: Some(program), segments, build_id });
        }
        Err(why_not) => why_not,
    };
    let Some(id) = recorded.map(without_padding) else { return Err(why_not) };
    match (cache.build(id), why_not) {
        (Ok(module), _) => {
            let segments = LoadSegments::of(module.located().program());
            Ok(RecordedFile { module, program: None, segments, build_id: Some(id.into()) })
        }
        (Err(Reason::NoDebugInfo(places)), Reason::Unreadable(why))
            if cache.locator().is_some() =>
        {
            Err(Reason::Unreadable(format!("{why}; {places}").into()))
        }
        (Err(reason), _) => Err(reason),
    }
}

fn is_recorded_as(id: &[u8], recorded: &[u8]) -> bool {
    let in_perfs_form = id.iter().chain(std::iter::repeat(&0)).take(PERF_ID_SIZE);
    id == recorded || in_perfs_form.eq(recorded)
}

pub(crate) fn without_padding(id: &[u8]) -> &[u8] {
    if id.len() == PERF_ID_SIZE {
        for size in SHORT_ID_SIZES {
            let (short_id, rest) = id.split_at(size);
            if rest.iter().all(|&byte| byte == 0) {
                return short_id;
            }
        }
    }
    id
}
