//! Templates: what a parameter stands for, and the expansion of packs.

use std::fmt::Write;

use super::Printer;
use crate::tree::{Id, List, Node};

/// What the template parameters in a part of a name refer to.
#[derive(Clone, Copy)]
pub(super) enum Bindings {
    Nothing,
    Arguments(List),
    /// A lambda's own parameters, which are shown by name.
    Closure {
        declarations: List,
    },
    /// A requires-clause counts levels from the outermost template. Only the function's own level
    /// is known, since a class's parameters may be those of a partial specialization.
    Constraint {
        arguments: List,
        level: u32,
    },
}

/// An argument is printed in the scope outside that of its parameter, so there can be no cycle.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    bindings: Bindings,
    /// Which element of each pack is meant, within an expansion.
    element: Option<usize>,
    outer: Option<&'a Scope<'a>>,
}

impl Scope<'_> {
    pub(super) const OUTERMOST: Self =
        Self { bindings: Bindings::Nothing, element: None, outer: None };

    pub(super) fn inner(&self, bindings: Bindings) -> Scope<'_> {
        Scope { bindings, element: None, outer: Some(self) }
    }

    pub(super) fn at_element(&self, element: Option<usize>) -> Self {
        Self { element, ..*self }
    }
}

impl Printer<'_> {
    pub(super) fn template(&mut self, name: Id, arguments: List, scope: &Scope) -> Option<()> {
        // The type of a conversion operator refers to the arguments that follow it.
        if let Node::Conversion(_) = self.tree[self.tree.unqualified(name)] {
            self.node(name, &scope.inner(Bindings::Arguments(arguments)))?;
        } else {
            self.node(name, scope)?;
        }
        self.write(if self.text.ends_with('<') { " <" } else { "<" })?;
        self.list(arguments, scope)?;
        // GNU leaves out this space after an empty pack.
        let is_spaced = self.text.ends_with('>') && self.empty_pack_at != self.text.len();
        self.write(if is_spaced { " >" } else { ">" })
    }

    /// The argument of a parameter, which may be a whole pack.
    fn argument(&mut self, level: u32, index: u32, scope: &Scope) -> Option<Id> {
        self.parameters_seen += 1;
        let arguments = match scope.bindings {
            Bindings::Arguments(arguments) => arguments,
            Bindings::Constraint { arguments, level: own } if level == own => arguments,
            _ => return None,
        };
        self.tree[arguments].get(index as usize).copied()
    }

    /// What `id` stands for if it is a parameter with an argument, or else `id` itself.
    #[inline]
    pub(super) fn resolve<'s>(
        &mut self,
        mut id: Id,
        mut scope: &'s Scope<'s>,
    ) -> Option<(Id, &'s Scope<'s>)> {
        while let Node::Parameter { level, index } = self.tree[id]
            && let Some(argument) = self.argument(level, index, scope)
        {
            self.step()?;
            id = match (self.tree[argument], scope.element) {
                (Node::Sequence(pack), Some(element)) => *self.tree[pack].get(element)?,
                _ => argument,
            };
            scope = scope.outer?;
        }
        Some((id, scope))
    }

    pub(super) fn parameter(&mut self, id: Id, scope: &Scope) -> Option<()> {
        let (id, scope) = self.resolve(id, scope)?;
        let Node::Parameter { index, .. } = self.tree[id] else { return self.node(id, scope) };
        match scope.bindings {
            Bindings::Closure { declarations } => self.declared_name(declarations, index as usize),
            Bindings::Constraint { .. } => write!(self.text, "$T{index}").ok(),
            Bindings::Nothing | Bindings::Arguments(_) => None,
        }
    }

    pub(super) fn declared_name(&mut self, declarations: List, index: usize) -> Option<()> {
        match self.tree[declarations].get(index).map(|&id| self.tree[id]) {
            Some(Node::Declaration { stem, .. }) => write!(self.text, "{stem}{index}").ok(),
            _ => write!(self.text, "auto:{}", index as u64 + 1).ok(),
        }
    }

    pub(super) fn expansion(&mut self, pattern: Id, scope: &Scope) -> Option<()> {
        let Some(length) = self.find_pack(pattern, scope)? else {
            self.operand(pattern, scope)?;
            return self.write("...");
        };
        (0..length).try_for_each(|element| {
            self.write(if element > 0 { ", " } else { "" })?;
            self.node(pattern, &scope.at_element(Some(element)))
        })
    }

    pub(super) fn pack_length(&mut self, items: List, scope: &Scope) -> Option<()> {
        let mut total = 0;
        for &item in &self.tree[items] {
            self.step()?;
            let Node::Expansion(pattern) = self.tree[item] else {
                total += 1;
                continue;
            };
            let Some(length) = self.find_pack(pattern, scope)? else {
                self.write("sizeof...(")?;
                match self.tree[items] {
                    [_] => self.node(pattern, scope)?,
                    _ => self.list(items, scope)?,
                }
                return self.write(")");
            };
            total += length;
        }
        write!(self.text, "{total}").ok()
    }

    /// The length of the first pack that an expansion of `id` would expand, if that is known.
    fn find_pack(&mut self, id: Id, scope: &Scope) -> Option<Option<usize>> {
        let tree = self.tree;
        let (first, list, last) = match tree[id] {
            Node::Parameter { level, index } => {
                return Some(match self.argument(level, index, scope).map(|id| tree[id]) {
                    Some(Node::Sequence(pack)) => Some(tree[pack].len()),
                    _ => None,
                });
            }
            Node::Form(_, list) | Node::Primary(_, list) | Node::Sequence(list) => {
                (None, list, None)
            }
            Node::Template { name, arguments, .. } => (Some(name), arguments, None),
            Node::Signature { result, parameters, suffix, .. } => (result, parameters, suffix),
            Node::Array { element, length } => (length, List::default(), Some(element)),
            Node::Nested { prefix: first, name: last }
            | Node::Local { function: first, name: last }
            | Node::MemberPointer { class: first, target: last } => {
                (Some(first), List::default(), Some(last))
            }
            Node::Tagged { name: inner, .. }
            | Node::Function { name: inner, .. }
            | Node::Conversion(inner)
            | Node::Qualified(inner, _)
            | Node::Pointer(inner)
            | Node::Reference { target: inner, .. } => (Some(inner), List::default(), None),
            _ => return Some(None),
        };
        for &part in first.iter().chain(&tree[list]).chain(&last) {
            if let Some(length) = self.descend(|printer| printer.find_pack(part, scope))? {
                return Some(Some(length));
            }
        }
        Some(None)
    }
}
