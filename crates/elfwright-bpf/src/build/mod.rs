//! Compiles a source file, rewriting and measuring until it fits.

mod attempt;
mod clang;
mod final_attempt;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io};

use attempt::Attempt;
use clang::Clang;
use elfwright_elf::{Context, Data, Input, Output, Target};
use final_attempt::FinalAttempt;

use crate::rewrite::{Architecture, Change, Plan, Rewriter};
use crate::tidy::tidy;
use crate::{Code, Diagnostic, Error, Limits, Report, Result, Severity};

/// One source file to compile.
#[derive(Clone, Debug)]
pub struct Build {
    /// C in libbpf's style.
    pub source: PathBuf,
    /// The object to write. If the build fails, nothing is left under this name.
    pub output: PathBuf,
    /// Clang 14 or newer.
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
    /// Runs clang twice side by side, and once more for each rewrite.
    pub fn run(&self) -> Result<Built> {
        let clang = Clang::new(self)?;
        let (source, target) = (Input::open(&self.source), Target::resolve(&self.output)?);
        if source.as_ref().is_ok_and(|source| target.is(source)) {
            return Err(Error::Request("the object would replace its own source".into()));
        }
        let mut built = Built::default();
        let object =
            source.map_err(Error::from).and_then(|source| self.compile(clang, &source, &mut built));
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

    fn compile(&self, mut clang: Clang, source: &Input, built: &mut Built) -> Result<Option<Data>> {
        let named = clang.architecture(&String::from_utf8_lossy(&source.data().read()?));
        let architecture = named.unwrap_or_else(Architecture::host);
        let (mut ir, mut plain) = clang.compile_source()?;
        let wants_architecture =
            memchr::memmem::find(&ir.stderr, b"Must specify a BPF target arch").is_some();
        if wants_architecture && named.is_none() {
            let message = format!(
                "libbpf's macros need an architecture; {} is added",
                clang.define(architecture)
            );
            built.diagnostics.push(Diagnostic::new(Severity::Note, Code::Compiler, message));
            (ir, plain) = clang.compile_source()?;
        }
        built.compiler_output = ir.stderr;
        if !ir.status.success() {
            let message = format!("clang could not compile it ({})", ir.status);
            built.diagnostics = vec![Diagnostic::error(Code::Compiler, message)];
            return Ok(None);
        }

        let text = String::from_utf8(ir.stdout)
            .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let rewriter = Rewriter::new(&text, architecture)?;
        let plain = Attempt::new(plain, &self.limits)?;
        let plan = Plan {
            lower_intrinsics: !plain.has_compiled || plain.has_undefined_calls(),
            lower_calls: plain.report.is_none() || plain.has_undefined_calls(),
            ..Plan::default()
        };
        let outcome = if self.rewrite {
            self.fit(&clang, &rewriter, plain, plan)?
        } else {
            explain(&rewriter, plain, plan)
        };
        Ok(outcome.conclude(&rewriter, built))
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
            outcome.attempt = Attempt::new(clang.compile_ir(&ir)?, &self.limits)?;
            (outcome.is_rewritten, measured) = (true, plan.clone());
        }
    }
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
