//! The frames of some lines. Each file is asked once about all of its own.

use std::sync::Arc;

use elfwright_elf::Printable;

use crate::address::FileAddress;
use crate::answer::Answer;
use crate::batches::answer_by_key;
use crate::reason::Reason;
use crate::recorded::RecordedFile;

/// An address that a line of a log gives.
#[derive(Debug)]
pub struct LoggedFrame {
    /// What the log calls its file, escaped for display.
    pub module: String,
    /// What that file says of it, or why the file cannot be asked.
    pub answer: Result<Answer, Reason>,
}

pub(super) struct Question {
    pub(super) file: Arc<RecordedFile>,
    pub(super) address: FileAddress,
}

/// Which frame of which line.
#[derive(Clone, Copy)]
pub(super) struct FrameId {
    line: usize,
    in_line: usize,
}

#[derive(Default)]
pub(super) struct Batch {
    lines: Vec<Vec<LoggedFrame>>,
    waiting: Vec<(FrameId, Question)>,
}

impl Batch {
    pub(super) fn start_line(&mut self) {
        self.lines.push(Vec::new());
    }

    /// Adds a frame to the line that was started last.
    pub(super) fn add(&mut self, module: &[u8], answer: Result<Answer, Reason>) -> FrameId {
        let line = self.lines.len() - 1;
        let frames = &mut self.lines[line];
        // Nearly every line has one frame or none.
        frames.reserve_exact(usize::from(frames.is_empty()));
        frames.push(LoggedFrame { module: Printable(module).to_string(), answer });
        FrameId { line, in_line: frames.len() - 1 }
    }

    /// The same for one whose answer comes later.
    pub(super) fn ask(&mut self, module: &[u8], question: Result<Question, Reason>) -> FrameId {
        let for_now = question.as_ref().map(|_| Answer::default()).map_err(Reason::clone);
        let id = self.add(module, for_now);
        self.waiting.extend(question.map(|question| (id, question)));
        id
    }

    /// Takes back the answer of a frame, even one that has not come yet.
    pub(super) fn refuse(&mut self, frame: FrameId, why: Reason) {
        self.lines[frame.line][frame.in_line].answer = Err(why);
    }

    pub(super) fn answer_waiting(&mut self) {
        let by_file = self.waiting.iter().map(|(_, it)| (Arc::as_ptr(&it.file), it));
        let answers = answer_by_key(by_file, |_, questions| {
            let addresses: Vec<_> = questions.iter().map(|question| question.address).collect();
            questions[0].file.module.symbolize_all(&addresses)
        });
        for ((frame, _), found) in self.waiting.drain(..).zip(answers) {
            if let Ok(answer) = &mut self.lines[frame.line][frame.in_line].answer {
                *answer = found;
            }
        }
    }

    /// The frames of each line.
    pub(super) fn finish(mut self) -> Vec<Vec<LoggedFrame>> {
        self.answer_waiting();
        self.lines
    }
}
