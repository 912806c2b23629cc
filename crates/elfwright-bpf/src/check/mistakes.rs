//! The findings and the verdicts that come of following each program's paths.

use std::collections::BTreeMap;

use super::program_findings::UNCALLED;
use super::walk::{Mistake, Sighting, Site, Walker};
use super::{ChainStart, Checker, GUARDED, Verdict};
use crate::kernel_structs::NullableField;
use crate::object::{Operation, Reference};
use crate::{Code, Diagnostic, Thousands};

impl Checker<'_> {
    /// Adds to `findings`, and returns a verdict for each function that the verifier starts at.
    pub(super) fn find_mistakes(
        &self,
        roles: &[Option<ChainStart>],
        findings: &mut Vec<Diagnostic>,
    ) -> Vec<Verdict> {
        let object = self.graph.object;
        let mut is_start: Vec<_> = roles
            .iter()
            .zip(&object.functions)
            .map(|(role, it)| role.is_some() || it.is_global)
            .collect();
        for function in &object.functions {
            for (&at, reference) in &function.references {
                if let (&Reference::Function(callback), Operation::LoadConstant { .. }) =
                    (reference, function.code[at].operation())
                {
                    is_start[callback] = true;
                }
            }
        }

        let mut walker = Walker::new(object, self.dwarf.as_ref(), self.graph.rules);
        let (mut verdicts, mut sightings) = (vec![Verdict::Accept; roles.len()], Vec::new());
        for start in (0..roles.len()).filter(|&id| is_start[id]) {
            let outcome = walker.find_mistakes(start);
            if !outcome.is_judged {
                verdicts[start] = Verdict::Unjudged;
            }
            sightings.extend(outcome.sightings.into_iter().map(|it| (start, it)));
        }
        if sightings.is_empty() {
            return verdicts;
        }

        let (is_called, is_used) = (self.surely_called(roles, |_| true), self.used(roles));
        let certainties: Vec<_> = (0..roles.len()).map(|id| self.graph.certainty(id)).collect();
        // Many paths lead to one mistake, and the surest of them speaks for it.
        let mut by_site = BTreeMap::<Site, Diagnostic>::new();
        for (start, sighting) in sightings {
            let (site @ (function, at), may_be_avoided) = match sighting.mistake {
                Mistake::Unreleased { reserved_at, is_guarded } => (reserved_at, is_guarded),
                _ => (sighting.site, false),
            };
            let is_sure = match sighting.is_guarded {
                false => is_called[start],
                true => {
                    !may_be_avoided && is_called[function] && certainties[function].reaches([at])
                }
            };
            let error = self.describe(&sighting).at(self.locate(function, at));
            let finding = match (is_used[start], is_sure) {
                (false, _) => error.into_warning(UNCALLED),
                (true, false) => error.into_warning(GUARDED),
                (true, true) => error,
            };
            let verdict = if finding.is_error() { Verdict::Reject } else { Verdict::Depends };
            verdicts[start] = verdicts[start].max(verdict);
            if by_site.get(&site).is_none_or(|known| known.severity < finding.severity) {
                by_site.insert(site, finding);
            }
        }
        findings.extend(by_site.into_values());
        verdicts
    }

    fn untested_field(&self, field: &NullableField) -> Diagnostic {
        let NullableField { record, name, since: (major, minor), .. } = field;
        let message =
            format!("`{name}` of struct {record} may be null, and is used before it is tested");
        let error = Diagnostic::error(Code::NullTest, message)
            .help("keep it in a variable and test that first");
        match self.limits.kernel.is_at_least(field.since) {
            true => error,
            false => error.into_warning(&format!(
                "kernel {major}.{minor} refuses this, and some older ones may"
            )),
        }
    }

    fn describe(&self, sighting: &Sighting) -> Diagnostic {
        let after_fork = |finding: Diagnostic, what: &str| match sighting
            .last_fork
            .and_then(|(function, at)| self.locate(function, at))
        {
            Some(fork) => finding.note(format!("{what} after the test on line {}", fork.line)),
            None => finding,
        };
        match sighting.mistake {
            Mistake::Untested => Diagnostic::error(Code::NullTest, "this pointer may be null, and is used before it is tested")
                .note("a lookup in a map gives null if the key is missing, and a ring buffer if it is full")
                .help("test it first, as in `if (!value) return 0;`"),
            Mistake::Null => {
                let error = Diagnostic::error(Code::NullTest, "this pointer is null on one of the ways to here");
                after_fork(error, "it is null").help("return where it is null; after adding a missing key, look it up and test it again")
            }
            Mistake::PastTheLast => Diagnostic::error(Code::NullTest, "this pointer may be null, and is used before it is tested")
                .note("an iterator runs once more after its last object, with null in that one's place")
                .help("keep it in a variable and test that, as in `if (!task) return 0;`"),
            Mistake::UntestedField(field) => self.untested_field(field),
            Mistake::ThroughNumber => Diagnostic::error(Code::ProbeRead, "this goes through a pointer that is a mere number to the verifier")
                .help("to read kernel or user memory, use BPF_CORE_READ, `bpf_probe_read_kernel` or `bpf_probe_read_user`"),
            Mistake::PastPacket { needed, tested } => {
                let [needed, tested] = [needed, tested].map(|it| Thousands(it.max(0) as u64));
                Diagnostic::error(Code::PacketBounds, "this may be past the end of the packet")
                    .note(format!("it needs {needed} bytes, and the tests before it cover {tested}"))
                    .help("test the pointer first, as in `if ((void *)(header + 1) > data_end) return ...;`")
            }
            Mistake::Unreleased { .. } => {
                let error = Diagnostic::error(Code::Unreleased, "the program can end without releasing this ring buffer record");
                after_fork(error, "it does so").help("call `bpf_ringbuf_submit` or `bpf_ringbuf_discard` before each return")
            }
            Mistake::StalePacket => Diagnostic::error(Code::PacketBounds, "this pointer is from before a helper that may move the packet")
                .help("after the helper, load `data` and `data_end` from the context again, and test them again"),
            Mistake::NoPacket => Diagnostic::error(Code::PacketBounds, "a socket filter cannot use `data` or `data_end`")
                .help("copy the bytes that you need to a local with `bpf_skb_load_bytes`"),
            Mistake::Released => Diagnostic::error(Code::Unreleased, "this ring buffer record has been released already")
                .help("make `bpf_ringbuf_submit` or `bpf_ringbuf_discard` the last use of it"),
            Mistake::RecordSize => Diagnostic::error(Code::Unbounded, "the size of a ring buffer record must be a constant")
                .help("reserve the most that you need, or fill a local and pass it to `bpf_ringbuf_output`"),
            Mistake::ZeroSize(helper) => Diagnostic::error(Code::Unbounded, format!("the size that is passed to {} can be zero", helper.name()))
                .help("test it first, as in `if (n < 2 || n > sizeof(buf)) return 0;`"),
            Mistake::Index => Diagnostic::error(Code::Unbounded, "this index can be past the end of its array")
                .help("test it first, as in `if (i >= LENGTH) return 0;` with `i` unsigned, or mask it"),
            Mistake::Size(helper) => Diagnostic::error(Code::Unbounded, format!("the size that is passed to {} has no bound", helper.name()))
                .help("test it first, as in `if (n > sizeof(buf)) return 0;` with `n` unsigned"),
            Mistake::Loop => Diagnostic::error(Code::Unbounded, "this loop has no bound that the verifier can see")
                .help("count its rounds up to a constant, as in `for (int i = 0; i < 64 && condition; i++)`, or use `bpf_loop`"),
        }
    }
}
