//! Types that are written around what they declare, as `void (*` and `)(int)` are.

use super::Printer;
use super::template::Scope;
use crate::tree::{Id, Node, Qualifiers};

/// What a type whose left part has been printed needs next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// It has no right part.
    Plain,
    Function,
    Array,
    /// A parenthesis is open.
    Open,
}

/// What has been derived from the type whose right part is to be printed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outside {
    Nothing,
    Qualifier,
    Pointer,
    Array,
}

impl Printer<'_> {
    pub(super) fn declarator(&mut self, id: Id, scope: &Scope) -> Option<()> {
        match self.left(id, scope, Qualifiers::NONE)? {
            Shape::Plain => Some(()),
            _ => self.right(id, scope, Outside::Nothing),
        }
    }

    /// Leaves out the qualifiers that are `to_come` anyway.
    pub(super) fn left(&mut self, id: Id, scope: &Scope, to_come: Qualifiers) -> Option<Shape> {
        let (id, scope) = self.resolve(id, scope)?;
        self.descend(|printer| match printer.tree[id] {
            Node::Qualified(inner, Qualifiers(own)) => {
                let mut shape = printer.left(inner, scope, Qualifiers(own | to_come.0))?;
                if shape == Shape::Function {
                    shape = printer.open(shape, " ")?;
                }
                printer.qualifiers(Qualifiers(own & !to_come.0));
                Some(shape)
            }
            Node::Pointer(target) => printer.pointer(target, "*", scope),
            Node::Reference { .. } => {
                let (target, scope, symbol) = printer.collapse(id, scope)?;
                printer.pointer(target, symbol, scope)
            }
            Node::MemberPointer { class, target } => printer.member_pointer(class, target, scope),
            Node::Array { element, .. } => {
                printer.left(element, scope, to_come).map(|_| Shape::Array)
            }
            Node::Signature { result: None, .. } => Some(Shape::Function),
            Node::Signature { result: Some(result), .. } => {
                if printer.left(result, scope, Qualifiers::NONE)? == Shape::Plain {
                    printer.write(" ")?;
                }
                Some(Shape::Function)
            }
            _ => printer.node(id, scope).map(|()| Shape::Plain),
        })
    }

    fn pointer(&mut self, target: Id, symbol: &str, scope: &Scope) -> Option<Shape> {
        let shape = self.left(target, scope, Qualifiers::NONE)?;
        let shape = self.open(shape, " (*")?;
        self.write(symbol).map(|()| shape)
    }

    fn member_pointer(&mut self, class: Id, target: Id, scope: &Scope) -> Option<Shape> {
        let shape = self.left(target, scope, Qualifiers::NONE)?;
        let shape = self.open(shape, " ")?;
        self.write(if self.text.ends_with('(') { "" } else { " " })?;
        self.node(class, scope)?;
        self.write("::*").map(|()| shape)
    }

    /// Opens a parenthesis if `shape` needs one. A function's has no space after any of `tight`.
    fn open(&mut self, shape: Shape, tight: &str) -> Option<Shape> {
        match shape {
            Shape::Plain | Shape::Open => return Some(shape),
            Shape::Function if self.text.ends_with(|last| tight.contains(last)) => self.write("("),
            Shape::Function | Shape::Array => self.write(" ("),
        }
        .map(|()| Shape::Open)
    }

    /// A reference to a reference is one reference, and an rvalue reference only if both are.
    fn collapse<'s>(
        &mut self,
        mut id: Id,
        mut scope: &'s Scope<'s>,
    ) -> Option<(Id, &'s Scope<'s>, &'static str)> {
        let mut symbol = "&&";
        while let Node::Reference { target, is_rvalue } = self.tree[id] {
            self.step()?;
            if !is_rvalue {
                symbol = "&";
            }
            (id, scope) = self.resolve(target, scope)?;
        }
        Some((id, scope, symbol))
    }

    pub(super) fn right(&mut self, id: Id, scope: &Scope, outside: Outside) -> Option<()> {
        let (id, scope) = self.resolve(id, scope)?;
        self.descend(|printer| match printer.tree[id] {
            Node::Qualified(inner, _) => {
                let outside =
                    if outside == Outside::Nothing { Outside::Qualifier } else { outside };
                printer.right(inner, scope, outside)
            }
            Node::Pointer(target)
            | Node::Reference { target, .. }
            | Node::MemberPointer { target, .. } => printer.right(target, scope, Outside::Pointer),
            Node::Array { element, length } => {
                printer.write(match outside {
                    Outside::Pointer => ") [",
                    Outside::Array => "[",
                    Outside::Nothing | Outside::Qualifier => " [",
                })?;
                length.map_or(Some(()), |length| printer.node(length, scope))?;
                printer.write("]")?;
                printer.right(element, scope, Outside::Array)
            }
            Node::Signature { result, parameters, suffix, qualifiers } => {
                let is_open = matches!(outside, Outside::Qualifier | Outside::Pointer);
                printer.write(if is_open { ")(" } else { "(" })?;
                printer.list(parameters, scope)?;
                printer.write(")")?;
                suffix.map_or(Some(()), |suffix| printer.node(suffix, scope))?;
                printer.qualifiers(qualifiers);
                result.map_or(Some(()), |result| printer.right(result, scope, Outside::Nothing))
            }
            _ => Some(()),
        })
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) {
        for (bit, (_, spelling)) in Qualifiers::BITS.iter().enumerate() {
            if qualifiers.0 & (1 << bit) != 0 {
                self.text.push_str(spelling);
            }
        }
    }
}
