//! The LLVM and GNU styles of output.

use std::borrow::Cow;
use std::sync::Arc;

use elfwright_symbolize::{Frame, Variable};

use super::query::Command;
use super::reply::{Place, Reply};
use super::{Args, FunctionNames, Style};
use crate::dropin::frame_text::one_line;
use crate::lookup::Page;

impl Args {
    pub(super) fn text(&self, page: &mut Page, reply: &Reply) {
        if let Some(address) = reply.address().filter(|_| self.addresses) {
            write!(page, "{address:#x}{}", if self.pretty_print { ": " } else { "\n" });
        }
        let unknown = [Place::default()];
        let places = if reply.places.is_empty() { &unknown[..] } else { &reply.places };
        match (reply.command(), &places[0].variables[..]) {
            (Command::Code, _) => {
                for place in places {
                    for (depth, frame) in
                        self.frames(place, self.asked_by(reply)).iter().enumerate()
                    {
                        self.frame_text(page, place, frame, depth > 0);
                    }
                }
            }
            (Command::Data, variables) => {
                let (name, start, size) = self.data(reply.places.first());
                writeln!(page, "{}\n{start} {size}", or_unknown(&name));
                match variables {
                    [Variable { file: file @ Some(_), line: line @ 1.., .. }] => {
                        writeln!(page, "{}:{line}", or_unknown(file))
                    }
                    _ => {
                        match places[0].symbol.as_ref().and_then(|symbol| symbol.file.as_deref()) {
                            Some(file) => writeln!(page, "{}:0", one_line(file)),
                            None => writeln!(page, "??:?"),
                        }
                    }
                }
            }
            (Command::Frame, []) => writeln!(page, "??"),
            (Command::Frame, locals) => locals.iter().for_each(|local| local_text(page, local)),
        }
        if self.output_style == Style::Llvm {
            writeln!(page);
        }
    }

    fn frame_text(&self, page: &mut Page, place: &Place, frame: &Frame, is_caller: bool) {
        if self.functions != FunctionNames::None {
            let lead = if self.pretty_print && is_caller { " (inlined by) " } else { "" };
            let after = if self.pretty_print { " at " } else { "\n" };
            write!(page, "{lead}{}{after}", or_unknown(&frame.function));
        }
        let (file, Frame { line, column, discriminator, start_line, .. }) =
            (one_line(self.path(place, &frame.file).unwrap_or("??")), frame);
        match self.output_style {
            style if self.verbose => {
                writeln!(page, "  Filename: {file}");
                if *start_line != 0 {
                    let start_file = one_line(self.path(place, &frame.start_file).unwrap_or(""));
                    writeln!(page, "  Function start filename: {start_file}");
                    writeln!(page, "  Function start line: {start_line}");
                }
                if let Some(start) = frame.start_address.filter(|_| style == Style::Llvm) {
                    writeln!(page, "  Function start address: {start:#x}");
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
}

fn local_text(page: &mut Page, local: &Variable) {
    fn number(value: Option<impl ToString>) -> String {
        value.map_or("??".into(), |value| value.to_string())
    }
    let [function, name, file] = [&local.function, &local.name, &local.file].map(or_unknown);
    writeln!(page, "{function}\n{name}\n{file}:{}", local.line);
    let (offset, size) = (number(local.frame_offset), number(local.size));
    writeln!(page, "{offset} {size} {}", number(local.tag_offset));
}

fn or_unknown(text: &Option<Arc<str>>) -> Cow<'_, str> {
    one_line(text.as_deref().unwrap_or("??"))
}
