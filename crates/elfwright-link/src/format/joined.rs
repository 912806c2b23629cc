//! Many streams as one.

use std::io::{self, Read};

use super::frames::Stream;

/// One stream after another, each opened when its turn comes.
pub(super) struct Joined<I> {
    current: Stream,
    rest: I,
}

impl<I: Iterator<Item = io::Result<Stream>>> Joined<I> {
    pub(super) fn new(streams: I) -> Self {
        Self { current: Box::new(io::empty()), rest: streams }
    }
}

impl<I: Iterator<Item = io::Result<Stream>>> Read for Joined<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(next) = self.rest.next() else { return Ok(0) };
            self.current = next?;
        }
    }
}
