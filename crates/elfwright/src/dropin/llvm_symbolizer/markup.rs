//! `--filter-markup`: a log, with each element of symbolizer markup replaced by what it stands for.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::Result;
use elfwright_elf::Printable;
use elfwright_symbolize::markup::{self, Context, Element, Mapping, Module};
use elfwright_symbolize::{CachedModule, FileAddress, Frame};

use super::modules::Modules;
use super::query::{self, Command};
use super::reply::{Asked, Place};
use super::{Args, Colour};
use crate::dropin::frame_text::one_line;
use crate::lookup::{self, Page};
use crate::terminal;

/// What LLVM prints for a name that is not known.
const UNKNOWN: &str = "<invalid>";
/// The cache cannot drop a module while it is held.
const MAX_HELD: usize = 64;

struct Filter<'a> {
    args: &'a Args,
    modules: Modules<'a>,
    /// Those that the lines of this read have needed, by their numbers. `None` for one that was not found.
    held: HashMap<u64, (Arc<Module>, Option<CachedModule>)>,
    context: Context,
    keeps_colour: bool,
    /// A module and the mappings that follow it share one line, which ends when something else comes.
    open_line: Option<(u64, Vec<Mapping>)>,
    /// That of the current line.
    ending: &'static str,
}

pub(super) fn filter(args: &Args, modules: Modules) -> Result<()> {
    let keeps_colour = match args.color {
        Colour::Auto => std::io::stdout().is_terminal(),
        choice => choice == Colour::Always,
    };
    let (held, context) = (HashMap::new(), Context::default());
    let mut filter =
        Filter { args, modules, held, context, keeps_colour, open_line: None, ending: "\n" };
    lookup::filter_lines(std::io::stdin().lock(), |page, lines| {
        lines.iter().for_each(|line| filter.line(page, line));
        filter.held.clear();
    })?;
    let mut page = Page::default();
    filter.end_module_line(&mut page);
    lookup::print_pages(&[page])
}

impl Filter<'_> {
    /// A line that describes memory ends with that element.
    fn line(&mut self, page: &mut Page, line: &[u8]) {
        self.ending = if line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let is_about_memory = |element: &Element| {
            matches!(element, Element::Reset | Element::Module(_) | Element::Mapping(_))
        };
        match markup::elements(line)
            .find(|(_, element)| element.as_ref().is_ok_and(is_about_memory))
        {
            Some((at, Ok(element))) => {
                if let Err(why) = self.describe(page, &line[..at.start], element) {
                    complain(&line[at], &why);
                }
            }
            _ => {
                self.end_module_line(page);
                self.replace_elements(page, line);
            }
        }
    }

    fn describe(&mut self, page: &mut Page, before: &[u8], element: Element) -> Result<(), String> {
        let had_modules = !self.context.is_empty();
        self.context.apply(&element)?;
        let is_continued = match (&element, &self.open_line) {
            (Element::Mapping(mapping), Some((module, _))) => mapping.module == *module,
            (Element::Reset, _) => !had_modules,
            _ => false,
        };
        if !is_continued {
            self.end_module_line(page);
            self.replace_elements(page, before);
        }
        match element {
            Element::Reset if had_modules => write!(page, "[[[reset]]]{}", self.ending),
            Element::Module(module) => {
                self.start_module_line(page, module.number);
                write!(page, "; BuildID={}", hex::encode(module.build_id));
            }
            Element::Mapping(mapping) => {
                if !is_continued {
                    self.start_module_line(page, mapping.module);
                    write!(page, "; adds");
                }
                self.open_line.as_mut().expect("one has been started").1.push(mapping);
            }
            _ => {}
        }
        Ok(())
    }

    fn start_module_line(&mut self, page: &mut Page, number: u64) {
        let name = &self.context.module(number).expect("the context has taken it").name;
        write!(page, "[[[ELF module #{number:#x} \"{}\"", Printable(name));
        self.open_line = Some((number, Vec::new()));
    }

    fn end_module_line(&mut self, page: &mut Page) {
        let Some((_, mut mappings)) = self.open_line.take() else { return };
        mappings.sort_by_key(|mapping| mapping.addresses.start);
        for (index, Mapping { addresses, mode, .. }) in mappings.iter().enumerate() {
            let (lead, last) = (if index == 0 { ' ' } else { ',' }, addresses.end.wrapping_sub(1));
            write!(page, "{lead}[{:#x}-{last:#x}]({mode})", addresses.start);
        }
        write!(page, "]]]{}", self.ending);
    }

    fn replace_elements(&mut self, page: &mut Page, text: &[u8]) {
        let mut copied = 0;
        for (at, element) in markup::elements(text) {
            self.copy_text(page, &text[copied..at.start]);
            copied = at.end;
            let source = &text[at];
            match element.map(|element| self.replace(page, source, element)) {
                Ok(Some(())) => {}
                Ok(None) => page.bytes(&[b"[[[", &source[3..source.len() - 3], b"]]]"].concat()),
                Err(why) => complain(source, &why),
            }
        }
        self.copy_text(page, &text[copied..]);
    }

    /// The format allows the escapes for plain, for bold and for eight colours.
    fn copy_text(&self, page: &mut Page, mut text: &[u8]) {
        while !self.keeps_colour
            && let Some(escape) = text.iter().position(|&byte| byte == 0x1b)
        {
            let (kept, rest) = match &text[escape + 1..] {
                [b'[', b'0' | b'1', b'm', rest @ ..]
                | [b'[', b'3', b'0'..=b'7', b'm', rest @ ..] => (&text[..escape], rest),
                _ => text.split_at(escape + 1),
            };
            page.bytes(kept);
            text = rest;
        }
        page.bytes(text);
    }

    /// `None` if nothing is known of its address.
    fn replace(&mut self, page: &mut Page, source: &[u8], element: Element) -> Option<()> {
        match element {
            Element::Symbol(name) => {
                write!(page, "{}", elfwright_symbolize::demangle(&String::from_utf8_lossy(name)))
            }
            Element::Code(address) => {
                let (.., place) = self.ask(source, Command::Code, address)?;
                let frame = self.args.frames(&place, Asked::OneFrame).remove(0);
                let [function, file] = self.names(&place, &frame)?;
                write!(page, "{function}[{file}:{}]", frame.line);
            }
            Element::Data(address) => {
                let (.., place) = self.ask(source, Command::Data, address)?;
                write!(
                    page,
                    "{}",
                    one_line(self.args.data(Some(&place)).0.as_deref().unwrap_or(UNKNOWN))
                );
            }
            Element::Frame { number, address } => self.backtrace(page, source, number, address)?,
            _ => page.bytes(source),
        }
        Some(())
    }

    fn backtrace(
        &mut self,
        page: &mut Page,
        source: &[u8],
        number: u64,
        address: u64,
    ) -> Option<()> {
        let (module, in_module, place) = self.ask(source, Command::Code, address)?;
        let frames = self.args.frames(&place, Asked::AllFrames);
        for (depth, frame) in (1..).zip(&frames) {
            let is_inlined = depth < frames.len();
            let part = if is_inlined { format!(".{depth}") } else { String::new() };
            write!(page, "{:>6}{part:<3} {address:#018x} ", format!("#{number}"));
            if let Some([function, file]) = self.names(&place, frame) {
                write!(page, "{function} {file}:{}:{} ", frame.line, frame.column);
            }
            let ending = if is_inlined { self.ending } else { "" };
            write!(page, "({}+{in_module:#x}){ending}", Printable(&module.name));
        }
        Some(())
    }

    /// The function and the file, if either is known.
    fn names(&self, place: &Place, frame: &Frame) -> Option<[String; 2]> {
        let names = [frame.function.as_deref(), self.args.path(place, &frame.file)];
        let is_known = names.iter().any(Option::is_some);
        is_known.then(|| names.map(|name| one_line(name.unwrap_or(UNKNOWN)).into_owned()))
    }

    fn ask(
        &mut self,
        source: &[u8],
        command: Command,
        address: u64,
    ) -> Option<(Arc<Module>, FileAddress, Place)> {
        let Some((module, address)) = self.context.place(address) else {
            complain(source, "no mapping has this address");
            return None;
        };
        let module = module.clone();
        if self.held.get(&module.number).is_none_or(|(known, _)| *known != module) {
            if self.held.len() == MAX_HELD {
                self.held.clear();
            }
            let symbolizer = self.open(&module);
            self.held.insert(module.number, (module.clone(), symbolizer));
        }
        let symbolizer = self.held[&module.number].1.as_ref()?;
        let place = match command {
            Command::Data => Place::of_data(symbolizer, address),
            _ => self.args.code_at(symbolizer, &[address]).remove(0),
        };
        Some((module, address, place))
    }

    /// Sanitizers give the path as the name, which spares the user a folder of build IDs.
    fn open(&mut self, module: &Module) -> Option<CachedModule> {
        let by_name = str::from_utf8(&module.name).ok().and_then(|name| {
            let found = self.modules.open_quietly(query::Module::Path(name)).ok()?;
            let id = found.located().program().build_id().ok()??;
            (id == module.build_id).then_some(found)
        });
        by_name.or_else(|| {
            self.modules.open(query::Module::BuildId(&hex::encode(&module.build_id))).ok()
        })
    }
}

fn complain(element: &[u8], why: &str) {
    terminal::error(format_args!("{}: {why}", Printable(element)));
}
