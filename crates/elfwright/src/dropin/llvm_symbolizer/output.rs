//! llvm-symbolizer's three styles of output.

use std::sync::Arc;

use anyhow::Result;
use elfwright_debuginfo::Frame;
use serde_json::{Value, json};

use super::query::Command;
use super::{Args, FunctionNames, Reply, Style};
use crate::dropin::frame_text::{base_name, one_line};
use crate::lookup::{self, Page};

impl Args {
    pub(super) fn print(&self, replies: Vec<Reply>) -> Result<()> {
        match self.output_style {
            Style::Json if !self.queries.is_empty() => {
                lookup::print_all(vec![replies], |page, replies| {
                    let all: Vec<_> = replies.iter().map(|reply| self.json(reply)).collect();
                    page.json_line(&all);
                })
            }
            Style::Json => lookup::print_all(replies, |page, reply| {
                let value = self.json(reply);
                page.json_line(&value);
            }),
            Style::Llvm | Style::Gnu => {
                lookup::print_all(replies, |page, reply| self.text(page, reply))
            }
        }
    }

    fn readable(&self, name: Arc<str>) -> Arc<str> {
        if self.no_demangle || self.demangle == Some(false) {
            name
        } else {
            lookup::demangled(&name)
        }
    }

    fn symbol_name(reply: &Reply) -> Option<Arc<str>> {
        reply.symbol.map(|symbol| String::from_utf8_lossy(symbol.name).into())
    }

    /// The frames to print, at least one, each with the name that the options ask for.
    fn frames(&self, reply: &Reply) -> Vec<Frame> {
        let mut frames = reply.answer.frames.clone();
        frames.resize(frames.len().max(1), Frame::default());
        if self.no_inlines || self.inlines == Some(false) {
            frames.truncate(1);
        }
        let outermost = frames.last_mut().expect("there is at least one");
        outermost.function = Self::symbol_name(reply).or(outermost.function.take());
        if outermost.file.is_none() {
            outermost.file =
                reply.symbol.and_then(|symbol| Some(String::from_utf8_lossy(symbol.file?).into()));
        }
        for frame in &mut frames {
            frame.function = match self.functions {
                FunctionNames::None => None,
                FunctionNames::Short => frame.short_name.take(),
                FunctionNames::Linkage => frame.function.take().map(|name| self.readable(name)),
            };
        }
        frames
    }

    fn path<'a>(&self, path: &'a Option<Arc<str>>) -> Option<&'a str> {
        path.as_deref().map(|path| base_name(path, self.basenames))
    }

    fn text(&self, page: &mut Page, reply: &Reply) {
        if let Some(query) = reply.query.as_ref().filter(|_| self.addresses) {
            write!(
                page,
                "{:#x}{}",
                query.address().unwrap_or(0),
                if self.pretty_print { ": " } else { "\n" }
            );
        }
        match reply.query.as_ref().map_or(Command::Code, |query| query.command) {
            Command::Code => {
                for (depth, frame) in self.frames(reply).iter().enumerate() {
                    self.frame_text(page, frame, depth > 0);
                }
            }
            Command::Data => {
                let name = Self::symbol_name(reply).map(|name| self.readable(name));
                let (start, size) =
                    reply.symbol.map_or((0, 0), |symbol| (symbol.start, symbol.size));
                writeln!(
                    page,
                    "{}\n{start} {size}\n??:?",
                    one_line(name.as_deref().unwrap_or("??"))
                );
            }
            Command::Frame => writeln!(page, "??"),
        }
        if self.output_style == Style::Llvm {
            writeln!(page);
        }
    }

    fn frame_text(&self, page: &mut Page, frame: &Frame, is_caller: bool) {
        if self.functions != FunctionNames::None {
            let lead = if self.pretty_print && is_caller { " (inlined by) " } else { "" };
            let after = if self.pretty_print { " at " } else { "\n" };
            write!(page, "{lead}{}{after}", one_line(frame.function.as_deref().unwrap_or("??")));
        }
        let (file, Frame { line, column, discriminator, start_line, .. }) =
            (one_line(self.path(&frame.file).unwrap_or("??")), frame);
        match self.output_style {
            _ if self.verbose => {
                writeln!(page, "  Filename: {file}");
                if *start_line != 0 {
                    let start_file = one_line(self.path(&frame.start_file).unwrap_or(""));
                    writeln!(
                        page,
                        "  Function start filename: {start_file}\n  Function start line: {start_line}"
                    );
                }
                writeln!(page, "  Line: {line}\n  Column: {column}");
                if *discriminator != 0 {
                    writeln!(page, "  Discriminator: {discriminator}");
                }
            }
            Style::Gnu if *discriminator != 0 => {
                writeln!(page, "{file}:{line} (discriminator {discriminator})")
            }
            Style::Gnu => writeln!(page, "{file}:{line}"),
            Style::Llvm | Style::Json => writeln!(page, "{file}:{line}:{column}"),
        }
    }

    fn json(&self, reply: &Reply) -> Value {
        let Some(query) = &reply.query else {
            return json!({ "Error": { "Message": format!("unable to parse arguments: {}", reply.line) }, "ModuleName": "" });
        };
        let hex =
            |number: Option<u64>| number.map(|number| format!("{number:#x}")).unwrap_or_default();
        let (key, value) = match (reply.error, query.command) {
            (Some(error), _) => ("Error", json!({ "Message": error })),
            (None, Command::Frame) => ("Frame", json!([])),
            (None, Command::Data) => {
                let name =
                    Self::symbol_name(reply).map(|name| self.readable(name)).unwrap_or_default();
                let (start, size) =
                    reply.symbol.map_or((0, 0), |symbol| (symbol.start, symbol.size));
                (
                    "Data",
                    json!({ "Name": &*name, "Size": hex(Some(size)), "Start": hex(Some(start)) }),
                )
            }
            (None, Command::Code) => {
                let frames = self.frames(reply);
                let start = reply.symbol.map(|symbol| symbol.start).or(reply.answer.function_start);
                let describe = |(depth, frame): (usize, &Frame)| {
                    json!({
                        "Column": frame.column,
                        "Discriminator": frame.discriminator,
                        "FileName": self.path(&frame.file).unwrap_or(""),
                        "FunctionName": frame.function.as_deref().unwrap_or(""),
                        "Line": frame.line,
                        "StartAddress": hex(start.filter(|_| depth + 1 == frames.len())),
                        "StartFileName": self.path(&frame.start_file).unwrap_or(""),
                        "StartLine": frame.start_line,
                    })
                };
                ("Symbol", frames.iter().enumerate().map(describe).collect())
            }
        };
        json!({ "Address": hex(query.address()), "ModuleName": query.module.name(), key: value })
    }
}
