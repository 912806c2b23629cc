//! Reads requests in batches without ever making a caller wait.

use std::io::Read;

use anyhow::{Context, Result};

const READ_SIZE: usize = 128 << 10;
/// Bounds the memory for the answers of one batch. A large batch reaches most units, which are then
/// read while a compressed file is still being inflated.
const BATCH: usize = 4096;
/// A longer line is not held whole.
const MAX_LINE: usize = 64 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// What one request is.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Line,
    /// A line may have any number of them.
    Word,
}

/// Calls `answer` with the requests in `arguments` if there are any, and else with those of stdin. A
/// batch holds only what one read gave, so a file goes fast and a dialogue works too.
pub(crate) fn for_each_batch(
    arguments: &[String],
    request: Request,
    mut answer: impl FnMut(&[&str]) -> Result<()>,
) -> Result<()> {
    if !arguments.is_empty() {
        return answer(&request.all_in(arguments.iter().map(String::as_str)));
    }
    let long_line = match request {
        Request::Line => LongLine::Cut,
        Request::Word => LongLine::SplitAtSpace,
    };
    for_each_block(std::io::stdin().lock(), long_line, |block| {
        let text = String::from_utf8_lossy(block);
        let lines = text.lines().map(|line| line.trim_start_matches(BYTE_ORDER_MARK));
        request.all_in(lines).chunks(BATCH).try_for_each(&mut answer)
    })
}

impl Request {
    fn all_in<'a>(self, lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        match self {
            Self::Line => lines.map(str::trim).collect(),
            Self::Word => lines.flat_map(str::split_whitespace).collect(),
        }
    }
}

/// What becomes of a line that is too long to hold.
#[derive(Clone, Copy)]
pub(super) enum LongLine {
    /// Its middle is dropped.
    Cut,
    /// It is handed on in pieces.
    Split,
    /// The same, but only between words. A word that is too long is cut.
    SplitAtSpace,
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
        let end = match long_line {
            _ if pending.len() - end <= MAX_LINE => end,
            LongLine::Cut => end,
            LongLine::Split => pending.len(),
            LongLine::SplitAtSpace => {
                pending.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1)
            }
        };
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
