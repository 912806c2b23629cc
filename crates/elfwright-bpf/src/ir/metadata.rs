//! Debug info: source lines and C types. A node is parsed each time that it is asked something.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::iter::successors;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;

use super::syntax::{split, unquote};
use crate::Location;
use crate::c_type::{Layer, spell};
use crate::wording::printable;

/// No real type nests deeper, and a damaged one may loop.
const MAX_NESTING: usize = 64;

#[derive(Default)]
pub(crate) struct Metadata<'a> {
    /// LLVM numbers them from zero, in order.
    nodes: Vec<&'a str>,
    compile_units: &'a str,
    /// The elements of each type that has been asked for one, as a struct may have many members.
    elements: RefCell<HashMap<usize, Rc<[Element]>>>,
}

/// A member or an enumerator: the number of its node, and the bits that it takes.
struct Element {
    number: usize,
    bits: Range<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    all: &'a Metadata<'a>,
    pub(crate) number: usize,
    pub(crate) text: &'a str,
}

impl<'a> Metadata<'a> {
    pub(super) fn add(&mut self, line: &'a str) {
        let Some(space) = line.bytes().position(|byte| byte == b' ') else { return };
        match (&line[1..space], line[space..].strip_prefix(" = ")) {
            ("llvm.dbg.cu", Some(list)) => self.compile_units = list,
            (number, Some(text)) if number.parse() == Ok(self.nodes.len()) => self.nodes.push(text),
            _ => {}
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn get(&self, number: usize) -> Option<Node<'_>> {
        Some(Node { all: self, number, text: self.nodes.get(number)? })
    }

    fn resolve(&self, reference: &str) -> Option<Node<'_>> {
        self.get(reference.strip_prefix('!')?.parse().ok()?)
    }

    pub(crate) fn compile_unit(&self) -> Option<Node<'_>> {
        self.resolve(self.compile_units.strip_prefix("!{")?.split([',', '}']).next()?)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).filter_map(|number| self.get(number))
    }
}

impl<'a> Node<'a> {
    /// The fields of a node, or the elements of a list.
    pub(crate) fn parts(self) -> impl Iterator<Item = &'a str> {
        let inside =
            self.text.split_once(['(', '{']).and_then(|(_, rest)| rest.strip_suffix([')', '}']));
        split(inside.unwrap_or_default(), b',')
    }

    pub(crate) fn field(self, name: &str) -> Option<&'a str> {
        self.parts().find_map(|part| part.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn child(self, name: &str) -> Option<Self> {
        self.all.resolve(self.field(name)?)
    }

    /// The nodes in the list that a field refers to.
    pub(crate) fn children(self, name: &str) -> impl Iterator<Item = Self> {
        self.child(name)
            .into_iter()
            .flat_map(Self::parts)
            .filter_map(move |it| self.all.resolve(it))
    }

    fn elements(self) -> Rc<[Element]> {
        let element = |node: Self| {
            let start = node.integer("offset");
            Element { number: node.number, bits: start..start + node.integer("size") }
        };
        let mut known = self.all.elements.borrow_mut();
        known
            .entry(self.number)
            .or_insert_with(|| self.children("elements").map(element).collect())
            .clone()
    }

    /// The element of a struct, a union or an enum at `index`.
    pub(crate) fn element(self, index: usize) -> Option<Self> {
        self.all.get(self.elements().get(index)?.number)
    }

    /// The members that hold the bit at `position`, each with that bit's position in it.
    pub(crate) fn members_at(self, position: u64) -> Vec<(Self, u64)> {
        let elements = self.elements();
        let holders = elements.iter().filter(|it| it.bits.contains(&position));
        holders
            .filter_map(|it| Some((self.all.get(it.number)?, position - it.bits.start)))
            .collect()
    }

    /// Zero if the field is absent, as LLVM omits a zero.
    pub(crate) fn integer(self, name: &str) -> u64 {
        let digits = self.field(name).map(|it| it.trim_start_matches("i64 "));
        digits.and_then(|it| it.parse::<u32>().ok()).unwrap_or(0).into()
    }

    pub(crate) fn name(self) -> Option<String> {
        self.field("name").map(|name| printable(&unquote(name)))
    }

    /// Of a `DILocation`, a variable or a function.
    pub(crate) fn location(self) -> Option<Location> {
        let file = self.child("file").or_else(|| self.child("scope")?.child("file"))?;
        let part = |name| OsString::from_vec(unquote(file.field(name).unwrap_or_default()));
        let file = PathBuf::from(part("directory")).join(part("filename"));
        let (line, column) = (self.integer("line") as u32, self.integer("column") as u32);
        (line > 0).then_some(Location { file, line, column, text: None })
    }

    /// Without the `DW_TAG_`. A basic type has none.
    pub(crate) fn tag(self) -> &'a str {
        self.field("tag").unwrap_or_default().trim_start_matches("DW_TAG_")
    }

    fn layers(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |node| node.child("baseType")).take(MAX_NESTING)
    }

    /// The type under any typedefs and qualifiers; nothing for `void`.
    pub(crate) fn bare(self) -> Option<Self> {
        let is_alias = |it: &Self| {
            matches!(
                it.tag(),
                "typedef"
                    | "member"
                    | "const_type"
                    | "volatile_type"
                    | "restrict_type"
                    | "atomic_type"
            )
        };
        self.layers().find(|layer| !is_alias(layer))
    }

    pub(crate) fn is_record(self) -> bool {
        self.bare().is_some_and(|it| matches!(it.tag(), "structure_type" | "union_type"))
    }

    pub(crate) fn as_pointer(self) -> Option<Self> {
        self.bare().filter(|it| it.tag() == "pointer_type")
    }

    pub(crate) fn pointee(self) -> Option<Self> {
        self.as_pointer()?.child("baseType")?.bare()
    }

    /// For an integer or an enum, whether it is signed.
    pub(crate) fn signedness(self) -> Option<bool> {
        let bare = self.bare()?;
        let basic =
            if bare.tag() == "enumeration_type" { bare.child("baseType")?.bare()? } else { bare };
        let encoding = basic.field("encoding").filter(|&it| it != "DW_ATE_float")?;
        Some(encoding.starts_with("DW_ATE_signed"))
    }

    /// The `btf_type_tag`s of a pointer type.
    pub(crate) fn type_tags(self) -> impl Iterator<Item = &'a str> {
        let annotations = self.as_pointer().into_iter().flat_map(|it| it.children("annotations"));
        annotations
            .filter_map(|it| it.text.strip_prefix("!{!\"btf_type_tag\", !\"")?.strip_suffix("\"}"))
    }

    pub(crate) fn dimensions(self) -> impl Iterator<Item = u64> {
        self.children("elements").map(|range| range.integer("count"))
    }

    pub(crate) fn type_name(self) -> String {
        let layer = |node: Self| match node.tag() {
            "pointer_type" => Layer::Pointer,
            "array_type" => Layer::Array(node.dimensions().collect()),
            "structure_type" => Layer::Named("struct ", node.name()),
            "union_type" => Layer::Named("union ", node.name()),
            "enumeration_type" => Layer::Named("enum ", node.name()),
            "" if node.field("types").is_some() => Layer::Function,
            "" | "typedef" => Layer::Named("", node.name()),
            _ => Layer::Qualifier,
        };
        spell(self.layers().map(layer))
    }
}
