//! Compiles a source file, rewriting and measuring until it fits.

mod attempt;
mod bcc;
mod clang;
mod command_line;
mod compiler;
mod final_attempt;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io, process, thread};

use attempt::Attempt;
use clang::{Clang, Layout};
pub use command_line::CompileCommand;
pub use compiler::Compiler;
use elfwright_elf::{Context, Data, Input, Output, Target};
use final_attempt::FinalAttempt;

use crate::check::CompiledFrom;
use crate::ir::Module;
use crate::program_type::ProgramType;
use crate::rewrite::{Architecture, Change, Plan, Rewriter};
use crate::tidy::tidy;
use crate::{Code, Diagnostic, Error, Limits, Policy, Report, Result, Severity};

/// One source file to compile.
#[derive(Clone, Debug)]
pub struct Build {
    /// C in libbpf's style.
    pub source: PathBuf,
    /// The object to write. If the build fails, nothing is left under this name.
    pub output: PathBuf,
    /// Clang 14 or newer, as [`Compiler::named`] takes it.
    pub clang: PathBuf,
    /// They follow `-target bpf -O2 -g`, and so can override those.
    pub flags: Vec<OsString>,
    /// What the object is held to.
    pub limits: Limits,
    /// If not, each change that the code needs is an error.
    pub rewrite: bool,
}

/// How a build went.
#[derive(Clone, Debug, Default)]
pub struct Built {
    /// The check of the object, if one was written.
    pub report: Option<Report>,
    /// The changes that were made and any warnings, or else the reasons for failing.
    pub diagnostics: Vec<Diagnostic>,
    /// Clang's own warnings, and its errors in the C itself.
    pub compiler_output: Vec<u8>,
}

impl Build {
    /// Runs clang once if the object shows that nothing needs to change. Otherwise runs it again for
    /// the IR, and once more for each rewrite.
    pub fn run(&self) -> Result<Built> {
        self.run_with(&Policy::default())
    }

    /// The same, with other severities.
    pub fn run_with(&self, policy: &Policy) -> Result<Built> {
        let clang = Clang::new(self)?;
        let (source, target) = (Input::open(&self.source), Target::resolve(&self.output)?);
        if source.as_ref().is_ok_and(|source| target.is(source)) {
            return Err(Error::Request("the object would replace its own source".into()));
        }
        let mut built = Built::default();
        let object = source
            .map_err(Error::from)
            .and_then(|source| self.compile(clang, &source, policy, &mut built));
        tidy(&mut built.diagnostics);
        match object {
            Ok(Some(object)) => Output::stage_data(object, target, 0o666)?.commit()?,
            failure => {
                remove_stale(&target)?;
                failure?;
            }
        }
        Ok(built)
    }

    fn compile(
        &self,
        mut clang: Clang,
        source: &Input,
        policy: &Policy,
        built: &mut Built,
    ) -> Result<Option<Data>> {
        let data = source.data();
        let bytes = data.read()?;
        let source = String::from_utf8_lossy(&bytes);
        let named = clang.architecture(&source);
        let architecture = named.unwrap_or_else(Architecture::host);
        // Clang stops after 20 errors, so one cure may bring the need for another to light.
        let (plain, ir) = loop {
            let (plain, ir) = first_compiles(&clang, &source)?;
            let plain = Attempt::new(plain, CompiledFrom::Source, &self.limits)?;
            if plain.needs_no_change() {
                return Ok(FinalAttempt::of(plain).conclude(None, policy, built));
            }
            let notes = clang.remedy(&plain.messages, named.is_none().then_some(architecture));
            if notes.is_empty() {
                break (plain, ir);
            }
            let notes = notes.iter().map(|it| Diagnostic::new(Severity::Note, Code::Compiler, it));
            built.diagnostics.extend(notes);
        };

        let ir = ir.map_or_else(|| clang.compile_to_ir(), Ok)?;
        if !ir.status.success() {
            let error = bcc::port(&self.source, &source).unwrap_or_else(|| {
                built.compiler_output = ir.stderr;
                Diagnostic::error(
                    Code::Compiler,
                    format!("clang could not compile it ({})", ir.status),
                )
            });
            built.diagnostics = vec![error];
            return Ok(None);
        }
        built.compiler_output = ir.stderr;

        let text = String::from_utf8(ir.stdout)
            .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let rewriter = Rewriter::new(&text, architecture, self.limits.kernel)?;
        let plan = Plan {
            lower_intrinsics: !plain.has_compiled || plain.has(Code::Undefined),
            lower_calls: plain.report.is_none() || plain.has(Code::Undefined),
            must_recompile: plain.is_laid_out_wrongly(),
            ..Plan::default()
        };
        let outcome = if self.rewrite {
            self.fit(&clang, &rewriter, plain, plan)?
        } else {
            explain(&rewriter, plain, plan)
        };
        Ok(outcome.conclude(Some(&rewriter), policy, built))
    }

    /// Rewrites and compiles until no more locals need to move, or can.
    fn fit(
        &self,
        clang: &Clang,
        rewriter: &Rewriter,
        plain: Attempt,
        mut plan: Plan,
    ) -> Result<FinalAttempt> {
        let mut outcome = FinalAttempt::of(plain);
        let (mut measured, mut stuck) = (Plan::default(), Vec::new());
        if !outcome.attempt.has_succeeded() {
            stuck = rewriter.move_oversized(&mut plan.moved);
        }
        loop {
            outcome.refusals =
                rewriter.relieve(&outcome.attempt.shortfalls(), &measured, &mut plan);
            outcome.refusals.extend(stuck.iter().cloned());
            if outcome.is_rewritten && plan == measured {
                return Ok(outcome);
            }
            let rewrite = rewriter.rewrite(&plan);
            outcome.diagnostics =
                rewrite.changes.iter().map(Change::as_note).chain(rewrite.diagnostics).collect();
            let Some(ir) = rewrite.ir else { return Ok(outcome) };
            outcome.attempt = self.generate(clang, &ir)?;
            (outcome.is_rewritten, measured) = (true, plan.clone());
        }
    }

    /// Compiles IR. If the kernel would refuse the order of a loop's blocks, that is dictated to clang.
    fn generate(&self, clang: &Clang, ir: &str) -> Result<Attempt> {
        let compile = |ir: &str, layout| {
            Attempt::new(clang.compile_ir(ir, layout)?, CompiledFrom::RewrittenIr, &self.limits)
        };
        let attempt = compile(ir, Layout::Optimised)?;
        if !attempt.has(Code::LoopLayout) {
            return Ok(attempt);
        }
        compile(&Module::parse(ir)?.print_in_flow_order(), Layout::AsWritten)
    }
}

/// What plain clang makes, and the IR too if the source looks as if it will need a rewrite. Then the two
/// are made side by side, which changes only how long the build takes.
fn first_compiles(
    clang: &Clang,
    source: &str,
) -> Result<(process::Output, Option<process::Output>)> {
    let mut paths = source.split(|it: char| !it.is_ascii_alphanumeric() && !"_.->".contains(it));
    let has_chain = paths.any(|path| path.matches("->").count() > 1);
    let is_typed = |rest: &str| {
        !ProgramType::of(rest.split('"').next().unwrap_or_default()).has_real_context()
    };
    let has_only_typed_pointers = source.split("SEC(\"").skip(1).all(is_typed);
    if !has_chain || has_only_typed_pointers || source.contains("BPF_CORE_READ(") {
        return Ok((clang.compile_plain()?, None));
    }
    thread::scope(|scope| {
        let ir = scope.spawn(|| clang.compile_to_ir());
        Ok((clang.compile_plain()?, Some(ir.join().expect("running a command does not panic")?)))
    })
}

/// What the code needs, as errors.
fn explain(rewriter: &Rewriter, plain: Attempt, mut plan: Plan) -> FinalAttempt {
    let mut outcome = FinalAttempt::of(plain);
    // The check of an object says more than the IR can, but there may be no object.
    if outcome.attempt.report.is_none() {
        outcome.refusals = rewriter.move_oversized(&mut plan.moved);
    }
    let rewrite = rewriter.rewrite(&plan);
    outcome.diagnostics =
        rewrite.changes.iter().map(Change::as_error).chain(rewrite.diagnostics).collect();
    outcome
}

/// As clang does, so that `make` does not take an old object for the result.
fn remove_stale(target: &Target) -> Result<()> {
    match target.existing().map(|_| fs::remove_file(target.path())) {
        Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => {
            Err(elfwright_elf::Error::io("remove", cause).in_file(target.path()).into())
        }
        _ => Ok(()),
    }
}
