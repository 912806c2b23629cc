//! Finds the frames in the text of a log, and names them.

mod calls;
mod frames;
mod oops;
mod programs;

use elfwright_elf::Printable;
use frames::{GlibcFrame, KernelFrame, KernelHeader, SanitizerFrame};
pub use oops::LoggedKernel;
use oops::OopsFrames;
use programs::ProgramFrames;

use crate::address::FileAddress;
use crate::answer::Answer;
use crate::cache::ModuleCache;
use crate::markup::{self, Element};
use crate::reason::Reason;

/// `dmesg --color` and `journalctl` end the lines of a report with this.
const END_OF_COLOUR: &[u8] = b"\x1b[0m";

/// Reads a log line by line. It knows the reports of the sanitizers, glibc's `backtrace()`, a kernel's
/// oopses and warnings, and LLVM's symbolizer markup.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{LogReader, LoggedKernel, ModuleCache};
///
/// let cache = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
/// let mut reader = LogReader::new(&cache, LoggedKernel::Unknown);
/// assert!(reader.frames_in(b"nothing has gone wrong yet").is_empty());
/// let found = reader.frames_in(b"    #0 0x55d0c4001139  (/no/such/app+0x1139)");
/// assert_eq!(found[0].answer.as_ref().unwrap_err().code(), "unreadable");
/// ```
pub struct LogReader {
    programs: ProgramFrames,
    oops: OopsFrames,
    markup: markup::Context,
}

/// An address that a line of a log gives.
#[derive(Debug)]
pub struct LoggedFrame {
    /// What the log calls its file, escaped for display.
    pub module: String,
    /// What that file says of it, or why the file cannot be asked.
    pub answer: Result<Answer, Reason>,
}

impl LogReader {
    /// For the start of a log.
    pub fn new(cache: &ModuleCache, kernel: LoggedKernel) -> Self {
        let (programs, oops) = (ProgramFrames::new(cache), OopsFrames::new(cache, kernel));
        Self { programs, oops, markup: markup::Context::default() }
    }

    /// The frames in the next line. Only markup can have more than one.
    pub fn frames_in(&mut self, line: &[u8]) -> Vec<LoggedFrame> {
        let line = line.trim_ascii_end();
        let line = line.strip_suffix(END_OF_COLOUR).unwrap_or(line);
        if let Some(frame) = self.frame_at_end(line) {
            return vec![frame];
        }
        if let Some(header) = KernelHeader::parse(line) {
            self.oops.start_report(header);
        }
        let elements = markup::elements(line).filter_map(|(_, element)| element.ok());
        elements.filter_map(|element| self.frame_of_markup(&element)).collect()
    }

    fn frame_at_end(&mut self, line: &[u8]) -> Option<LoggedFrame> {
        if let Some(SanitizerFrame { path, address, build_id }) = SanitizerFrame::parse(line) {
            let answer = self.programs.at(path, build_id.as_deref(), FileAddress(address));
            return Some(LoggedFrame::new(path, answer));
        }
        if let Some(frame) = GlibcFrame::parse(line) {
            let path = programs::path_at_end(frame.text_before);
            return Some(LoggedFrame::new(path, self.programs.of_glibc(path, &frame)));
        }
        let frame = KernelFrame::parse(line)?;
        Some(LoggedFrame::new(
            frame.module.unwrap_or("vmlinux").as_bytes(),
            self.oops.answer(&frame),
        ))
    }

    fn frame_of_markup(&mut self, element: &Element) -> Option<LoggedFrame> {
        let (&Element::Code(address) | &Element::Frame { address, .. } | &Element::Data(address)) =
            element
        else {
            // If a module is declared again, the reset has been lost and the old mappings are wrong.
            if self.markup.apply(element).is_err() && matches!(element, Element::Module(_)) {
                self.markup = markup::Context::default();
                self.markup.apply(element).ok()?;
            }
            return None;
        };
        let (module, address) = self.markup.place(address)?;
        let answer = self.programs.at(&module.name, Some(&module.build_id), address);
        Some(LoggedFrame::new(&module.name, answer))
    }
}

impl LoggedFrame {
    fn new(module: &[u8], answer: Result<Answer, Reason>) -> Self {
        Self { module: Printable(module).to_string(), answer }
    }
}
