//! The three ways in which clang is run.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use super::command_line::{changes_output, takes_value};
use super::{Build, Compiler};
use crate::rewrite::Architecture;
use crate::{Error, Result};

const ARCHITECTURE_MACRO: &str = "__TARGET_ARCH_";

/// The functions of <string.h> that a build supplies, and that clang knows the types of.
const BUILTINS: [&str; 9] =
    ["memcmp", "memcpy", "memmove", "memset", "strcmp", "strcpy", "strlen", "strncmp", "strncpy"];
const STRNLEN: &str =
    "({ extern unsigned long strnlen(const char *, unsigned long); strnlen(__VA_ARGS__); })";

/// The order in which blocks of code are placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Optimised,
    AsWritten,
}

pub(super) struct Clang {
    compiler: Compiler,
    source: PathBuf,
    flags: Vec<OsString>,
    /// Only the plain compile writes the dependencies.
    dependency_flags: Vec<OsString>,
}

impl Clang {
    pub(super) fn new(build: &Build) -> Result<Self> {
        let (mut flags, mut dependency_flags) = (Vec::new(), Vec::new());
        let mut given = build.flags.iter().cloned();
        while let Some(flag) = given.next() {
            match flag.as_bytes() {
                b"-c" => {}
                _ if flag == "-o" || changes_output(&flag) => {
                    let flag = flag.display();
                    return Err(Error::Request(format!(
                        "the clang flag {flag} would change what is written; -o names the object"
                    )));
                }
                b"-MF" | b"-MT" | b"-MQ" | b"-MJ" => {
                    dependency_flags.extend([flag].into_iter().chain(given.next()))
                }
                _ if takes_value(&flag) => flags.extend([flag].into_iter().chain(given.next())),
                bytes if bytes.starts_with(b"-M") || bytes.starts_with(b"-Wp,-M") => {
                    dependency_flags.push(flag)
                }
                _ => flags.push(flag),
            }
        }
        if flags
            .iter()
            .rfind(|flag| flag.as_bytes().starts_with(b"-O"))
            .is_some_and(|it| it == "-O0")
        {
            let why =
                "with -O0 clang calls helpers through pointers, which no kernel loads; use -O2";
            return Err(Error::Request(why.into()));
        }
        name_dependencies(&mut dependency_flags, &build.output);
        // A name that starts with one of these would be taken for a flag or a response file.
        let is_plain = !matches!(build.source.as_os_str().as_bytes().first(), Some(b'-' | b'@'));
        let source = Path::new(if is_plain { "" } else { "." }).join(&build.source);
        Ok(Self { compiler: Compiler::named(&build.clang), source, flags, dependency_flags })
    }

    /// The one that the flags or the source define for libbpf's headers.
    pub(super) fn architecture(&self, source: &str) -> Option<Architecture> {
        let flags: Vec<_> = self.flags.iter().filter_map(|flag| flag.to_str()).collect();
        let in_flags = flags.iter().map(|flag| flag.trim_start_matches("-D"));
        let in_source = source.lines().filter_map(|line| line.trim().strip_prefix("#define"));
        let name =
            in_flags.chain(in_source).find_map(|it| it.trim().strip_prefix(ARCHITECTURE_MACRO))?;
        Some(Architecture::named(name.split(['=', ' ', '\t']).next()?))
    }

    /// Adds the flags that cure what clang has complained of, and returns a note for each that is new.
    pub(super) fn remedy(
        &mut self,
        messages: &[u8],
        architecture: Option<Architecture>,
    ) -> Vec<String> {
        let says = |text: &str| memchr::memmem::find(messages, text.as_bytes()).is_some();
        let mut cures = Vec::new();
        if let Some(architecture) = architecture.filter(|_| says("Must specify a BPF target arch"))
        {
            let flag = format!("-D{ARCHITECTURE_MACRO}{}", architecture.name);
            cures.push((format!("libbpf's macros need an architecture; {flag} is added"), flag));
        }
        // BPF has no <string.h>, and the host's clashes with vmlinux.h.
        let builtins = BUILTINS.map(|name| (name, format!("__builtin_{name}(__VA_ARGS__)")));
        for (name, call) in builtins.into_iter().chain([("strnlen", STRNLEN.into())]) {
            let complaints = ["library function", "undeclared function", "declaration of function"];
            if complaints.iter().any(|it| says(&format!("{it} '{name}'"))) {
                let note = format!("`{name}` is not declared; a declaration is added");
                cures.push((note, format!("-D{name}(...)={call}")));
            }
        }
        cures.retain(|(_, flag)| !self.flags.iter().any(|it| it == &**flag));
        let (notes, flags): (_, Vec<_>) = cures.into_iter().unzip();
        self.flags.extend(flags.into_iter().map(OsString::from));
        notes
    }

    /// What plain clang makes.
    pub(super) fn compile_plain(&self) -> Result<Output> {
        let mut command = self.command();
        command.args(&self.dependency_flags).arg("-c").arg(&self.source);
        command.output().map_err(|cause| self.failure(cause))
    }

    /// The optimised IR. A load that becomes a probe read does not fault, so the optimiser must not
    /// conclude from it that its pointer is not null.
    pub(super) fn compile_to_ir(&self) -> Result<Output> {
        let mut command = self.command();
        command.args([
            "-fno-delete-null-pointer-checks",
            "-S",
            "-emit-llvm",
            "-Xclang",
            "-emit-llvm-uselists",
        ]);
        command.arg(&self.source).output().map_err(|cause| self.failure(cause))
    }

    /// Generates code, without optimising again.
    pub(super) fn compile_ir(&self, ir: &str, layout: Layout) -> Result<Output> {
        let mut command = self.command();
        if layout == Layout::AsWritten {
            command.args(["-mllvm", "-disable-block-placement", "-mllvm", "-disable-branch-fold"]);
        }
        command.args([
            "-Qunused-arguments",
            "-Xclang",
            "-disable-llvm-passes",
            "-c",
            "-x",
            "ir",
            "-",
        ]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| self.failure(cause))?;
        let mut input = child.stdin.take().expect("it is piped");
        thread::scope(|scope| {
            // If clang stops reading, its status says why.
            scope.spawn(move || input.write_all(ir.as_bytes()));
            child.wait_with_output().map_err(|cause| self.failure(cause))
        })
    }

    /// It writes to a pipe, where it leaves the object even if the back end reports errors.
    fn command(&self) -> Command {
        let mut command = self.compiler.command();
        command.args(["-target", "bpf", "-O2", "-g", "-fno-crash-diagnostics"]).args(&self.flags);
        // Debian keeps <asm/types.h> where clang looks only when it compiles for the host.
        command.arg("-idirafter").arg(format!("/usr/include/{}-linux-gnu", std::env::consts::ARCH));
        command.args(["-o", "-"]).stdin(Stdio::null());
        command
    }

    fn failure(&self, cause: std::io::Error) -> Error {
        Error::Clang { path: self.compiler.program().to_owned(), cause }
    }
}

/// Clang would name the file and its target after `-o`, which here is a pipe.
fn name_dependencies(flags: &mut Vec<OsString>, output: &Path) {
    let has = |prefixes: &[&str]| {
        flags
            .iter()
            .any(|flag| prefixes.iter().any(|it| flag.as_bytes().starts_with(it.as_bytes())))
    };
    let (is_wanted, has_file, has_target) =
        (has(&["-MD", "-MMD", "-Wp,-M"]), has(&["-MF", "-Wp,-M"]), has(&["-MT", "-MQ"]));
    if is_wanted && !has_file {
        flags.extend(
            [OsStr::new("-MF"), output.with_extension("d").as_os_str()].map(OsString::from),
        );
    }
    if is_wanted && !has_target {
        flags.extend([OsStr::new("-MQ"), output.as_os_str()].map(OsString::from));
    }
}
