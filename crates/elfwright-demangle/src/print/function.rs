//! Functions and lambdas, which bind the template parameters in their signatures.

use std::fmt::Write;

use super::Printer;
use super::declarator::Outside;
use super::template::{Bindings, Scope};
use crate::tree::{Id, List, Node, Qualifiers};

impl Printer<'_> {
    pub(super) fn function(
        &mut self,
        name: Id,
        signature: Id,
        constraint: Option<Id>,
        scope: &Scope,
    ) -> Option<()> {
        let specialization = self.tree.specialization(name);
        let inner = specialization
            .map_or(*scope, |(arguments, _)| scope.inner(Bindings::Arguments(arguments)));
        self.left(signature, &inner, Qualifiers::NONE)?;
        self.node(name, scope)?;
        self.right(signature, &inner, Outside::Nothing)?;

        let (arguments, head_constraint) = specialization.unwrap_or_default();
        for constraint in constraint.into_iter().chain(head_constraint) {
            let level = self.levels(name)? - u32::from(specialization.is_some());
            self.write(" requires ")?;
            self.node(constraint, &scope.inner(Bindings::Constraint { arguments, level }))?;
        }
        Some(())
    }

    /// How many lists of template arguments a name has.
    fn levels(&mut self, id: Id) -> Option<u32> {
        self.descend(|printer| match printer.tree[id] {
            Node::Template { name, .. } => Some(printer.levels(name)? + 1),
            Node::Nested { prefix: name, .. } | Node::Function { name, .. } => printer.levels(name),
            Node::Local { function, name } => {
                Some(printer.levels(function)? + printer.levels(name)?)
            }
            _ => Some(0),
        })
    }

    pub(super) fn closure(
        &mut self,
        declarations: List,
        parameters: List,
        number: u32,
        scope: &Scope,
    ) -> Option<()> {
        let scope = &scope.inner(Bindings::Closure { declarations });
        self.write("{lambda")?;
        for (index, &declaration) in self.tree[declarations].iter().enumerate() {
            self.write(if index == 0 { "<" } else { ", " })?;
            self.node(declaration, scope)?;
            self.write(" ")?;
            self.declared_name(declarations, index)?;
        }
        self.write(if self.tree[declarations].is_empty() { "(" } else { ">(" })?;
        self.list(parameters, scope)?;
        write!(self.text, ")#{number}}}").ok()
    }
}
