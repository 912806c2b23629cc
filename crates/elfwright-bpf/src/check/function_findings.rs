//! The faults that lie within one function.

use std::collections::BTreeSet;

use super::facts::{BufferUse, Touch, TouchKind};
use super::program_findings::UNCALLED;
use super::value::Base;
use super::{Checker, GUARDED, Role};
use crate::c_type::typed;
use crate::object::{Address, Variable};
use crate::overrun::Overrun;
use crate::{Code, Diagnostic, STACK_LIMIT, Thousands, graph};

/// A struct with more fields in use than this is not worth reading field by field.
const MAX_FIELDS_NAMED: usize = 4;

/// A finding, and whether its function is sure to get to it.
type Finding = (Diagnostic, bool);

impl Checker<'_> {
    pub(super) fn function_findings(&self, roles: &[Option<Role>]) -> Vec<Diagnostic> {
        let functions = &self.graph.object.functions;
        let on_paths: Vec<_> = (0..functions.len()).map(|id| self.on_paths(id)).collect();
        let is_sure = self.surely_called(roles, |id| !on_paths[id].is_empty());
        let programs = (0..functions.len()).filter(|&id| roles[id] == Some(Role::Program));
        let callees = |id: usize| functions[id].callees().map(|(_, callee)| callee);
        let used: BTreeSet<_> =
            graph::postorder(functions.len(), programs, callees).into_iter().collect();

        let mut findings = Vec::new();
        for (id, on_paths) in on_paths.into_iter().enumerate() {
            let on_paths =
                on_paths.into_iter().map(|(it, is_reached)| (it, is_reached && is_sure[id]));
            let anywhere = self.undefined(id).chain(self.recursion(id)).map(|it| (it, true));
            findings.extend(on_paths.chain(anywhere).map(
                |(finding, is_reached)| match finding.code {
                    Code::FrameSize | Code::OutsideFrame | Code::Recursion
                        if !used.contains(&id) =>
                    {
                        finding.into_warning(UNCALLED)
                    }
                    _ if is_reached => finding,
                    _ => finding.into_warning(GUARDED),
                },
            ));
        }
        findings
    }

    /// Which functions the verifier is sure to enter. Only those that matter are worked out.
    fn surely_called(&self, roles: &[Option<Role>], matters: impl Fn(usize) -> bool) -> Vec<bool> {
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
            for sites in calls.chunk_by(|a, b| a.1 == b.1) {
                let weights = sites.iter().map(|&(at, _)| (at, 1));
                is_sure[sites[0].1] |= is_sure[id]
                    && self.graph.facts[id].blocks.surely(self.graph.known[id], weights) == 1;
            }
        }
        is_sure
    }

    /// The findings that count for nothing if their code is dead.
    fn on_paths(&self, id: usize) -> Vec<Finding> {
        let facts = &self.graph.facts[id];
        let reached = |at, finding: Diagnostic| {
            (finding.at(self.locate(id, at)), facts.blocks.surely_reaches(self.graph.known[id], at))
        };
        let mut findings = Vec::from_iter(self.frame_size(id));
        let mut explained = BTreeSet::new();
        for buffer in &facts.buffers {
            if let Some(mut finding) = self.overrun(id, buffer) {
                if let Some(callee) = buffer.through {
                    finding =
                        finding.note(format!("`{}` passes it on to the helper", self.name(callee)));
                }
                explained.insert(buffer.at);
                findings.push(reached(buffer.at, finding));
            }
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
            _ => format!(
                "shrink `{}`, or keep it in a per-CPU map; `elfwright bpf build` can move it for you",
                variable.name
            ),
        }
    }

    /// The few fields that are read from a struct which a helper fills, if nothing else uses it.
    fn fields_read(&self, id: usize, variable: &Variable) -> Option<Vec<String>> {
        let bytes = variable.offset..variable.offset + variable.size as i64;
        let facts = &self.graph.facts[id];
        let is_zeroing = |at| {
            self.graph
                .undefined_calls(&self.graph.object.functions[id])
                .any(|it| it == (at, "memset"))
        };
        let (mut fields, mut is_filled) = (Vec::new(), false);
        for touch in facts.touches.iter().filter(|touch| bytes.contains(&touch.offset)) {
            match touch.kind {
                TouchKind::Fill => is_filled = true,
                TouchKind::Escape if is_zeroing(touch.at) => {}
                TouchKind::Escape => return None,
                TouchKind::Store => {}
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

    fn overrun(&self, id: usize, buffer: &BufferUse) -> Option<Diagnostic> {
        let BufferUse { helper, access, pointer, size, .. } = *buffer;
        let (variable, type_name, variable_size, offset) = match pointer.base {
            _ if size.base != Base::Zero => return None,
            Base::Frame => {
                let it = self.variable_at(id, buffer.at, pointer.min)?;
                (&*it.name, Some(&*it.type_name), it.size, pointer.min.abs_diff(it.offset))
            }
            Base::Section(section) => {
                let at = |offset| Address { section, offset };
                let range = at(0)..=at(pointer.min.try_into().ok()?);
                let (start, it) = self.graph.object.globals.range(range).next_back()?;
                (&*it.name, None, it.size, pointer.min as u64 - start.offset)
            }
            _ => return None,
        };
        // The low end of a range may be an artefact, unless it is just where a variable starts.
        let room = variable_size
            .checked_sub(offset)
            .filter(|&room| room > 0 && (pointer.is_exact() || offset == 0))?;
        let is_upper_bound = size.min <= room as i64;
        // A bound that may come from the width of a type is not one that the program set.
        let is_meant = size.max != u8::MAX.into() && size.max < u16::MAX.into();
        let size = if is_upper_bound { size.max } else { size.min }.try_into().ok()?;
        let is_overrun = size > room && (!is_upper_bound || (is_meant && pointer.is_exact()));
        let overrun = Overrun {
            helper,
            access,
            size,
            is_upper_bound,
            variable,
            type_name,
            variable_size,
            offset,
        };
        is_overrun.then(|| overrun.diagnostic())
    }

    /// Of variables that share a slot and are in scope together, the roomiest, so that doubt
    /// raises no alarm.
    fn variable_at(&self, id: usize, instruction: usize, offset: i64) -> Option<&Variable> {
        let address = self.graph.object.functions[id].address_of(instruction);
        let end = |variable: &&Variable| variable.offset + variable.size as i64;
        let holders = self.variables[id]
            .iter()
            .take_while(|it| it.offset <= offset)
            .filter(|it| end(it) > offset);
        holders.filter(|it| it.is_whole && it.is_in_scope_at(address)).max_by_key(end)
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
                    "clang inlines only short, constant lengths; `elfwright bpf build` lowers the others to loops"
                }
                _ => "BPF has no C library: define the function here, or declare a kfunc with `__ksym` and compile with -g",
            };
            let message = format!("`{}` calls `{callee}`, which nothing defines", self.name(id));
            Diagnostic::error(Code::Undefined, message).at(self.locate(id, at)).help(help)
        })
    }

    fn recursion(&self, id: usize) -> Option<Diagnostic> {
        let (at, callee) = self.graph.summaries[id].recursion?;
        let message =
            format!("`{}` is called recursively, which the verifier forbids", self.name(callee));
        let help = "use a bounded loop, or `bpf_loop`";
        Some(Diagnostic::error(Code::Recursion, message).at(self.locate(id, at)).help(help))
    }
}
