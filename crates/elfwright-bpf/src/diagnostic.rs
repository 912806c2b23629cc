//! What is said about the user's program.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use elfwright_elf::Printable;
use serde::{Serialize, Serializer};

use crate::Error;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A change that was made, or a check that was not.
    Note,
    /// A fault on a path that may be dead.
    Warning,
    /// A fault.
    Error,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The kind of a diagnostic. It displays as a stable name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl fmt::Display for Code {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $name,)* })
            }
        }

        impl FromStr for Code {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                match name {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(Error::Request(format!("the codes are {}", [$($name),*].join(", ")))),
                }
            }
        }
    };
}

codes! {
    /// One frame is over the limit.
    FrameSize = "frame-size",
    /// The frames along a call chain are over the limit together.
    ChainSize = "chain-size",
    /// A call chain has too many frames.
    FrameCount = "frame-count",
    /// A function calls itself.
    Recursion = "recursion",
    /// A subprogram makes a tail call under too much stack.
    TailCall = "tail-call",
    /// An access reaches past the top of the frame.
    OutsideFrame = "outside-frame",
    /// A call to a function that nothing defines.
    Undefined = "undefined",
    /// A helper's size is larger than its variable.
    Overrun = "overrun",
    /// A program uses more than [`Limits::max_stack`](crate::Limits::max_stack).
    MaxStack = "max-stack",
    /// Overruns were not looked for.
    NoDwarf = "no-dwarf",
    /// A load that needs a helper.
    ProbeRead = "probe-read",
    /// Arguments declared after the context.
    Arguments = "arguments",
    /// A `memset`, `memcpy`, `memmove` or `memcmp` that clang cannot inline.
    MemoryCall = "memory-call",
    /// A local in per-CPU storage.
    PerCpu = "per-cpu",
    /// A global function that is passed a kernel pointer.
    GlobalFunction = "global-function",
    /// A store through a kernel or user pointer.
    KernelStore = "kernel-store",
    /// A pointer that may lead to user or to kernel memory.
    AddressSpace = "address-space",
    /// A licence that forbids a helper.
    Licence = "licence",
    /// C that BPF cannot express.
    Unsupported = "unsupported",
    /// A copy of a kernel struct that would be wrong on another kernel.
    KernelStruct = "kernel-struct",
    /// A map value or a ring buffer's record that is used with no test for null.
    NullTest = "null-test",
    /// An access to a packet that no test against its end covers.
    PacketBounds = "packet-bounds",
    /// A ring buffer's record that is neither submitted nor discarded.
    Unreleased = "unreleased",
    /// An index, a size or a loop that has no bound.
    Unbounded = "unbounded",
    /// A loop that old kernels refuse for the order of its instructions.
    LoopLayout = "loop-layout",
    /// A constant that is not in the section where BTF has it.
    ConstantSection = "constant-section",
    /// A source file with no function in a section.
    NoProgram = "no-program",
    /// A source file in bcc's dialect of C.
    BccDialect = "bcc-dialect",
    /// About the run of clang itself.
    Compiler = "compiler",
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Location {
    /// The file, as the compiler named it.
    #[serde(serialize_with = "printable_path")]
    pub file: PathBuf,
    /// From 1.
    pub line: u32,
    /// In bytes from 1, or 0 if it is not known.
    pub column: u32,
    /// The line itself, if it could be found.
    pub text: Option<String>,
}

fn printable_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Printable::path(path))
}

/// A finding, a refusal, or a note of a change. Names in it are already escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// One line.
    pub message: String,
    /// Where, if the object says.
    pub location: Option<Location>,
    /// The numbers behind it.
    pub notes: Vec<String>,
    /// The fix.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, code, message, location: None, notes: Vec::new(), help: None }
    }

    pub(crate) fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub(crate) fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn into_warning(self, why: &str) -> Self {
        Self { severity: Severity::Warning, ..self }.note(why)
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
