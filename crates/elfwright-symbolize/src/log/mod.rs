//! Finds the frames in the text of a log, and names them.

mod batch;
mod calls;
mod frames;
mod oops;
mod programs;
mod stack;

use std::time::SystemTime;

use batch::Batch;
pub use batch::LoggedFrame;
use frames::{GlibcFrame, KernelFrame, KernelHeader, SanitizerFrame};
pub use oops::LoggedKernel;
use oops::OopsFrames;
use programs::ProgramFrames;
use stack::Stack;

use crate::cache::ModuleCache;
use crate::markup::{self, Element};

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
    stack: Stack,
}

impl LogReader {
    /// For the start of a log.
    pub fn new(cache: &ModuleCache, kernel: LoggedKernel) -> Self {
        let (programs, oops) = (ProgramFrames::new(cache), OopsFrames::new(cache, kernel));
        Self { programs, oops, markup: markup::Context::default(), stack: Stack::default() }
    }

    /// For a log that was last written to at `time`. A frame that has no build ID then gets no name from a
    /// file that is newer.
    pub fn written_at(mut self, time: SystemTime) -> Self {
        self.programs.logged_by = Some(time);
        self
    }

    /// The frames in the next line. Only markup can have more than one.
    pub fn frames_in(&mut self, line: &[u8]) -> Vec<LoggedFrame> {
        self.frames_in_each(&[line]).remove(0)
    }

    /// The same for all the lines that are at hand. This is faster, and safer too, as a later frame may
    /// show that a file has been rebuilt.
    pub fn frames_in_each(&mut self, lines: &[&[u8]]) -> Vec<Vec<LoggedFrame>> {
        let mut batch = Batch::default();
        for line in lines {
            let line = line.trim_ascii_end();
            batch.start_line();
            self.read_line(line.strip_suffix(END_OF_COLOUR).unwrap_or(line), &mut batch);
            if self.programs.holds_too_many() {
                batch.answer_waiting();
                self.programs.release();
            }
        }
        self.stack.judge(&mut batch);
        self.programs.release();
        batch.finish()
    }

    fn read_line(&mut self, line: &[u8], batch: &mut Batch) {
        if let Some(frame) = SanitizerFrame::parse(line) {
            self.stack.add(&frame, self.programs.of_sanitizer(&frame), batch);
        } else if let Some(frame) = GlibcFrame::parse(line) {
            let path = programs::path_at_end(frame.text_before);
            batch.ask(path, self.programs.of_glibc(path, &frame));
        } else if let Some(frame) = KernelFrame::parse(line) {
            batch.add(frame.module.unwrap_or("vmlinux").as_bytes(), self.oops.answer(&frame));
        } else {
            self.stack.read_other_line(line, batch);
            if let Some(header) = KernelHeader::parse(line) {
                self.oops.start_report(header);
            }
            for element in markup::elements(line).filter_map(|(_, element)| element.ok()) {
                self.read_markup(&element, batch);
            }
        }
    }

    fn read_markup(&mut self, element: &Element, batch: &mut Batch) {
        if let &Element::Code(address) | &Element::Frame { address, .. } | &Element::Data(address) =
            element
        {
            if let Some((module, address)) = self.markup.place(address) {
                batch.ask(&module.name, self.programs.of_markup(module, address));
            }
        } else if self.markup.apply(element).is_err() && matches!(element, Element::Module(_)) {
            // If a module is declared again, the reset has been lost and the old mappings are wrong.
            self.markup = markup::Context::default();
            self.markup.apply(element).expect("an empty context takes any module");
        }
    }
}
