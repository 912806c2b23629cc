//! Supplies `strlen`, `strcmp`, `strcpy` and their counted forms.

use super::Pass;
use super::lengths::Longest;
use super::loops::{self, Cursor, End, Length};
use super::memory_calls::MAX_EXITS;
use super::memory_operation::{STRING_FOR_HELPER, StringOperation};
use super::origin::Kinds;
use super::probes::{Extent, Probe};
use crate::ir::{Call, Operand, Snippet};
use crate::{Code, Diagnostic, Thousands};

/// `PATH_MAX`, which counts the NUL.
const MAX_STRING: u64 = 4096;
/// A round of a comparison may fork on its length, its bytes and both addresses.
const MAX_COMPARED: u64 = MAX_EXITS / 4;
/// A string is measured by reading it in pieces of this size, each with a NUL.
const PIECE: u64 = 64;

impl Pass<'_> {
    pub(super) fn string_call(&mut self, index: usize, call: &Call) {
        let is_defined = self.rewriter.module.callee(call).is_some();
        let Some(operation) = StringOperation::of(call).filter(|_| !is_defined) else { return };
        let mut code = self.code(index);
        let most = match operation {
            StringOperation::Measure => self.measure(&mut code, index, &call.arguments),
            StringOperation::Compare => self.compare_strings(&mut code, index, &call.arguments),
            StringOperation::Copy => self.copy_string(&mut code, index, &call.arguments),
        };
        let Some(most) = most.map(Thousands) else { return };
        code.into_replacement(index, &mut self.edits);
        let [problem, remedy] = match call.name() {
            STRING_FOR_HELPER => [
                "a helper's string is behind a pointer that the verifier cannot follow".into(),
                format!("up to {most} bytes of it are copied first"),
            ],
            name => [
                format!("BPF has no `{name}`"),
                format!("it is supplied, and stops after {most} bytes"),
            ],
        };
        let by_hand =
            "use `bpf_probe_read_kernel_str`, `bpf_probe_read_user_str` or a bounded loop";
        self.record(index, Code::MemoryCall, [problem, remedy, by_hand.into()]);
    }

    /// Even a string of the program's own is read with a helper, which knows where it ends.
    fn string_probe(&mut self, index: usize, string: &Operand) -> Option<Probe> {
        let kinds = self.rewriter.kinds_for_read(self.id, string, Extent::Varying);
        if self.rewriter.can_be_probed(self.id, kinds) {
            return self.probe(index, kinds);
        }
        let message =
            "this string may be in a packet, an arena or a context, where its end is not known";
        let help = "copy it to a local array first, or use `memcmp` or `memcpy` with a length";
        self.report(index, Diagnostic::error(Code::MemoryCall, message).help(help));
        None
    }

    /// The bytes from `pointer` to the end of its variable, if that is known exactly.
    fn exact_room(&self, pointer: &Operand) -> Option<u64> {
        let origin = self.origin(pointer);
        origin
            .room()
            .filter(|_| origin.offset.get().is_some() && !origin.kinds.contains(Kinds::TYPED))
    }

    /// Like the two below, it returns the most bytes that the code looks at, or reports an error.
    fn measure(&mut self, code: &mut Snippet, index: usize, arguments: &[Operand]) -> Option<u64> {
        let (string, limit) = (&arguments[0], arguments.get(1));
        let probe = self.string_probe(index, string)?;
        // Only a counted string may fill its variable.
        let room = self.exact_room(string).map(|it| it.saturating_sub(u64::from(limit.is_none())));
        let constant = limit.and_then(Operand::integer).map(|it| it as u64);
        let most = room.into_iter().chain(constant).fold(MAX_STRING - 1, u64::min);

        let (start, piece) = (code.address(string), code.slot("piece", PIECE));
        let [ends, done] = [(); 2].map(|()| code.fresh());
        let (mut before, mut count) = (String::new(), String::new());
        code.count("0", PIECE as i64 - 1, ("uge", &most.to_string()), |code, offset| {
            let source = code.offset(&start, offset);
            (before, count) =
                (offset.into(), probe.emit_string(code, &piece, &PIECE.to_string(), &source));
            code.jump_if(format_args!("slt i64 {count}, {PIECE}"), &ends);
        });
        let mut ways = vec![code.leave_with(&most.to_string(), &done)];
        code.label(&ends);
        let faulted = code.fresh();
        code.jump_if(format_args!("slt i64 {count}, 1"), &faulted);
        let with_nul = code.value(format_args!("add i64 {before}, {count}"));
        let length = code.value(format_args!("sub i64 {with_nul}, 1"));
        ways.push(code.leave_with(&length, &done));
        code.label(&faulted);
        ways.push(code.leave_with(&before, &done));
        let mut length = code.join(&done, "i64", &ways);

        if let Some(limit) = limit.filter(|_| constant.is_none()) {
            let limit = code.number(limit);
            let is_less = code.value(format_args!("icmp ult i64 {length}, {limit}"));
            length = code.value(format_args!("select i1 {is_less}, i64 {length}, i64 {limit}"));
        }
        let length = code.at_most(&length, most);
        code.define(self.instruction(index), &length, "i64");
        Some(most)
    }

    fn compare_strings(
        &mut self,
        code: &mut Snippet,
        index: usize,
        arguments: &[Operand],
    ) -> Option<u64> {
        let (strings, limit) = (&arguments[..2], arguments.get(2));
        let constant = limit.and_then(Operand::integer).map(|it| it as u64);
        let rooms = strings.iter().filter_map(|it| self.exact_room(it));
        let most = rooms.chain(constant).fold(MAX_COMPARED, u64::min);
        let mut cursor = |string: &Operand| {
            let probe = match self.exact_room(string) {
                Some(_) => None,
                None => Some(self.string_probe(index, string)?),
            };
            Some(Cursor { base: code.address(string), index: None, probe })
        };
        let sides = [cursor(&strings[0])?, cursor(&strings[1])?];
        let length = match limit.filter(|_| constant.is_none()) {
            None => Length::Constant { bytes: most, width: 1 },
            Some(limit) => {
                let limit = code.number(limit);
                Length::Bounded(code.at_most(&limit, most))
            }
        };
        let difference = loops::compare(code, sides.each_ref(), &length, End::LengthOrNul);
        code.define(self.instruction(index), &difference, "i64");
        Some(most)
    }

    fn copy_string(
        &mut self,
        code: &mut Snippet,
        index: usize,
        arguments: &[Operand],
    ) -> Option<u64> {
        let (target, source) = (&arguments[0], &arguments[1]);
        let probe = self.string_probe(index, source).filter(|_| self.may_store(index, target))?;
        let (to, from) = (code.address(target), code.address(source));
        code.define(self.instruction(index), &target.text, &target.ty);
        let Some(limit) = arguments.get(2) else {
            let Some(room) = self.exact_room(target).map(|room| room.min(MAX_STRING)) else {
                let message = "the size of what this strcpy writes to is not known";
                let help = "use `strncpy` with the `sizeof` of the target";
                self.report(index, Diagnostic::error(Code::MemoryCall, message).help(help));
                return None;
            };
            probe.emit_string(code, &to, &room.to_string(), &from);
            return Some(room);
        };

        let longest = Longest { constant: MAX_STRING, variable: MAX_EXITS };
        let (length, most) = (self.length(code, index, "strncpy", &[target], limit, longest))
            .map_err(|refusal| self.report(index, *refusal))
            .ok()?;
        let (size, done) = (length.text(), code.fresh());
        code.jump_if(format_args!("eq i64 {size}, 0"), &done);
        loops::fill(code, &Cursor { base: to.clone(), index: None, probe: None }, "0", &length);
        let count = probe.emit_string(code, &to, &size, &from);
        // The helper ends what it copies with a NUL, where `strncpy` has one more byte of the source.
        code.jump_if(format_args!("ne i64 {count}, {size}"), &done);
        let last = code.value(format_args!("sub i64 {size}, 1"));
        let last = code.at_most(&last, most.saturating_sub(1));
        let [to, from] = [to, from].map(|start| code.offset(&start, &last));
        probe.emit(code, &to, "1", &from);
        code.jump(&done);
        code.label(&done);
        Some(most)
    }
}
