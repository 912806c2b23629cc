//! Supplies `strlen`, `strcmp`, `strcpy` and their counted forms.

use super::Pass;
use super::lengths::Longest;
use super::loops::{self, Cursor, End, Length};
use super::memory_calls::MAX_EXITS;
use super::memory_operation::{STRING_FOR_HELPER, StringOperation};
use super::origin::Kinds;
use super::pieces;
use super::probes::{Extent, Probe};
use crate::ir::{Call, Operand, Snippet};
use crate::{Code, Diagnostic, Thousands};

/// How far a string is followed if nothing in the program says how long it can be: `PATH_MAX`.
const USUAL_LONGEST: u64 = 4096;
/// The most that a program can ask for. Each piece costs the verifier up to six states.
const MAX_LONGEST: u64 = 1 << 16;
/// A comparison that may go further is made by pieces, which cost stack but spare the verifier.
const MAX_BYTEWISE: u64 = 256;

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

    /// How far `strings` must be followed, with any NUL: to the end of a variable, or to `limit`.
    fn longest(
        &mut self,
        index: usize,
        strings: &[Operand],
        limit: Option<&Operand>,
    ) -> Option<u64> {
        let rooms = strings.iter().filter_map(|it| self.exact_room(it));
        // A bound that is only that of a type is not one that the program has set.
        let counted = limit.and_then(|it| self.bound(it, index)).filter(|&it| it < i32::MAX as u64);
        // A string at an offset that varies may still be as long as its variable.
        let origins = strings.iter().map(|it| self.origin(it));
        let widest =
            origins.filter(|it| !it.kinds.contains(Kinds::TYPED)).filter_map(|it| it.room());
        let otherwise = widest.min().unwrap_or(0).max(USUAL_LONGEST);
        let longest = rooms.chain(counted).min().unwrap_or(otherwise);
        if longest > MAX_LONGEST {
            let message = format!(
                "this string may be {} bytes long, which is too long for the verifier",
                Thousands(longest)
            );
            let help = format!(
                "use `strnlen` or `strncmp`, with a length of at most {}",
                Thousands(MAX_LONGEST)
            );
            self.report(index, Diagnostic::error(Code::MemoryCall, message).help(help));
            return None;
        }
        Some(longest)
    }

    /// Like the two below, it returns the most bytes that the code looks at, or reports an error.
    fn measure(&mut self, code: &mut Snippet, index: usize, arguments: &[Operand]) -> Option<u64> {
        let (string, limit) = (&arguments[0], arguments.get(1));
        let probe = self.string_probe(index, string)?;
        // Only a counted string may fill its variable.
        let most =
            self.longest(index, &arguments[..1], limit)?.saturating_sub(limit.is_none().into());
        let start = code.address(string);
        let mut length = pieces::measure(code, (&start, probe), most);
        if let Some(limit) = limit.filter(|it| it.integer().is_none()) {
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
        let most = self.longest(index, strings, limit)?;
        let mut cursor = |string: &Operand| {
            let probe = match self.exact_room(string) {
                Some(_) if most <= MAX_BYTEWISE => None,
                _ => Some(self.string_probe(index, string)?),
            };
            Some(Cursor { base: code.address(string), index: None, probe })
        };
        let [ours, theirs] = [cursor(&strings[0])?, cursor(&strings[1])?];
        let length = match limit.filter(|it| it.integer().is_none()) {
            None => Length::Constant { bytes: most, width: 1 },
            Some(limit) => {
                let limit = code.number(limit);
                Length::Bounded(code.at_most(&limit, most))
            }
        };
        let difference = match ours.probe.zip(theirs.probe).filter(|_| most > MAX_BYTEWISE) {
            Some((a, b)) => {
                pieces::compare(code, [(&ours.base, a), (&theirs.base, b)], &length, most)
            }
            None => loops::compare(code, [&ours, &theirs], &length, End::LengthOrNul),
        };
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
            let Some(room) = self.exact_room(target) else {
                let message = "the size of what this strcpy writes to is not known";
                let help = "use `strncpy` with the `sizeof` of the target";
                self.report(index, Diagnostic::error(Code::MemoryCall, message).help(help));
                return None;
            };
            probe.emit_string(code, &to, &room.to_string(), &from);
            return Some(room);
        };

        let longest = Longest { constant: MAX_LONGEST, variable: MAX_EXITS };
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
