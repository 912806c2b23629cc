//! What is known for each line of input, in the shape that LLVM gives it.

use std::sync::Arc;

use elfwright_symbolize::{Answer, FileAddress, Frame, NamedSymbol, Symbolizer, Variable};

use super::query::{Command, Module, Query, Radix};
use super::{Args, FunctionNames, Style};
use crate::dropin::frame_text::{base_name, symbol_and_offset};
use crate::lookup;

pub(super) struct Reply<'a> {
    pub(super) line: &'a str,
    pub(super) query: Option<Query<'a>>,
    /// Why the module cannot be read.
    pub(super) error: Option<Arc<str>>,
    /// One for an address, and one for each symbol of a name.
    pub(super) places: Vec<Place>,
}

#[derive(Default)]
pub(super) struct Place {
    pub(super) frames: Vec<Frame>,
    pub(super) symbol: Option<Symbol>,
    /// For `DATA` the one at the address, and for `FRAME` those on the stack.
    pub(super) variables: Vec<Variable>,
    /// For `--relativenames`.
    build_folder: Option<String>,
}

/// A copy of a [`NamedSymbol`], as its module may be dropped before the reply is printed.
pub(super) struct Symbol {
    name: Arc<str>,
    start: FileAddress,
    size: u64,
    pub(super) file: Option<Arc<str>>,
}

impl From<NamedSymbol<'_>> for Symbol {
    fn from(NamedSymbol { name, start, size, file }: NamedSymbol) -> Self {
        Self { name: text(name), start, size, file: file.map(text) }
    }
}

impl Place {
    pub(super) fn of_data(symbolizer: &Symbolizer, address: FileAddress) -> Self {
        Self {
            symbol: symbolizer.symbol_at(address).map(Symbol::from),
            variables: Vec::from_iter(symbolizer.variable_at(address)),
            ..Self::default()
        }
    }

    fn of_locals(symbolizer: &Symbolizer, address: FileAddress) -> Self {
        Self { variables: symbolizer.locals_at(address).unwrap_or_default(), ..Self::default() }
    }
}

/// Which of the frames at a place are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asked {
    AllFrames,
    /// The innermost line, in the function that holds the address.
    OneFrame,
    InnermostFrame,
}

impl<'a> Reply<'a> {
    pub(super) fn unanswered(
        line: &'a str,
        default_module: Option<Module<'a>>,
        radix: Radix,
    ) -> Self {
        Self {
            line,
            query: Query::parse(line, default_module, radix),
            error: None,
            places: Vec::new(),
        }
    }

    pub(super) fn command(&self) -> Command {
        self.query.as_ref().map_or(Command::Code, |query| query.command)
    }

    pub(super) fn address(&self) -> Option<u64> {
        self.query.as_ref()?.address()
    }
}

impl Args {
    /// Fills in the replies at `positions`, whose module `symbolizer` has.
    pub(super) fn answer(
        &self,
        symbolizer: &Symbolizer,
        positions: &[usize],
        replies: &mut [Reply],
    ) {
        // Code is symbolized in one batch. Each slot says which reply and place an address is for.
        let (mut slots, mut code) = (Vec::new(), Vec::new());
        for &position in positions {
            let reply = &mut replies[position];
            let Some(query) = &reply.query else { continue };
            let addresses = self.addresses_of(query, symbolizer);
            reply.places.reserve_exact(addresses.len());
            for address in addresses {
                reply.places.push(match query.command {
                    Command::Code => {
                        slots.push((position, reply.places.len()));
                        code.push(address);
                        Place::default()
                    }
                    Command::Data => Place::of_data(symbolizer, address),
                    Command::Frame => Place::of_locals(symbolizer, address),
                });
            }
        }
        for ((position, index), place) in slots.into_iter().zip(self.code_at(symbolizer, &code)) {
            replies[position].places[index] = place;
        }
    }

    pub(super) fn code_at(&self, symbolizer: &Symbolizer, addresses: &[FileAddress]) -> Vec<Place> {
        // LLVM names the outermost function by its symbol, which tells `f.cold` from `f`.
        let with_symbol = if self.functions == FunctionNames::Linkage { addresses } else { &[] };
        let mut symbols = symbolizer.symbols_at(with_symbol).into_iter();
        let place = |(&address, answer): (_, Answer)| Place {
            frames: answer.frames,
            symbol: symbols.next().flatten().map(Symbol::from),
            variables: Vec::new(),
            build_folder: self.relativenames.then(|| symbolizer.build_folder_at(address)).flatten(),
        };
        addresses.iter().zip(symbolizer.symbolize_all(addresses)).map(place).collect()
    }

    fn addresses_of(&self, query: &Query, symbolizer: &Symbolizer) -> Vec<FileAddress> {
        if let Some(address) = query.address() {
            return vec![FileAddress(address.wrapping_sub(self.adjust_vma))];
        }
        let Some((name, offset)) = symbol_and_offset(query.operand) else { return Vec::new() };
        // LLVM ignores an offset that leaves the symbol.
        let within = |symbol: NamedSymbol| {
            let offset = if offset < symbol.size { offset } else { 0 };
            FileAddress(symbol.start.0.wrapping_add(offset))
        };
        symbolizer.symbols_called(name.as_bytes()).map(within).collect()
    }

    fn readable(&self, name: Arc<str>) -> Arc<str> {
        match lookup::demangler(!self.no_demangle && self.demangle != Some(false)) {
            Some(demangler) => demangler.demangle(&name),
            None => name,
        }
    }

    /// The name, the start and the size of the symbol that `DATA` asks for.
    pub(super) fn data(&self, place: Option<&Place>) -> (Option<Arc<str>>, u64, u64) {
        place.and_then(|place| place.symbol.as_ref()).map_or((None, 0, 0), |symbol| {
            (Some(self.readable(symbol.name.clone())), symbol.start.0, symbol.size)
        })
    }

    pub(super) fn asked_by(&self, reply: &Reply) -> Asked {
        match self.output_style {
            _ if reply.address().is_none() => Asked::OneFrame,
            _ if !self.no_inlines && self.inlines != Some(false) => Asked::AllFrames,
            Style::Gnu => Asked::InnermostFrame,
            Style::Llvm | Style::Json => Asked::OneFrame,
        }
    }

    /// The frames to print for one place, at least one, with the names that the options ask for.
    pub(super) fn frames(&self, place: &Place, asked: Asked) -> Vec<Frame> {
        let mut frames = place.frames.clone();
        if frames.is_empty() {
            frames.push(Frame::default());
        }
        if asked == Asked::OneFrame {
            frames.truncate(1);
        }
        if let (Some(outermost), Some(symbol)) = (frames.last_mut(), &place.symbol) {
            outermost.function = Some(symbol.name.clone());
            outermost.start_address = Some(symbol.start);
            outermost.file = outermost.file.take().or_else(|| symbol.file.clone());
        }
        if asked == Asked::InnermostFrame {
            frames.truncate(1);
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

    pub(super) fn path<'p>(&self, place: &Place, path: &'p Option<Arc<str>>) -> Option<&'p str> {
        let path = path.as_deref()?;
        let folder = place.build_folder.as_deref().map(|folder| folder.trim_end_matches('/'));
        let relative = folder.and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/'));
        let path = relative.unwrap_or(path);
        Some(if self.basenames { base_name(path) } else { path })
    }
}

fn text(bytes: &[u8]) -> Arc<str> {
    String::from_utf8_lossy(bytes).into()
}
