//! What is known about an address.

use std::sync::Arc;

use crate::address::FileAddress;
use crate::demangler::Demangler;
use crate::reason::Reason;

/// The frames at an address, and why they are not complete if they are not.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The innermost inlined call first; the last is the function that holds the address.
    pub frames: Vec<Frame>,
    /// Always there if there are no frames, or the innermost lacks a function, a file or a line.
    pub reason: Option<Reason>,
    /// Whether the DWARF gave the outermost function a name without its namespace and class.
    pub(crate) has_bare_name: bool,
}

/// One function, real or inlined, and a place in it. A number that is not known is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The name as the linker knows it; see [`readable_function`](Self::readable_function).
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
    pub start_address: Option<FileAddress>,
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

impl Answer {
    /// Whether a symbol may name the outermost function better than it is named now.
    pub(crate) fn needs_symbol_name(&self) -> bool {
        self.has_bare_name || self.frames.last().is_none_or(|frame| frame.function.is_none())
    }
}

impl Frame {
    /// The function's name, which is demangled if there is a demangler.
    pub fn readable_function(&self, demangler: Option<&Demangler>) -> Option<Arc<str>> {
        let name = self.function.as_ref()?;
        Some(demangler.map_or_else(|| name.clone(), |demangler| demangler.demangle(name)))
    }
}

impl From<Reason> for Answer {
    fn from(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::default() }
    }
}
