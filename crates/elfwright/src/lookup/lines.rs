//! Reads requests in batches without ever making a caller wait.

use std::io::Read;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

const READ_SIZE: usize = 64 << 10;
/// Bounds the memory for the answers of one batch.
const BATCH_SIZE: usize = 2 << 20;
/// Of a longer line, only this much is kept.
const MAX_LINE: usize = 64 << 10;

/// Calls `answer` with `arguments` if there are any, and else with the lines of stdin, trimmed. A
/// batch is all that can be read without blocking, so a file goes fast and a dialogue works too.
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
        let has_more =
            || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
        if count > 0 && pending.len() < BATCH_SIZE && has_more() {
            continue;
        }
        let end = if count == 0 {
            pending.len()
        } else {
            pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
        };
        if end > 0 {
            let text = String::from_utf8_lossy(&pending[..end]);
            answer(
                &text
                    .lines()
                    .map(|line| line.trim_start_matches('\u{feff}').trim())
                    .collect::<Vec<_>>(),
            )?;
        }
        if count == 0 {
            return Ok(());
        }
        pending.drain(..end);
        pending.truncate(MAX_LINE);
    }
}
