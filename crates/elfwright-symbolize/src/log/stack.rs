//! Whether a sanitizer's stack is of the files that are at its paths now.
//!
//! Without a build ID, a frame vouches for its file by following a call there. Some do so by chance,
//! and some need not. So one frame that should and does not speaks against all of that file's.

use std::collections::HashSet;

use memchr::memmem;

use super::batch::{Batch, FrameId, Question};
use super::calls::{Site, follows_no_call, return_address, site_at};
use super::frames::SanitizerFrame;
use crate::address::FileAddress;
use crate::reason::Reason;

#[derive(Default)]
pub(super) struct Stack {
    /// Whether the next frame must be a return address.
    expects_call: bool,
    /// The same for the next frame that starts a stack. That may be a fault, or the start of a function.
    starts_with_call: bool,
    /// The paths at which there is another build.
    rebuilt: HashSet<Box<[u8]>>,
    /// Its frames in the current batch that have no build ID, and their paths.
    unproven: Vec<(FrameId, Box<[u8]>)>,
}

impl Stack {
    /// The report of a bad access starts with `at pc`, which is a return address. A signal's has `(pc`.
    pub(super) fn read_other_line(&mut self, line: &[u8], batch: &mut Batch) {
        if let Some(at) = memmem::find(line, b"pc 0x") {
            self.end(batch);
            self.starts_with_call = line[..at].ends_with(b" at ");
        }
    }

    pub(super) fn add(
        &mut self,
        frame: &SanitizerFrame,
        mut question: Result<Question, Reason>,
        batch: &mut Batch,
    ) {
        let site = question.as_ref().ok().and_then(|it| {
            let located = it.file.module.located();
            site_at(located, return_address(located, it.address)?)
        });
        // A stack whose first frame cannot vouch for its file shares the verdict of the one before.
        if frame.is_innermost && !self.starts_with_call && site == Some(Site::AfterCall) {
            self.end(batch);
        }
        let is_call = if frame.is_innermost { self.starts_with_call } else { self.expects_call };
        self.expects_call = !matches!(site, None | Some(Site::SignalReturn));
        self.starts_with_call = false;

        let mut lacks_call = is_call && site == Some(Site::Elsewhere);
        if lacks_call
            && !frame.is_innermost
            && let Ok(question) = &mut question
            && let Some(start) = function_returned_to(question)
        {
            (question.address, lacks_call) = (start, false);
        }

        let id = batch.ask(frame.path, question);
        if frame.build_id.is_none() {
            // An address outside the code shows nothing: without frame pointers, stacks end in garbage.
            if lacks_call {
                self.rebuilt.insert(frame.path.into());
            }
            self.unproven.push((id, frame.path.into()));
        }
    }

    /// Takes back the names that came from files which the stack has shown to be rebuilt.
    pub(super) fn judge(&mut self, batch: &mut Batch) {
        for (frame, _) in self.unproven.drain(..).filter(|(_, path)| self.rebuilt.contains(path)) {
            batch.refuse(frame, follows_no_call());
        }
    }

    fn end(&mut self, batch: &mut Batch) {
        self.judge(batch);
        self.rebuilt.clear();
    }
}

/// `makecontext` and its like have a coroutine return to the very start of a function.
fn function_returned_to(Question { file, address }: &Question) -> Option<FileAddress> {
    let next = return_address(file.module.located(), *address)?;
    (file.module.symbol_at(next)?.start == next).then_some(next)
}
