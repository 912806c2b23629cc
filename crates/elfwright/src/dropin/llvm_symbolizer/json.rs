//! The JSON style of output. As in LLVM's, the keys are in alphabetical order.

use elfwright_symbolize::{Frame, Variable};
use serde::{Serialize, Serializer};

use super::Args;
use super::query::Command;
use super::reply::{Place, Reply};
use crate::dropin::frame_text::symbol_and_offset;

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct JsonReply<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<Hex>,
    /// Its key is the name of its variant, and each of those sorts here.
    #[serde(flatten)]
    body: Option<Body<'a>>,
    module_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sym_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<Vec<JsonFrame>>,
}

#[derive(Serialize)]
#[serde(rename_all_fields = "PascalCase")]
enum Body<'a> {
    Data { name: String, size: Hex, start: Hex },
    Error { message: String },
    Frame(Vec<JsonLocal<'a>>),
    Loc(Vec<JsonFrame>),
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct JsonFrame {
    column: u32,
    discriminator: u32,
    file_name: String,
    function_name: String,
    line: u32,
    start_address: Hex,
    start_file_name: String,
    start_line: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct JsonLocal<'a> {
    decl_file: &'a str,
    decl_line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame_offset: Option<i64>,
    function_name: &'a str,
    name: &'a str,
    size: Hex,
    tag_offset: Hex,
}

/// Text, which is empty if the number is not known.
struct Hex(Option<u64>);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(number) => serializer.collect_str(&format_args!("{number:#x}")),
            None => serializer.serialize_str(""),
        }
    }
}

impl Args {
    pub(super) fn json<'a>(&self, reply: &'a Reply) -> JsonReply<'a> {
        let Some(query) = &reply.query else {
            let message = format!("unable to parse arguments: {}", reply.line);
            return JsonReply { body: Some(Body::Error { message }), ..Default::default() };
        };
        let address = query.address();
        let frames = || {
            let at = |place| {
                self.frames(place, self.asked_by(reply))
                    .into_iter()
                    .map(|frame| self.frame_json(place, frame))
            };
            reply.places.iter().flat_map(at).collect()
        };
        let body = match (reply.error.as_deref(), query.command) {
            (Some(error), _) => Some(Body::Error { message: error.into() }),
            (None, Command::Frame) => {
                let locals = reply.places.iter().flat_map(|place| &place.variables);
                Some(Body::Frame(locals.map(local_json).collect()))
            }
            (None, Command::Data) => {
                let (name, start, size) = self.data(reply.places.first());
                let (size, start) = (Hex(Some(size)), Hex(Some(start)));
                Some(Body::Data { name: name.as_deref().unwrap_or("").into(), size, start })
            }
            (None, Command::Code) => address.is_none().then(|| Body::Loc(frames())),
        };
        JsonReply {
            address: address.map(|_| Hex(address)),
            symbol: body.is_none().then(frames),
            body,
            module_name: query.module.name(),
            sym_name: symbol_and_offset(query.operand).map(|(name, _)| name),
        }
    }

    fn frame_json(&self, place: &Place, frame: Frame) -> JsonFrame {
        let path = |path| self.path(place, path).unwrap_or("").to_owned();
        JsonFrame {
            column: frame.column,
            discriminator: frame.discriminator,
            file_name: path(&frame.file),
            start_file_name: path(&frame.start_file),
            function_name: frame.function.as_deref().unwrap_or("").into(),
            line: frame.line,
            start_address: Hex(frame.start_address.map(|address| address.0)),
            start_line: frame.start_line,
        }
    }
}

fn local_json(local: &Variable) -> JsonLocal<'_> {
    let [decl_file, function_name, name] =
        [&local.file, &local.function, &local.name].map(|text| text.as_deref().unwrap_or(""));
    JsonLocal {
        decl_file,
        decl_line: local.line,
        frame_offset: local.frame_offset,
        function_name,
        name,
        size: Hex(local.size),
        tag_offset: Hex(local.tag_offset),
    }
}
