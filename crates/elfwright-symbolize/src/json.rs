//! The JSON form of an answer, as `elfwright symbolize --json` prints it.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use elfwright_elf::Printable;
use serde::{Serialize, Serializer};

use crate::address::FileAddress;
use crate::answer::{Answer, Frame};
use crate::demangler::Demangler;
use crate::reason::Reason;

/// An answer in the form that `elfwright symbolize --json` prints. Give it to any serde serializer.
#[derive(Serialize)]
pub struct JsonAnswer<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_address: Option<String>,
    frames: Vec<JsonFrame<'a>>,
    reason: Option<&'a Reason>,
}

/// What is not known is null.
#[derive(Serialize)]
struct JsonFrame<'a> {
    #[serde(serialize_with = "as_text")]
    function: Option<Arc<str>>,
    linkage_name: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<NonZeroU32>,
    column: Option<NonZeroU32>,
}

impl<'a> JsonAnswer<'a> {
    /// `address` is spelled as it was asked. Without a demangler, names stay as the linker has them.
    pub fn new(address: &'a str, answer: &'a Answer, demangler: Option<&Demangler>) -> Self {
        let frame = |frame: &'a Frame| JsonFrame {
            function: frame.readable_function(demangler),
            linkage_name: frame.function.as_deref(),
            file: frame.file.as_deref(),
            line: NonZeroU32::new(frame.line),
            column: NonZeroU32::new(frame.column),
        };
        Self {
            address,
            module: None,
            module_address: None,
            frames: answer.frames.iter().map(frame).collect(),
            reason: answer.reason.as_ref(),
        }
    }

    /// For a run-time address, adds the file that holds it and its address there.
    pub fn in_module(self, path: &Path, address: FileAddress) -> Self {
        let module = Some(Printable::path(path).to_string());
        Self { module, module_address: Some(format!("{address:#x}")), ..self }
    }
}

fn as_text<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(serializer)
}
