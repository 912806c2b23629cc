//! LLVM's symbolizer markup: elements such as `{{{bt:0:0x1139}}}` in the text of a log.
//!
//! Some elements describe the program's memory, and a [`Context`] keeps track of those. The others
//! stand for a name, which the context then tells where to look up.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use crate::address::FileAddress;

const OPEN: &[u8] = b"{{{";
const CLOSE: &[u8] = b"}}}";

/// What an element says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element<'a> {
    /// A new process starts.
    Reset,
    /// A module is declared.
    Module(Module),
    /// A part of a module is loaded.
    Mapping(Mapping),
    /// A mangled name.
    Symbol(&'a [u8]),
    /// An address of code. A return address has been moved back into its call.
    Code(u64),
    /// The same as a frame of a backtrace.
    Frame {
        /// How deep it is in the stack.
        number: u64,
        /// Its address.
        address: u64,
    },
    /// An address of data.
    Data(u64),
    /// Its tag is none of ours, so it is ordinary text.
    Other,
}

/// A file that the program has loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// What the mappings call it.
    pub number: u64,
    /// A name for people, which is often its path.
    pub name: Vec<u8>,
    /// Its build ID.
    pub build_id: Vec<u8>,
}

/// One segment in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Where it is.
    pub addresses: Range<u64>,
    /// The number of its module.
    pub module: u64,
    /// Some of `rwx`.
    pub mode: String,
    /// What the module calls the first of the addresses.
    pub start: FileAddress,
}

/// The elements of a line: where each is, and what it says or what is wrong with it.
pub fn elements(line: &[u8]) -> impl Iterator<Item = (Range<usize>, Result<Element<'_>, String>)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + memmem::find(&line[from..], OPEN)?;
        let inside = start + OPEN.len();
        let end = inside + memmem::find(&line[inside..], CLOSE)?;
        from = end + CLOSE.len();
        Some((start..from, parse(&line[inside..end])))
    })
}

fn parse(text: &[u8]) -> Result<Element<'_>, String> {
    // Fields past those that are defined are left for later versions of the format.
    let fields: Vec<_> = text.splitn(8, |&byte| byte == b':').collect();
    let (&tag, fields) = fields.split_first().expect("splitting gives at least one part");
    Ok(match (tag, fields) {
        (b"reset", _) => Element::Reset,
        (b"module", &[number, name, b"elf", id, ..]) => {
            let build_id = hex::decode(id).ok().filter(|id| !id.is_empty());
            let build_id = build_id.ok_or_else(|| expected("a build ID", id))?;
            Element::Module(Module { number: integer(number)?, name: name.into(), build_id })
        }
        (b"mmap", &[start, size, b"load", module, mode, in_module, ..]) => {
            let start = address(start)?;
            let end = start.checked_add(integer(size)?).ok_or_else(|| expected("a size", size))?;
            let (module, in_module) = (integer(module)?, FileAddress(address(in_module)?));
            let mode = permissions(mode)?;
            Element::Mapping(Mapping { addresses: start..end, module, mode, start: in_module })
        }
        (b"symbol", &[name, ..]) => Element::Symbol(name),
        (b"pc", &[at, ref kind @ ..]) => Element::Code(code(at, kind.first().unwrap_or(&PRECISE))?),
        (b"bt", &[number, at, ref kind @ ..]) => {
            let address = code(at, kind.first().unwrap_or(&RETURN_ADDRESS))?;
            let decimal = str::from_utf8(number).ok().and_then(|digits| digits.parse().ok());
            Element::Frame { number: decimal.ok_or_else(|| expected("a number", number))?, address }
        }
        (b"data", &[at, ..]) => Element::Data(address(at)?),
        (b"module" | b"mmap" | b"symbol" | b"pc" | b"bt" | b"data", _) => {
            return Err("it lacks a field, or is of an unknown type".into());
        }
        _ if !tag.iter().all(u8::is_ascii_lowercase) => return Err(expected("a tag", tag)),
        _ => Element::Other,
    })
}

const PRECISE: &[u8] = b"pc";
const RETURN_ADDRESS: &[u8] = b"ra";

fn code(at: &[u8], kind: &[u8]) -> Result<u64, String> {
    match kind {
        PRECISE => address(at),
        RETURN_ADDRESS => Ok(address(at)?.wrapping_sub(1)),
        _ => Err(expected("pc or ra", kind)),
    }
}

/// Only zero may be written without `0x`.
fn address(text: &[u8]) -> Result<u64, String> {
    let number = integer(text).ok().filter(|&number| number == 0 || text.starts_with(b"0x"));
    number.ok_or_else(|| expected("an address", text))
}

/// As in C.
fn integer(text: &[u8]) -> Result<u64, String> {
    let (digits, radix) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let number = str::from_utf8(digits).ok().and_then(|it| u64::from_str_radix(it, radix).ok());
    number.ok_or_else(|| expected("a number", text))
}

fn permissions(text: &[u8]) -> Result<String, String> {
    let mode = String::from_utf8_lossy(text).to_lowercase();
    let is_known = ["r", "w", "x", "rw", "rx", "wx", "rwx"].contains(&&*mode);
    is_known.then_some(mode).ok_or_else(|| expected("a mode", text))
}

fn expected(what: &str, found: &[u8]) -> String {
    format!("expected {what}, and found '{}'", elfwright_elf::Printable(found))
}

/// The modules and mappings that have been declared since the last reset.
#[derive(Default)]
pub struct Context {
    modules: BTreeMap<u64, Arc<Module>>,
    /// By their start.
    mappings: BTreeMap<u64, Mapping>,
}

impl Context {
    /// Whether nothing has been declared.
    pub fn is_empty(&self) -> bool {
        self.modules.is_empty()
    }

    /// Takes in a reset, a module or a mapping. One that contradicts an earlier one is refused.
    pub fn apply(&mut self, element: &Element) -> Result<(), String> {
        match element {
            Element::Reset => *self = Self::default(),
            Element::Module(module) if self.modules.contains_key(&module.number) => {
                return Err(format!("there is a module {} already", module.number));
            }
            Element::Module(module) => {
                _ = self.modules.insert(module.number, module.clone().into())
            }
            Element::Mapping(mapping) => {
                let Range { start, end } = mapping.addresses;
                if !self.modules.contains_key(&mapping.module) {
                    return Err(format!("there is no module {}", mapping.module));
                }
                let last = self.mappings.range(..end).next_back();
                if last.is_some_and(|(_, last)| last.addresses.end > start) {
                    return Err("it overlaps an earlier mapping".into());
                }
                if start < end {
                    self.mappings.insert(start, mapping.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The module that has this number.
    pub fn module(&self, number: u64) -> Option<&Arc<Module>> {
        self.modules.get(&number)
    }

    /// The module that holds `address`, and the address in its file.
    pub fn place(&self, address: u64) -> Option<(&Arc<Module>, FileAddress)> {
        let (start, mapping) = self.mappings.range(..=address).next_back()?;
        let in_module = mapping.start.checked_add(address - start)?;
        mapping.addresses.contains(&address).then_some((self.module(mapping.module)?, in_module))
    }
}
