//! The JSON form of an answer, as `elfwright symbolize --json` prints it.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use elfwright_elf::Printable;
use serde::{Serialize, Serializer};

use crate::address::FileAddress;
use crate::answer::{Answer, Frame};
use crate::demangler::Demangler;
use crate::place::Place;
use crate::reason::Reason;

/// An answer in the form that `elfwright symbolize --json` prints. Give it to any serde serializer.
#[derive(Serialize)]
pub struct JsonAnswer<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_address: Option<Hex>,
    #[serde(skip_serializing_if = "Option::is_none")]
    build_id: Option<HexBytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_offset: Option<Hex>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function_start: Option<Hex>,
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

/// A number as `0x…`. Going through `format!` would take as long as finding the frames.
struct Hex(u64);

struct HexBytes(Arc<[u8]>);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = [0; 18];
        hex::encode_to_slice(self.0.to_be_bytes(), &mut text[2..]).expect("it has room");
        let start = (self.0 | 1).leading_zeros() as usize / 4;
        text[start..start + 2].copy_from_slice(b"0x");
        serializer.serialize_str(str::from_utf8(&text[start..]).expect("it is ASCII"))
    }
}

impl Serialize for HexBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = vec![0; 2 * self.0.len()];
        hex::encode_to_slice(&self.0, &mut text).expect("it has room");
        serializer.serialize_str(str::from_utf8(&text).expect("it is ASCII"))
    }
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
            build_id: None,
            file_offset: None,
            function_start: None,
            frames: answer.frames.iter().map(frame).collect(),
            reason: answer.reason.as_ref(),
        }
    }

    /// Adds what is known of the file that holds the address.
    pub fn at(self, place: &Place) -> Self {
        Self {
            module: place.module.as_ref().map(|path| Printable::path(path).to_string()),
            module_address: place.address.map(|address| Hex(address.0)),
            build_id: place.build_id.clone().map(HexBytes),
            file_offset: place.offset.map(|offset| Hex(offset.0)),
            function_start: place.function_start.map(Hex),
            ..self
        }
    }

    /// The same, for a caller that knows only the file and the address in it.
    pub fn in_module(self, path: &Path, address: FileAddress) -> Self {
        self.at(&Place { address: Some(address), ..Place::in_module(Some(path), None) })
    }
}

fn as_text<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(serializer)
}
