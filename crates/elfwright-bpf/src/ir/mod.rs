//! LLVM's textual IR, as clang 14 to 22 print it.
//!
//! The syntax drifts between versions, and most of a module is debug info. So only function bodies
//! are parsed, and only as far as the passes need; the rest is indexed by line and copied through.

mod control_flow;
mod copies;
mod function;
mod global;
mod instruction;
mod metadata;
mod opcode;
mod parser;
mod scalar;
mod snippet;
mod syntax;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

pub(crate) use control_flow::ControlFlow;
pub(crate) use function::{Edits, Function};
use global::Global;
pub(crate) use instruction::{Call, Callee, Instruction, Op, Operand, Value};
pub(crate) use metadata::{Metadata, Node};
pub(crate) use opcode::{Binary, Cast, Predicate, Relation};
pub(crate) use scalar::{REGISTER_BITS, bits_of, is_pointer};
pub(crate) use snippet::Snippet;
pub(crate) use syntax::with_value_replaced;
pub(crate) use types::Types;

use crate::{Error, Location, Result};

pub(crate) struct Module<'a> {
    text: &'a str,
    pub(crate) functions: Vec<Function>,
    pub(crate) function_ids: HashMap<String, usize>,
    /// By name, with the `@`.
    pub(crate) globals: HashMap<&'a str, Global<'a>>,
    pub(crate) types: Types<'a>,
    pub(crate) metadata: Metadata<'a>,
    pub(crate) is_big_endian: bool,
    /// Whether pointers are spelled `i8*`, as they are up to clang 14, rather than `ptr`.
    pub(crate) has_typed_pointers: bool,
    /// Where each function is in the text. Those that come after these are copies.
    spans: Vec<Range<usize>>,
    /// The directives that order the uses of constants and globals, which edits would make wrong.
    use_lists: Vec<Range<usize>>,
}

/// What a rewrite does outside function bodies.
#[derive(Clone, Default)]
pub(crate) struct Additions {
    /// New globals, and new definitions for old ones, by name.
    pub(crate) globals: BTreeMap<String, String>,
    /// New nodes, and new text for old ones, by number.
    pub(crate) metadata: BTreeMap<usize, String>,
    /// The text of new functions, by name.
    pub(crate) functions: BTreeMap<String, String>,
}

impl<'a> Module<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let mut module = Self {
            text,
            functions: Vec::new(),
            function_ids: HashMap::new(),
            globals: HashMap::new(),
            types: Types::default(),
            metadata: Metadata::default(),
            is_big_endian: false,
            has_typed_pointers: false,
            spans: Vec::new(),
            use_lists: Vec::new(),
        };
        let mut start = 0;
        while start < text.len() {
            let rest = &text[start..];
            let mut len = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
            if rest.starts_with("define ") {
                let end = memchr::memmem::find(rest.as_bytes(), b"\n}");
                len = end.ok_or_else(|| malformed(&rest[..len], "the function does not end"))? + 2;
                module.add_function(Function::parse(&rest[..len])?, start..start + len);
            } else {
                module.add_line(&rest[..len], start);
            }
            start += len + usize::from(rest[len..].starts_with('\n'));
        }
        Ok(module)
    }

    fn add_function(&mut self, function: Function, span: Range<usize>) {
        self.has_typed_pointers |= function.instructions.iter().any(|it| it.ty.ends_with('*'));
        let mut start = span.start;
        for line in self.text[span.clone()].split_inclusive('\n') {
            let ordered = line.strip_prefix("  uselistorder ").map(syntax::take_type);
            if ordered.is_some_and(|(_, value)| !value.starts_with('%')) {
                self.use_lists.push(start..start + line.len());
            }
            start += line.len();
        }
        self.function_ids.insert(function.symbol.clone(), self.functions.len());
        self.functions.push(function);
        self.spans.push(span);
    }

    fn add_line(&mut self, line: &'a str, start: usize) {
        match line.as_bytes().first() {
            Some(b'!') => self.metadata.add(line),
            Some(b'@') => {
                let named = line.split_once(" = ");
                self.globals
                    .extend(named.map(|(name, definition)| (name, Global::parse(definition))));
                self.has_typed_pointers |= line.starts_with("@llvm.") && line.contains(" x i8*]");
            }
            Some(b'%') => self.types.add(line),
            _ if line.starts_with("uselistorder") => self.use_lists.push(start..start + line.len()),
            _ => self.is_big_endian |= line.starts_with("target datalayout = \"E"),
        }
    }

    /// The function that `call` calls, if it is defined here.
    pub(crate) fn callee(&self, call: &Call) -> Option<usize> {
        let Callee::Named(name) = &call.callee else { return None };
        self.function_ids.get(name).copied()
    }

    /// The functions of the module that `call` is handed.
    pub(crate) fn callbacks(&self, call: &Call) -> impl Iterator<Item = usize> {
        call.arguments.iter().filter_map(|it| self.function_ids.get(it.global()?).copied())
    }

    pub(crate) fn location(&self, instruction: &Instruction) -> Option<Location> {
        self.metadata.get(instruction.debug_location?)?.location()
    }

    /// Changes the function `id`, and returns its new text.
    pub(crate) fn edit_function(&mut self, id: usize, edits: &Edits) -> Result<String> {
        let text = self.functions[id].print(edits);
        self.functions[id] = Function::parse(&text)?;
        Ok(text)
    }

    /// The module's text, with these functions in the place of those that have their ids.
    pub(crate) fn print(
        &self,
        mut changed: BTreeMap<usize, String>,
        mut additions: Additions,
    ) -> String {
        self.define_copies(changed.split_off(&self.spans.len()), &mut additions);
        let mut splices: Vec<_> = self.use_lists.iter().map(|span| (span.clone(), "")).collect();
        splices.extend(changed.iter().map(|(&id, text)| (self.spans[id].clone(), &**text)));
        let mut appended = String::from("\n");
        appended.extend(additions.functions.values().flat_map(|text| [text, "\n"]));
        for (name, definition) in &additions.globals {
            match self.globals.get(&**name) {
                Some(global) => splices.push((self.span_of(global.definition), definition)),
                None => appended += &format!("{name} = {definition}\n"),
            }
        }
        for (&number, text) in &additions.metadata {
            match self.metadata.get(number) {
                Some(node) => splices.push((self.span_of(node.text), text)),
                None => appended += &format!("!{number} = {text}\n"),
            }
        }
        splices.sort_by_key(|(span, _)| span.start);
        let (mut printed, mut copied) = (String::with_capacity(self.text.len() * 5 / 4), 0);
        for (span, text) in splices {
            // A directive in a function that has been replaced is gone already.
            if span.start >= copied {
                printed.extend([&self.text[copied..span.start], text]);
                copied = span.end;
            }
        }
        printed + &self.text[copied..] + &appended
    }

    /// Keeps named constants from being merged, which takes them out of `.rodata`, where the BTF of an
    /// old clang has them.
    pub(crate) fn keep_constants_in_place(&self, additions: &mut Additions) {
        const MERGEABLE: &str = "internal unnamed_addr constant ";
        for (&name, global) in &self.globals {
            if let Some(rest) = global.definition.strip_prefix(MERGEABLE) {
                additions.globals.insert(name.into(), format!("internal constant {rest}"));
            }
        }
    }

    /// The module's text, with each block after those that lead to it, but for loops.
    pub(crate) fn print_in_flow_order(&self) -> String {
        let printed = self.functions.iter().map(|it| it.print_in_order(&ControlFlow::of(it).order));
        self.print(printed.enumerate().collect(), Additions::default())
    }

    fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }
}

impl Additions {
    /// Adds a node of debug info, and returns its number.
    pub(crate) fn add_node(&mut self, module: &Module, text: String) -> usize {
        let after_added = self.metadata.last_key_value().map_or(0, |(last, _)| last + 1);
        let number = after_added.max(module.metadata.len());
        self.metadata.insert(number, text);
        number
    }
}

fn malformed(line: &str, why: &str) -> Error {
    let line: String = line.trim().chars().take(80).collect();
    Error::malformed(format_args!("clang's IR at `{}`", line.escape_debug()), why)
}
