//! Reads requests in batches without ever making a caller wait.

use std::io::Read;

use anyhow::{Context, Result};

const READ_SIZE: usize = 128 << 10;
/// Bounds the memory for the answers of one batch. A large batch reaches most units, which are then
/// read while a compressed file is still being inflated.
const BATCH_LINES: usize = 4096;
/// A longer line is not held whole.
const MAX_LINE: usize = 64 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Calls `answer` with `arguments` if there are any, and else with the lines of stdin, trimmed. A
/// batch holds only what one read gave, so a file goes fast and a dialogue works too.
pub(crate) fn for_each_batch(
    arguments: &[String],
    mut answer: impl FnMut(&[&str]) -> Result<()>,
) -> Result<()> {
    if !arguments.is_empty() {
        return answer(&arguments.iter().map(|argument| argument.trim()).collect::<Vec<_>>());
    }
    for_each_block(std::io::stdin().lock(), LongLine::Cut, |block| {
        let text = String::from_utf8_lossy(block);
        let lines: Vec<_> =
            text.lines().map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim()).collect();
        lines.chunks(BATCH_LINES).try_for_each(&mut answer)
    })
}

/// What becomes of a line that is too long to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LongLine {
    /// Its middle is dropped.
    Cut,
    /// It is handed on in pieces.
    Split,
}

/// Calls `take` with the whole lines of each read.
pub(super) fn for_each_block(
    mut input: impl Read,
    long_line: LongLine,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (mut pending, mut buffer) = (Vec::new(), vec![0; READ_SIZE]);
    loop {
        let count = match input.read(&mut buffer) {
            Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => continue,
            other => other.context("cannot read the input")?,
        };
        pending.extend_from_slice(&buffer[..count]);
        let is_last = count == 0;
        let end = match pending.iter().rposition(|&byte| byte == b'\n') {
            _ if is_last => pending.len(),
            // Half a line waits for the rest.
            Some(last_newline) => last_newline + 1,
            None => 0,
        };
        let is_split = long_line == LongLine::Split && pending.len() - end > MAX_LINE;
        let end = if is_split { pending.len() } else { end };
        if end > 0 {
            take(&pending[..end])?;
        }
        if is_last {
            return Ok(());
        }
        pending.drain(..end);
        pending.truncate(MAX_LINE);
    }
}
