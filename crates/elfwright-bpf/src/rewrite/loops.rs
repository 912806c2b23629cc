//! The loops that stand in for the C library, in shapes that the verifier can bound.

use super::probes::Probe;
use crate::ir::Snippet;

/// Accesses in one round of a loop of constant length.
const UNROLL: u64 = 8;

pub(super) enum Length {
    /// In accesses of up to `width` bytes.
    Constant { bytes: u64, width: u64 },
    /// A value whose bound the verifier has seen.
    Bounded(String),
}

/// Where a loop reads or writes.
#[derive(Clone)]
pub(super) struct Cursor {
    pub(super) base: String,
    pub(super) index: Option<Index>,
    /// If it must be read with a helper.
    pub(super) probe: Option<Probe>,
}

/// A variable offset from a base, and the last offset that the loop may reach.
#[derive(Clone)]
pub(super) struct Index {
    pub(super) value: String,
    pub(super) last: u64,
}

impl Cursor {
    pub(super) fn address(&self, code: &mut Snippet, offset: &str) -> String {
        let Some(Index { value, last }) = &self.index else {
            return code.offset(&self.base, offset);
        };
        let sum = code.value(format_args!("add i64 {value}, {offset}"));
        let bounded = code.at_most(&sum, *last);
        code.offset(&self.base, bounded)
    }

    fn load(&self, code: &mut Snippet, address: &str, width: u64) -> String {
        let Some(probe) = self.probe else { return code.load(&integer(width), address, width) };
        let buffer = code.slot("read", width);
        probe.emit(code, &buffer, &width.to_string(), address);
        code.load(&integer(width), &buffer, width)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
}

impl Length {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Constant { bytes, .. } => bytes.to_string(),
            Self::Bounded(value) => value.clone(),
        }
    }

    /// Calls `access` with the addresses and the width of each access, in order.
    fn walk(
        &self,
        code: &mut Snippet,
        direction: Direction,
        cursors: &[&Cursor],
        access: impl Fn(&mut Snippet, &[String], u64),
    ) {
        let run = |code: &mut Snippet, start: &str, pieces: &[(u64, u64)]| {
            let bases: Vec<_> = cursors.iter().map(|it| it.address(code, start)).collect();
            let mut pieces = pieces.to_vec();
            if direction == Direction::Down {
                pieces.reverse();
            }
            for (offset, width) in pieces {
                let addresses: Vec<_> =
                    bases.iter().map(|base| code.offset(base, offset)).collect();
                access(code, &addresses, width);
            }
        };
        let repeat = |code: &mut Snippet, end: &str, step: u64, pieces: &[(u64, u64)]| {
            let body = |code: &mut Snippet, start: &str| run(code, start, pieces);
            match direction {
                Direction::Up => code.count("0", step as i64, ("uge", end), body),
                Direction::Down => {
                    let last = code.value(format_args!("sub i64 {end}, {step}"));
                    code.count(&last, -(step as i64), ("slt", "0"), body);
                }
            }
        };
        let &Self::Constant { bytes, width } = self else {
            return repeat(code, &self.text(), 1, &[(0, 1)]);
        };
        let (step, looped) = (width * UNROLL, (bytes - bytes % (width * UNROLL)).to_string());
        let rest = pieces(bytes % step, width);
        if direction == Direction::Down {
            run(code, &looped, &rest);
        }
        if bytes >= step {
            repeat(code, &looped, step, &pieces(step, width));
        }
        if direction == Direction::Up {
            run(code, &looped, &rest);
        }
    }
}

/// Covers `bytes` with aligned accesses: an offset and a width for each.
fn pieces(bytes: u64, widest: u64) -> Vec<(u64, u64)> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < bytes {
        let width = widest.min(1 << (bytes - offset).ilog2());
        pieces.push((offset, width));
        offset += width;
    }
    pieces
}

fn integer(bytes: u64) -> String {
    format!("i{}", bytes * 8)
}

/// `byte` is an `i8`.
pub(super) fn fill(code: &mut Snippet, target: &Cursor, byte: &str, length: &Length) {
    let pattern = match byte.parse::<i8>() {
        Ok(byte) => i64::from_ne_bytes([byte as u8; 8]).to_string(),
        Err(_) => {
            let wide = code.convert(byte, "i8", "i64");
            code.value(format_args!("mul i64 {wide}, {}", i64::from_ne_bytes([1; 8])))
        }
    };
    length.walk(code, Direction::Up, &[target], |code, addresses, width| {
        let value = code.convert(&pattern, "i64", &integer(width));
        code.store(&integer(width), value, &addresses[0], width);
    });
}

pub(super) fn copy(
    code: &mut Snippet,
    target: &Cursor,
    source: &Cursor,
    length: &Length,
    direction: Direction,
) {
    length.walk(code, direction, &[target, source], |code, addresses, width| {
        let value = source.load(code, &addresses[1], width);
        code.store(&integer(width), value, &addresses[0], width);
    });
}

pub(super) fn copy_overlapping(
    code: &mut Snippet,
    target: &Cursor,
    source: &Cursor,
    length: &Length,
) {
    let [to, from] = [target, source].map(|it| it.address(code, "0"));
    code.either(format_args!("ugt {} {to}, {from}", code.address_type()), |code, is_above| {
        copy(code, target, source, length, if is_above { Direction::Down } else { Direction::Up });
    });
}

/// What ends a comparison that finds no difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Length,
    LengthOrNul,
}

/// Returns the difference of the first bytes that differ, as an `i64`.
pub(super) fn compare(
    code: &mut Snippet,
    sides: [&Cursor; 2],
    length: &Length,
    end: End,
) -> String {
    let [stops, done] = [(); 2].map(|()| code.fresh());
    let mut difference = String::new();
    code.count("0", 1, ("uge", &length.text()), |code, offset| {
        let [ours, theirs] = sides.map(|side| {
            let address = side.address(code, offset);
            let byte = side.load(code, &address, 1);
            code.convert(&byte, "i8", "i64")
        });
        difference = code.value(format_args!("sub i64 {ours}, {theirs}"));
        let mut reason = difference.clone();
        // One way out for both reasons halves the states that the verifier keeps.
        if end == End::LengthOrNul {
            let below = code.value(format_args!("sub i64 {ours}, 1"));
            let is_nul = code.value(format_args!("lshr i64 {below}, 8"));
            reason = code.value(format_args!("or i64 {reason}, {is_nul}"));
        }
        code.jump_if(format_args!("ne i64 {reason}, 0"), &stops);
    });
    let equal = code.leave_with("0", &done);
    code.label(&stops);
    let stopped = code.leave_with(&difference, &done);
    code.join(&done, "i64", &[equal, stopped])
}
