//! What is known about an address.

use std::sync::Arc;

/// The frames at an address, and why they are not complete if they are not.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The innermost inlined call first; the last is the function that holds the address.
    pub frames: Vec<Frame>,
    /// Always there if there are no frames, or the innermost lacks a function, a file or a line.
    pub reason: Option<Reason>,
    /// Whether the outermost function has a fuller name among the symbols.
    pub(crate) lacks_scope: bool,
}

/// One function, real or inlined, and a place in it. A number that is not known is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The name as the linker knows it; see [`demangle`](crate::demangle).
    pub function: Option<Arc<str>>,
    /// The name as it is in the source, without its scope.
    pub short_name: Option<Arc<str>>,
    /// The source file.
    pub file: Option<Arc<str>>,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// Tells apart the blocks of code for one line.
    pub discriminator: u32,
    /// The file in which the function is declared.
    pub start_file: Option<Arc<str>>,
    /// The line of that.
    pub start_line: u32,
    /// Where the function's code starts, if that is in one piece or has a symbol.
    pub start_address: Option<u64>,
}

/// A variable or a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// The name as it is in the source.
    pub name: Option<Arc<str>>,
    /// For a local one, the function that it belongs to, which may be inlined.
    pub function: Option<Arc<str>>,
    /// The file in which it is declared.
    pub file: Option<Arc<str>>,
    /// The line of that, or zero.
    pub line: u32,
    /// Its size in bytes.
    pub size: Option<u64>,
    /// Where it is on the stack, counted from the frame's base.
    pub frame_offset: Option<i64>,
    /// What HWAddressSanitizer adds to the frame's tag for it.
    pub tag_offset: Option<u64>,
}

/// Why an address has no frames, or has them only in part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum Reason {
    #[error("nothing is mapped at this address")]
    NotMapped,
    #[error("it is in memory that no ELF file backs ({0}), such as a JIT compiler's")]
    NoFile(Arc<str>),
    #[error("the file cannot be used: {0}")]
    Unreadable(Arc<str>),
    #[error("it is outside the file's sections; a run-time address needs the load bias taken off")]
    OutsideFile,
    #[error("no DWARF was found ({0})")]
    NoDebugInfo(Arc<str>),
    #[error("the DWARF does not describe it: it is padding, a stub, or was compiled without -g")]
    NotDescribed,
    #[error("it is data, not code")]
    NotCode,
    #[error("the compiler gave it no source line")]
    NoLine,
    #[error("{0}")]
    MissingPart(Arc<str>),
    #[error("the debug info is damaged: {0}")]
    Damaged(Arc<str>),
}

impl Reason {
    /// A stable word for the kind of reason.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotMapped => "not_mapped",
            Self::NoFile(_) => "no_file",
            Self::Unreadable(_) => "unreadable",
            Self::OutsideFile => "outside_file",
            Self::NoDebugInfo(_) => "no_debug_info",
            Self::NotDescribed => "not_described",
            Self::NotCode => "not_code",
            Self::NoLine => "no_line",
            Self::MissingPart(_) => "missing_part",
            Self::Damaged(_) => "damaged",
        }
    }

    pub(crate) fn in_unit(self, offset: usize) -> Self {
        match self {
            Self::Damaged(why) if !why.starts_with("the unit at") => {
                Self::Damaged(format!("the unit at {offset:#x}: {why}").into())
            }
            other => other,
        }
    }
}

impl From<Reason> for Answer {
    fn from(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::default() }
    }
}
