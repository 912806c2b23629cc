//! Reads requests in batches without ever making a caller wait.

use std::io::Read;

use anyhow::{Context, Result};

const READ_SIZE: usize = 64 << 10;
/// Bounds the memory for the answers of one batch.
const BATCH_LINES: usize = 512;
/// Of a longer line, only this much is kept.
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
    let mut stdin = std::io::stdin().lock();
    let (mut pending, mut buffer) = (Vec::new(), vec![0; READ_SIZE]);
    loop {
        let count = match stdin.read(&mut buffer) {
            Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => continue,
            other => other.context("cannot read the addresses")?,
        };
        pending.extend_from_slice(&buffer[..count]);
        let is_last = count == 0;
        let last_newline = pending.iter().rposition(|&byte| byte == b'\n');
        // Half a line waits for the rest, unless no more will come.
        let end = if is_last { pending.len() } else { last_newline.map_or(0, |at| at + 1) };
        if end > 0 {
            let text = String::from_utf8_lossy(&pending[..end]);
            let lines: Vec<_> =
                text.lines().map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim()).collect();
            lines.chunks(BATCH_LINES).try_for_each(&mut answer)?;
        }
        if is_last {
            return Ok(());
        }
        pending.drain(..end);
        pending.truncate(MAX_LINE);
    }
}
