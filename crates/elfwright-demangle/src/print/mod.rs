//! Spells a tree. Each method returns `None` where the name makes no sense or is too large.

mod declarator;
mod function;
mod template;

use std::fmt::Write;
use std::ops::Range;

use crate::MAX_DEPTH;
use crate::tree::{Id, List, Node, Tree};
use template::Scope;

/// A name can refer to its own parts, and so grow exponentially. These bound the sum of the nodes
/// visited and the bytes written: for each mangled byte, and in all.
const WORK_PER_BYTE: usize = 1 << 10;
const MAX_WORK: usize = 1 << 22;

struct Printer<'a> {
    tree: &'a Tree<'a>,
    text: String,
    /// Where each name that holds no template parameter has been printed, to copy it from there.
    printed: Vec<Range<u32>>,
    parameters_seen: usize,
    /// Where the text ended when a list last ended in an empty pack.
    empty_pack_at: usize,
    depth: u32,
    work_left: usize,
}

pub(crate) fn symbol(tree: &Tree, root: Id, mangled_length: usize) -> Option<String> {
    let mut printer = Printer {
        tree,
        text: String::with_capacity(mangled_length * 3),
        printed: vec![0..0; tree.len()],
        parameters_seen: 0,
        empty_pack_at: 0,
        depth: 0,
        work_left: MAX_WORK.min(mangled_length * WORK_PER_BYTE),
    };
    printer.node(root, &Scope::OUTERMOST)?;
    Some(printer.text)
}

impl Printer<'_> {
    fn step(&mut self) -> Option<()> {
        self.work_left = self.work_left.checked_sub(1).filter(|&left| left > self.text.len())?;
        Some(())
    }

    /// Every recursion goes through here.
    #[inline]
    fn descend<T>(&mut self, part: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.step().filter(|()| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let result = part(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn write(&mut self, text: &str) -> Option<()> {
        self.text.push_str(text);
        Some(())
    }

    #[inline]
    fn node(&mut self, id: Id, scope: &Scope) -> Option<()> {
        match self.tree[id] {
            Node::Text(text) | Node::Identifier(text) | Node::Standard { spelling: text, .. } => {
                self.step().and_then(|()| self.write(text))
            }
            _ => self.descend(|printer| printer.copy_or_spell(id, scope)),
        }
    }

    fn copy_or_spell(&mut self, id: Id, scope: &Scope) -> Option<()> {
        let Range { start, end } = self.printed[id.index()];
        if start < end {
            self.text.extend_from_within(start as usize..end as usize);
            return Some(());
        }
        let (start, parameters_seen) = (self.text.len(), self.parameters_seen);
        self.spell(id, scope)?;
        // What follows an empty pack is spaced differently, which a copy would not tell.
        if self.parameters_seen == parameters_seen && self.empty_pack_at != self.text.len() {
            self.printed[id.index()] = start as u32..self.text.len() as u32;
        }
        Some(())
    }

    fn spell(&mut self, id: Id, scope: &Scope) -> Option<()> {
        match self.tree[id] {
            Node::Text(_) | Node::Identifier(_) | Node::Standard { .. } => self.node(id, scope),
            Node::Number(number) => write!(self.text, "{number}").ok(),
            Node::Form(pattern, parts) | Node::Primary(pattern, parts) => {
                self.form(pattern, parts, scope)
            }
            Node::Sequence(items) => self.list(items, scope),
            Node::Nested { prefix, name } | Node::Local { function: prefix, name } => {
                self.joined(prefix, "::", name, scope)
            }
            Node::Tagged { name, tag } => self.joined(name, "", tag, scope),
            Node::Module(inner) | Node::Declaration { kind: inner, .. } => self.node(inner, scope),
            Node::Structor { class, is_destructor } => {
                self.write(if is_destructor { "~" } else { "" })?;
                self.node(class, scope)
            }
            Node::Conversion(target) => {
                self.write("operator ")?;
                self.node(target, scope)
            }
            Node::Closure { declarations, parameters, number } => {
                self.closure(declarations, parameters, number, scope)
            }
            Node::Function { name, signature, constraint } => {
                self.function(name, signature, constraint, scope)
            }
            Node::Template { name, arguments, .. } => self.template(name, arguments, scope),
            Node::Parameter { .. } => self.parameter(id, scope),
            Node::Expansion(pattern) => self.expansion(pattern, scope),
            Node::Fold(fold) => self.node(fold, &scope.at_element(None)),
            Node::PackLength(items) => self.pack_length(items, scope),
            Node::Qualified(..)
            | Node::Pointer(_)
            | Node::Reference { .. }
            | Node::MemberPointer { .. }
            | Node::Array { .. }
            | Node::Signature { .. } => self.declarator(id, scope),
        }
    }

    #[inline]
    fn joined(&mut self, first: Id, separator: &str, second: Id, scope: &Scope) -> Option<()> {
        self.node(first, scope)?;
        self.write(separator)?;
        self.node(second, scope)
    }

    fn form(&mut self, pattern: &str, parts: List, scope: &Scope) -> Option<()> {
        let mut parts = self.tree[parts].iter();
        pattern.chars().try_for_each(|character| match character {
            '%' => self.node(*parts.next()?, scope),
            '^' => self.operand(*parts.next()?, scope),
            _ => self.text.write_char(character).ok(),
        })
    }

    fn operand(&mut self, id: Id, scope: &Scope) -> Option<()> {
        if let Node::Identifier(_) | Node::Nested { .. } | Node::Primary(..) = self.tree[id] {
            return self.node(id, scope);
        }
        self.write("(")?;
        self.node(id, scope)?;
        self.write(")")
    }

    fn list(&mut self, items: List, scope: &Scope) -> Option<()> {
        let start = self.text.len();
        for &item in &self.tree[items] {
            let end = self.text.len();
            if end > start {
                self.write(", ")?;
            }
            let item_start = self.text.len();
            self.node(item, scope)?;
            if self.text.len() == item_start && end > start {
                self.text.truncate(end);
                self.empty_pack_at = end;
            }
        }
        Some(())
    }
}
