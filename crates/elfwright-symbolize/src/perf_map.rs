//! A perf map, in which a JIT compiler lists its code: `START SIZE NAME`, with numbers in hexadecimal.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::{RuntimeAddress, hex_address};

/// The functions that a perf map lists.
///
/// A compiler reuses the memory of code that it has thrown away, so a later line wins.
///
/// ```
/// use elfwright_symbolize::{PerfMap, RuntimeAddress};
///
/// let mut map = PerfMap::default();
/// map.add_lines(b"0x1000 0x80 int Main.work(int)\n");
/// assert_eq!(&*map.function_at(RuntimeAddress(0x1010)).unwrap().name, "int Main.work(int)");
/// ```
#[derive(Default)]
pub struct PerfMap {
    /// What is left of each function, by its start, with its end. These do not overlap.
    pieces: BTreeMap<u64, (u64, JitFunction)>,
}

/// One line of a [`PerfMap`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JitFunction {
    /// The rest of the line, in the compiler's own form.
    pub name: Arc<str>,
    /// Where its code starts.
    pub start: RuntimeAddress,
}

impl PerfMap {
    /// Takes the whole lines of `text`, and returns their size. Lines of another form are passed over.
    pub fn add_lines(&mut self, text: &[u8]) -> usize {
        let size = memchr::memrchr(b'\n', text).map_or(0, |last| last + 1);
        for line in text[..size].split(|&byte| byte == b'\n') {
            if let Some((end, function)) = parse_line(line) {
                self.insert(end, function);
            }
        }
        size
    }

    /// The function that was last put at `address`.
    pub fn function_at(&self, RuntimeAddress(address): RuntimeAddress) -> Option<&JitFunction> {
        let (_, (end, function)) = self.pieces.range(..=address).next_back()?;
        (address < *end).then_some(function)
    }

    fn insert(&mut self, end: u64, function: JitFunction) {
        let start = function.start.0;
        while let Some((&old_start, &(old_end, _))) = self.pieces.range(..end).next_back()
            && old_end > start
        {
            let (_, old) = self.pieces.remove(&old_start).expect("it is there");
            if old_end > end {
                self.pieces.insert(end, (old_end, old.clone()));
            }
            if old_start < start {
                self.pieces.insert(old_start, (start, old));
            }
        }
        self.pieces.insert(start, (end, function));
    }
}

/// The function, and its end. Java writes `0x` before the numbers, and node does not.
fn parse_line(line: &[u8]) -> Option<(u64, JitFunction)> {
    let line = String::from_utf8_lossy(line);
    let (start, rest) = line.trim().split_once([' ', '\t'])?;
    let (size, name) = rest.trim_start().split_once([' ', '\t'])?;
    let (start, size) = (hex_address(start)?, hex_address(size).filter(|&size| size > 0)?);
    let function = JitFunction { name: name.trim_start().into(), start: RuntimeAddress(start) };
    Some((start.checked_add(size)?, function))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_line_wins_and_half_a_line_waits() {
        let mut map = PerfMap::default();
        let whole = "100 100 old\r\nnot a line\n0x140 0x10 JS:*new one a.js:1\n1f0 20 last\n";
        assert_eq!(map.add_lines(format!("{whole}300 10 hal").as_bytes()), whole.len());
        let name = |address| map.function_at(RuntimeAddress(address)).map_or("", |it| &it.name);
        let names = [0xff, 0x13f, 0x140, 0x150, 0x1f0, 0x20f, 0x210, 0x300].map(name);
        assert_eq!(names, ["", "old", "JS:*new one a.js:1", "old", "last", "last", "", ""]);
    }
}
