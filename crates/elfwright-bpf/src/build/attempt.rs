//! One run of the back end, and what it shows.

use std::process::Output;

use elfwright_elf::{Data, Elf};

use crate::check::{CompiledFrom, OverfullChain, check_for_build};
use crate::rewrite::Shortfall;
use crate::wording::printable;
use crate::{
    ChainStart, Code, Diagnostic, Frame, Limits, Policy, Report, Result, STACK_LIMIT, SlotKind,
};

pub(super) struct Attempt {
    pub(super) has_compiled: bool,
    pub(super) object: Data,
    /// A compile that failed may still leave an object that shows why.
    pub(super) report: Option<Report>,
    pub(super) messages: Vec<u8>,
    overfull_chains: Vec<OverfullChain>,
    is_plain: bool,
    /// Such a table is of use even if it names no program.
    has_struct_ops: bool,
}

impl Attempt {
    pub(super) fn new(output: Output, from: CompiledFrom, limits: &Limits) -> Result<Self> {
        let (has_compiled, object) = (output.status.success(), Data::from(output.stdout));
        let elf = Elf::parse(object.clone()).map_err(Into::into);
        let has_struct_ops = elf.as_ref().is_ok_and(|elf: &Elf| {
            elf.sections().any(|(_, it)| it.name.starts_with(b".struct_ops"))
        });
        let checked = elf.and_then(|elf| check_for_build(&elf, limits, from));
        let (report, overfull_chains, is_plain) = match checked {
            Ok(it) => (Some(it.report), it.overfull_chains, it.is_plain),
            Err(cause) if has_compiled => return Err(cause),
            Err(_) => Default::default(),
        };
        let messages = output.stderr;
        Ok(Self {
            has_compiled,
            object,
            report,
            messages,
            overfull_chains,
            is_plain,
            has_struct_ops,
        })
    }

    /// Whether the object itself shows that the IR need not be looked at.
    pub(super) fn needs_no_change(&self) -> bool {
        self.has_compiled && self.is_plain && !self.is_laid_out_wrongly()
    }

    /// Adds what only a build holds against an object, and drops what the user has allowed.
    pub(super) fn apply(&mut self, policy: &Policy) {
        let Some(report) = &mut self.report else { return };
        let has_program = report.programs.iter().any(|it| it.role == ChainStart::Program);
        if self.has_compiled && !has_program && !self.has_struct_ops {
            report.findings.push(no_program(report));
        }
        policy.apply(&mut report.findings);
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.report.iter().flat_map(|report| &report.findings)
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.has_compiled && !self.findings().any(Diagnostic::is_error)
    }

    pub(super) fn has(&self, code: Code) -> bool {
        self.findings().any(|finding| finding.code == code)
    }

    /// Whether clang has put a loop or a constant where a loader will not have it.
    pub(super) fn is_laid_out_wrongly(&self) -> bool {
        self.has(Code::LoopLayout) || self.has(Code::ConstantSection)
    }

    /// Whether it has failed over anything but the stack and the `mem*` functions.
    pub(super) fn has_unsupported_code(&self) -> bool {
        let is_other = |line: String| !is_about_stack(&line) && !line.contains("function 'mem");
        self.errors().any(is_other) || self.has(Code::Undefined)
    }

    fn errors(&self) -> impl Iterator<Item = String> {
        let lines = self.messages.split(|&byte| byte == b'\n').map(printable);
        lines.filter(|line| {
            !self.has_compiled && (line.contains("error: ") || line.contains("LLVM ERROR"))
        })
    }

    /// The last resort, when nothing else explains a failure.
    pub(super) fn unexplained(&self) -> Diagnostic {
        const MAX_QUOTED: usize = 5;
        let error = Diagnostic::error(
            Code::Compiler,
            "clang could not generate BPF instructions for this file",
        );
        let quoted = self.errors().take(MAX_QUOTED);
        quoted
            .fold(error, |error, line| error.note(format!("clang says: {line}")))
            .help("simplify the code that it names, or try a newer clang")
    }

    pub(super) fn shortfalls(&self) -> Vec<Shortfall<'_>> {
        let Some(report) = &self.report else { return Vec::new() };
        // Clang refuses a frame that reaches the very limit, and does not care if it is dead.
        let is_refused = self.errors().any(|line| is_about_stack(&line));
        let frames = report.frames.iter().filter(|frame| is_refused && frame.depth >= STACK_LIMIT);
        let frames = frames.map(|frame| shortfall(vec![frame], frame.depth + 1 - STACK_LIMIT));
        let chains = self.overfull_chains.iter().map(|chain| {
            shortfall(
                chain.frames.iter().map(|&index| &report.frames[index]).collect(),
                chain.excess,
            )
        });
        frames.chain(chains).collect()
    }
}

fn shortfall(frames: Vec<&Frame>, bytes: u64) -> Shortfall<'_> {
    const MANY_SPILLS: u64 = 32;
    let is_spilling = |frame: &Frame| {
        let spills =
            frame.slots.iter().filter(|it| matches!(it.kind, SlotKind::Spill | SlotKind::Other));
        spills.map(|slot| slot.size).sum::<u64>() >= MANY_SPILLS
    };
    Shortfall {
        functions: frames.iter().map(|frame| &*frame.function).collect(),
        spilling: frames.iter().filter(|it| is_spilling(it)).map(|it| &*it.function).collect(),
        bytes,
    }
}

fn is_about_stack(error: &str) -> bool {
    error.contains("BPF stack limit")
}

fn no_program(report: &Report) -> Diagnostic {
    let function = report
        .programs
        .first()
        .map_or("a function that is not `static`".into(), |it| format!("`{}`", it.name));
    Diagnostic::error(Code::NoProgram, "this file has no program, as no function in it has a SEC()")
        .note("if it is only to be linked with others, pass `--allow no-program`")
        .help(format!("say where it attaches by putting a line such as `SEC(\"kprobe/vfs_read\")` before {function}"))
}
