//! The frames of a kernel's reports, which give a symbol and an offset but no address.

use std::path::PathBuf;

use super::frames::{KernelFrame, KernelHeader};
use crate::address::FileAddress;
use crate::answer::Answer;
use crate::cache::{CachedModule, ModuleCache};
use crate::kernel::{KernelFiles, function_of_size, running};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// How the symbols start that name the padding before a function.
const PADDING: [&[u8]; 2] = [b"__pfx_", b"__cfi_"];

/// Which kernel wrote a log, for the reports in it that do not say so themselves.
#[derive(Clone, Debug, Default)]
pub enum LoggedKernel {
    /// Their frames stay as they are.
    #[default]
    Unknown,
    /// The one that is running.
    Running,
    /// The one with this build ID.
    Build(Vec<u8>),
    /// The one in this file.
    Vmlinux(PathBuf),
}

pub(super) struct OopsFrames {
    cache: ModuleCache,
    given: LoggedKernel,
    /// What the last header has said.
    release: Option<String>,
    image_id: Option<Vec<u8>>,
    files: KernelFiles,
    /// The symbol and the offset of the fault. Some machines repeat it among the return addresses.
    fault: Option<(Vec<u8>, u64)>,
}

impl OopsFrames {
    pub(super) fn new(cache: &ModuleCache, given: LoggedKernel) -> Self {
        let release = matches!(given, LoggedKernel::Running).then(running::release).flatten();
        let files = KernelFiles::new(cache, release.clone());
        Self { cache: cache.clone(), given, release, image_id: None, files, fault: None }
    }

    pub(super) fn start_report(&mut self, header: KernelHeader) {
        if self.release.as_deref() != Some(header.release) {
            self.release = Some(header.release.into());
            self.files = KernelFiles::new(&self.cache, self.release.clone());
        }
        (self.image_id, self.fault) = (header.build_id, None);
    }

    pub(super) fn answer(&mut self, frame: &KernelFrame) -> Result<Answer, Reason> {
        let here = (frame.symbol.to_owned(), frame.offset);
        // A pointer to a function on the stack is printed as the end of the padding before it.
        let is_pointer = frame.offset == 0
            || (frame.offset == frame.size
                && PADDING.iter().any(|it| frame.symbol.starts_with(it)));
        let is_precise = frame.is_precise || is_pointer || self.fault.as_ref() == Some(&here);
        if frame.is_precise {
            self.fault = Some(here);
        }
        let (file, is_by_build_id) = self.file_of(frame)?;
        let start = start_of(frame, &file, is_by_build_id)?;
        let address = start.checked_add(frame.offset - u64::from(!is_precise));
        Ok(file.symbolize(address.unwrap_or(FileAddress::NOWHERE)))
    }

    /// The file, and whether it has a build ID that the log gives.
    fn file_of(&self, frame: &KernelFrame) -> Result<(CachedModule, bool), Reason> {
        let logged_id = if frame.module.is_some() { &frame.build_id } else { &self.image_id };
        let is_running = || self.release.is_some() && self.release == running::release();
        let file = match (frame.module, logged_id, &self.given) {
            (Some(name), Some(id), _) => self.files.module(name, Some(id)),
            (Some(name), None, _) => {
                let id = is_running().then(|| running::module_build_id(name)).flatten();
                self.files.module(name, id.as_deref())
            }
            (None, id, LoggedKernel::Vmlinux(path)) => {
                let given = self.files.given(path, id.as_deref());
                given.or_else(|why| id.as_ref().map_or(Err(why), |id| self.files.image(Some(id))))
            }
            (None, Some(id), _) | (None, None, LoggedKernel::Build(id)) => {
                self.files.image(Some(id))
            }
            (None, None, _) => {
                self.files.image(is_running().then(running::image_build_id).flatten().as_deref())
            }
        };
        Ok((file?, logged_id.is_some()))
    }
}

/// The size in the frame picks among static functions of one name. Without a build ID, it is also all
/// that tells whether the file is the right build.
fn start_of(
    frame: &KernelFrame,
    file: &Symbolizer,
    is_by_build_id: bool,
) -> Result<FileAddress, Reason> {
    match file.symbols_called(frame.symbol).collect::<Vec<_>>()[..] {
        [only] if is_by_build_id => Ok(only.start),
        _ => function_of_size(file, frame.symbol, frame.size),
    }
}
