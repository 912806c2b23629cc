//! The JSON style of output.

use elfwright_debuginfo::{Frame, Variable};
use serde_json::{Value, json};

use super::Args;
use super::query::Command;
use super::reply::{Place, Reply};
use crate::dropin::frame_text::symbol_and_offset;

impl Args {
    pub(super) fn json(&self, reply: &Reply) -> Value {
        let Some(query) = &reply.query else {
            let message = format!("unable to parse arguments: {}", reply.line);
            return json!({ "Error": { "Message": message }, "ModuleName": "" });
        };
        let frames = |place: &Place| -> Vec<_> {
            self.frames(reply, place).iter().map(|frame| self.frame_json(place, frame)).collect()
        };
        let (key, value) = match (reply.error, query.command) {
            (Some(error), _) => ("Error", json!({ "Message": error })),
            (None, Command::Frame) => {
                let locals = reply.places.iter().flat_map(|place| &place.variables);
                ("Frame", locals.map(local_json).collect())
            }
            (None, Command::Data) => {
                let (name, start, size) = self.data(reply);
                let (name, size, start) = (name.unwrap_or_default(), Some(size), Some(start));
                ("Data", json!({ "Name": &*name, "Size": hex(size), "Start": hex(start) }))
            }
            (None, Command::Code) => {
                let key = if query.address().is_some() { "Symbol" } else { "Loc" };
                (key, reply.places.iter().flat_map(frames).collect())
            }
        };
        let (asked_by, asked) = match (query.address(), symbol_and_offset(query.operand)) {
            (None, Some((name, _))) => ("SymName", name.to_owned()),
            (address, _) => ("Address", hex(address)),
        };
        json!({ asked_by: asked, "ModuleName": query.module.name(), key: value })
    }

    fn frame_json(&self, place: &Place, frame: &Frame) -> Value {
        json!({
            "Column": frame.column,
            "Discriminator": frame.discriminator,
            "FileName": self.path(place, &frame.file).unwrap_or(""),
            "FunctionName": frame.function.as_deref().unwrap_or(""),
            "Line": frame.line,
            "StartAddress": hex(frame.start_address),
            "StartFileName": self.path(place, &frame.start_file).unwrap_or(""),
            "StartLine": frame.start_line,
        })
    }
}

fn local_json(local: &Variable) -> Value {
    let mut value = json!({
        "DeclFile": local.file.as_deref().unwrap_or(""),
        "DeclLine": local.line,
        "FunctionName": local.function.as_deref().unwrap_or(""),
        "Name": local.name.as_deref().unwrap_or(""),
        "Size": hex(local.size),
        "TagOffset": hex(local.tag_offset),
    });
    if let Some(offset) = local.frame_offset {
        value["FrameOffset"] = offset.into();
    }
    value
}

fn hex(number: Option<u64>) -> String {
    number.map(|number| format!("{number:#x}")).unwrap_or_default()
}
