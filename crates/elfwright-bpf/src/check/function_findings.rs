//! The faults that lie within one function.

use std::collections::BTreeSet;

use super::facts::{Touch, TouchKind};
use super::program_findings::UNCALLED;
use super::{ChainStart, Checker, GUARDED};
use crate::object::{Reference, Variable};
use crate::wording::typed;
use crate::{Code, Diagnostic, STACK_LIMIT, Thousands, graph};

/// A struct with more fields in use than this is not worth reading field by field.
const MAX_FIELDS_NAMED: usize = 4;

/// A finding, and whether its function is sure to get to it.
type Finding = (Diagnostic, bool);

impl Checker<'_> {
    pub(super) fn function_findings(&self, roles: &[Option<ChainStart>]) -> Vec<Diagnostic> {
        let functions = &self.graph.object.functions;
        let on_paths: Vec<_> = (0..functions.len()).map(|id| self.on_paths(id)).collect();
        let is_sure = self.surely_called(roles, |id| !on_paths[id].is_empty());
        let is_used = self.used(roles);

        let mut findings = Vec::new();
        for (id, on_paths) in on_paths.into_iter().enumerate() {
            let on_paths =
                on_paths.into_iter().map(|(it, is_reached)| (it, is_reached && is_sure[id]));
            let anywhere = self.undefined(id).chain(self.recursion(id)).map(|it| (it, true));
            findings.extend(on_paths.chain(anywhere).map(
                |(finding, is_reached)| match finding.code {
                    Code::FrameSize | Code::OutsideFrame | Code::Recursion if !is_used[id] => {
                        finding.into_warning(UNCALLED)
                    }
                    _ if is_reached => finding,
                    _ => finding.into_warning(GUARDED),
                },
            ));
        }
        findings
    }

    /// Which functions a program reaches.
    pub(super) fn used(&self, roles: &[Option<ChainStart>]) -> Vec<bool> {
        let functions = &self.graph.object.functions;
        let programs = (0..functions.len()).filter(|&id| roles[id] == Some(ChainStart::Program));
        let callees = |id: usize| functions[id].callees().map(|(_, callee)| callee);
        graph::reached(functions.len(), programs, callees)
    }

    /// Which functions the verifier is sure to enter. Only those that matter are worked out.
    pub(super) fn surely_called(
        &self,
        roles: &[Option<ChainStart>],
        matters: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let mut leads_there = vec![false; roles.len()];
        for &id in &self.graph.order {
            leads_there[id] =
                matters(id) || self.graph.nested_calls(id).any(|(_, it)| leads_there[it]);
        }
        let mut is_sure: Vec<_> = roles.iter().map(Option::is_some).collect();
        for &id in self.graph.order.iter().rev() {
            let mut calls: Vec<_> =
                self.graph.nested_calls(id).filter(|&(_, it)| leads_there[it]).collect();
            calls.sort_by_key(|&(_, callee)| callee);
            let certainty = self.graph.certainty(id);
            for sites in calls.chunk_by(|a, b| a.1 == b.1) {
                is_sure[sites[0].1] |=
                    is_sure[id] && certainty.reaches(sites.iter().map(|it| it.0));
            }
        }
        is_sure
    }

    /// The findings that count for nothing if their code is dead.
    fn on_paths(&self, id: usize) -> Vec<Finding> {
        let facts = &self.graph.facts[id];
        let certainty = self.graph.certainty(id);
        let reached =
            |at, finding: Diagnostic| (finding.at(self.locate(id, at)), certainty.reaches([at]));
        let mut findings = Vec::from_iter(self.frame_size(id));
        let mut explained = BTreeSet::new();
        for (at, finding) in self.overruns(id) {
            explained.insert(at);
            findings.push(reached(at, finding));
        }
        let outside =
            facts.touches.iter().find(|it| it.excess() > 0 && !explained.contains(&it.at));
        findings.extend(outside.map(|touch| reached(touch.at, self.outside_frame(id, touch))));
        findings
    }

    fn frame_size(&self, id: usize) -> Option<Finding> {
        let depth = self.graph.summaries[id].depth;
        if depth.most <= STACK_LIMIT {
            return None;
        }
        let total =
            format!("the frame of `{}` takes {} bytes", self.name(id), Thousands(depth.most));
        let error = |what: &str| {
            Diagnostic::error(Code::FrameSize, format!("{what} and the stack holds {STACK_LIMIT}"))
        };
        let deepest = self.graph.facts[id].touches.iter().max_by_key(|touch| touch.depth())?;
        let finding = match self.largest_variable(&[id]).zip(self.dwarf.as_ref()) {
            Some(((_, variable), dwarf)) => {
                let name = typed(&variable.name, Some(&variable.type_name));
                let takes = format!("{name} takes {} bytes", Thousands(variable.size));
                let finding = if variable.size > STACK_LIMIT {
                    error(&takes).note(total)
                } else {
                    error(&total).note(takes)
                };
                let location = dwarf.declared_at(variable).or_else(|| self.locate(id, deepest.at));
                finding.at(location).help(self.smaller(id, variable))
            }
            None => error(&total)
                .at(self.locate(id, deepest.at))
                .help("shrink its locals, or keep the largest in a per-CPU map"),
        };
        Some((finding, depth.least > STACK_LIMIT))
    }

    fn smaller(&self, id: usize, variable: &Variable) -> String {
        match self.fields_read(id, variable).as_deref() {
            Some([field]) => format!("only `{field}` is read, so read that field"),
            Some([fields @ .., last]) => {
                format!(
                    "only `{}` and `{last}` are read, so read those fields",
                    fields.join("`, `")
                )
            }
            _ => format!("shrink `{}`, or keep it in a per-CPU map", variable.name),
        }
    }

    /// The few fields that are read from a struct which a helper fills, if nothing else uses it.
    fn fields_read(&self, id: usize, variable: &Variable) -> Option<Vec<String>> {
        let facts = &self.graph.facts[id];
        let references = &self.graph.object.functions[id].references;
        let is_zeroing =
            |at| matches!(references.get(&at), Some(Reference::Extern(name)) if name == "memset");
        let mut loaded = BTreeSet::new();
        let (mut fields, mut is_filled) = (Vec::new(), false);
        for touch in facts.touches.iter().filter(|touch| variable.bytes().contains(&touch.offset)) {
            match touch.kind {
                TouchKind::Fill => is_filled = true,
                TouchKind::Escape if is_zeroing(touch.at) => {}
                TouchKind::Escape => return None,
                TouchKind::Store => {}
                TouchKind::Load if !loaded.insert(touch.offset) => {}
                TouchKind::Load => {
                    let offset = touch.offset.abs_diff(variable.offset);
                    let field = self.dwarf.as_ref()?.member_at(variable, offset)?;
                    fields.extend((!fields.contains(&field)).then_some(field));
                }
            }
            if fields.len() > MAX_FIELDS_NAMED {
                return None;
            }
        }
        is_filled.then_some(fields)
    }

    fn outside_frame(&self, id: usize, touch: &Touch) -> Diagnostic {
        let Touch { offset, size, .. } = *touch;
        let (name, size, excess) =
            (self.name(id), Thousands(size as u64), Thousands(touch.excess()));
        let message = format!(
            "`{name}` accesses {size} bytes at r10{offset:+}, which end {excess} bytes above its frame"
        );
        let help = match offset {
            ..0 => format!("use a size of at most {}, or a larger variable", -offset),
            _ => "check the index; in a frame of over 32 KiB the offset may have wrapped".into(),
        };
        Diagnostic::error(Code::OutsideFrame, message).help(help)
    }

    fn undefined(&self, id: usize) -> impl Iterator<Item = Diagnostic> {
        self.graph.undefined_calls(&self.graph.object.functions[id]).map(move |(at, callee)| {
            let help = match callee {
                "memset" | "memcpy" | "memmove" | "memcmp" | "bcmp" => {
                    "clang inlines only short, constant lengths; `elfwright bpf build` lowers any that has a bound"
                }
                "strlen" | "strnlen" | "strcmp" | "strncmp" | "strcpy" | "strncpy" => {
                    "BPF has no C library; `elfwright bpf build` supplies this function"
                }
                _ => "BPF has no C library: define the function here, or declare a kfunc with `__ksym` and compile with -g",
            };
            let message = format!("`{}` calls `{callee}`, which nothing defines", self.name(id));
            Diagnostic::error(Code::Undefined, message).at(self.locate(id, at)).help(help)
        })
    }

    pub(super) fn loop_layout(&self, id: usize) -> Option<Diagnostic> {
        let blocks = self.graph.rules.needs_jump_to_loop.then_some(&self.graph.facts[id].blocks)?;
        let at = blocks.falling_into_loop(&self.graph.object.functions[id])?;
        let message = "clang has put the end of this loop just before its start, which old kernels refuse as a `back-edge`";
        let finding = Diagnostic::error(Code::LoopLayout, message)
            .into_warning("6.1 refuses it, unless a distribution has backported the fix")
            .help("`elfwright bpf build` lays such a loop out again");
        Some(finding.at(self.locate(id, at)))
    }

    fn recursion(&self, id: usize) -> Option<Diagnostic> {
        let (at, callee) = self.graph.summaries[id].recursion?;
        let message =
            format!("`{}` is called recursively, which the verifier forbids", self.name(callee));
        let help = "use a bounded loop, or `bpf_loop`";
        Some(Diagnostic::error(Code::Recursion, message).at(self.locate(id, at)).help(help))
    }
}
