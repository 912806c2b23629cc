//! Goes through a long string in pieces, each of which a helper copies to the stack and ends with a NUL.

use super::loops::{self, Cursor, End, Length};
use super::probes::Probe;
use crate::ir::Snippet;

const PIECE: u64 = 64;
/// The bytes of the string in a piece that is full.
const STEP: u64 = PIECE - 1;

/// Up to this length the verifier knows in which piece a string ends, which helps it where the optimiser
/// has hidden a test of the length.
const FOLLOWED_APART: u64 = 4 * STEP;

/// Where a string starts, and how it is read.
type Source<'a> = (&'a str, Probe);

/// Returns the count of bytes with the NUL, or else a negative number.
fn read(code: &mut Snippet, (start, probe): Source, offset: &str, piece: &str) -> String {
    let source = code.offset(start, offset);
    probe.emit_string(code, piece, &PIECE.to_string(), &source)
}

/// The length of a string. For one of `most` bytes or more, it is some number that is at least `most`.
pub(super) fn measure(code: &mut Snippet, string: Source, most: u64) -> String {
    let piece = code.slot("piece", PIECE);
    let [ends, faulted, done] = [(); 3].map(|()| code.fresh());
    let (mut before, mut count) = (String::new(), String::new());
    code.count("0", STEP as i64, ("uge", &most.to_string()), |code, offset| {
        (before, count) = (offset.into(), read(code, string, offset, &piece));
        code.jump_if(format_args!("slt i64 {count}, {PIECE}"), &ends);
    });
    let mut ways = vec![code.leave_with(&most.to_string(), &done)];
    code.label(&ends);
    code.jump_if(format_args!("slt i64 {count}, 1"), &faulted);
    let with_nul = code.value(format_args!("add i64 {before}, {count}"));
    let length = code.value(format_args!("sub i64 {with_nul}, 1"));
    ways.push(code.leave_with(&length, &done));
    code.label(&faulted);
    ways.push(code.leave_with(&before, &done));
    let length = code.join(&done, "i64", &ways);
    if most <= FOLLOWED_APART {
        return length;
    }
    // The verifier would go through all the code that follows once for each piece.
    let [is_long, known] = [(); 2].map(|()| code.fresh());
    code.jump_if(format_args!("uge i64 {length}, {FOLLOWED_APART}"), &is_long);
    let short = code.leave_with(&length, &known);
    code.label(&is_long);
    let long = without_bounds(code, &length, &piece);
    let long = code.at_least(&long, FOLLOWED_APART);
    let long = code.leave_with(&long, &known);
    code.join(&known, "i64", &[short, long])
}

/// The same number, of which the verifier knows nothing. It gets a zero added that is made from `piece`.
fn without_bounds(code: &mut Snippet, number: &str, piece: &str) -> String {
    let unknown = code.load("i64", piece, 8);
    let same = code.untied(&unknown);
    let zero = code.value(format_args!("xor i64 {unknown}, {same}"));
    code.value(format_args!("add i64 {number}, {zero}"))
}

/// Finds the first piece in which the strings differ or end, and compares that byte by byte.
pub(super) fn compare(
    code: &mut Snippet,
    strings: [Source; 2],
    length: &Length,
    most: u64,
) -> String {
    let pieces = ["piece", "other.piece"].map(|name| code.slot(name, PIECE));
    let [found, counted_out, done] = [(); 3].map(|()| code.fresh());
    let mut before = String::new();
    // An old verifier sees that a counter with a larger step passes its limit only if that is a constant.
    code.count("0", STEP as i64, ("uge", &most.to_string()), |code, offset| {
        if let Length::Bounded(length) = length {
            code.jump_if(format_args!("uge i64 {offset}, {length}"), &counted_out);
        }
        let [ours, theirs] = [0, 1].map(|side| read(code, strings[side], offset, &pieces[side]));
        // Each is at most a piece, or else a small negative number.
        let both = code.value(format_args!("add i64 {ours}, {theirs}"));
        let mut reason = code.value(format_args!("xor i64 {both}, {}", 2 * PIECE));
        for at in (0..PIECE).step_by(8) {
            let [ours, theirs] = pieces.each_ref().map(|piece| {
                let address = code.offset(piece, at);
                code.load("i64", &address, 8)
            });
            let difference = code.value(format_args!("xor i64 {ours}, {theirs}"));
            reason = code.value(format_args!("or i64 {reason}, {difference}"));
        }
        before = offset.into();
        code.jump_if(format_args!("ne i64 {reason}, 0"), &found);
    });
    code.jump(&counted_out);
    code.label(&counted_out);
    let equal = code.leave_with("0", &done);
    code.label(&found);
    let rest = code.value(format_args!("sub i64 {}, {before}", length.text()));
    let rest = without_bounds(code, &rest, &pieces[0]);
    let rest = Length::Bounded(code.at_most(&rest, STEP));
    let sides = pieces.map(|base| Cursor { base, index: None, probe: None });
    let difference = loops::compare(code, sides.each_ref(), &rest, End::LengthOrNul);
    let unequal = code.leave_with(&difference, &done);
    code.join(&done, "i64", &[equal, unequal])
}
