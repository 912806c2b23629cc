//! Template arguments and parameters.

use std::mem;

use super::Parser;
use crate::tree::{Id, Node};

impl Parser<'_> {
    /// `name`, with its template arguments if some come next.
    pub(super) fn specialized(&mut self, name: Id) -> Option<Id> {
        if !self.eat("I") {
            return Some(name);
        }
        let in_conversion = mem::take(&mut self.in_conversion);
        let arguments =
            self.list(Self::template_argument, |parser| matches!(parser.peek(), b'E' | b'Q'))?;
        let constraint = self.optional("Q", Self::expression)?;
        self.expect("E")?;
        self.in_conversion = in_conversion;
        Some(self.tree.add(Node::Template { name, arguments, constraint }))
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        while self.is_at_declaration() {
            self.declaration()?;
        }
        match self.peek() {
            b'L' => self.expression(),
            b'X' if self.eat("X") => self.ended_expression(),
            // gcc once began a pack with `I`.
            b'J' | b'I' => self.next().and_then(|_| self.descend(Self::argument_sequence)),
            _ => self.type_(),
        }
    }

    pub(super) fn argument_sequence(&mut self) -> Option<Id> {
        self.sequence(Self::template_argument, "E")
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        let level = if self.eat("L") { self.index(10)? } else { 0 };
        let index = self.index(10)?;
        Some(self.tree.add(Node::Parameter { level, index }))
    }

    /// A type that starts with a template parameter.
    pub(super) fn parameter_type(&mut self) -> Option<Id> {
        let parameter = self.template_parameter()?;
        if self.peek() != b'I' {
            return Some(parameter);
        }
        self.substitutable(parameter);
        let (position, known) = (self.position, self.substitutions.len());
        let specialized = self.specialized(parameter)?;
        // In `operator T<int>`, the arguments are the operator's, unless more follow.
        if self.in_conversion && self.peek() != b'I' {
            self.position = position;
            self.substitutions.truncate(known - 1);
            return Some(parameter);
        }
        Some(specialized)
    }

    pub(super) fn is_at_declaration(&self) -> bool {
        matches!(self.rest(), [b'T', b'y' | b'k' | b'n' | b't' | b'p', ..])
    }

    pub(super) fn declaration(&mut self) -> Option<Id> {
        let (kind, stem) = self.declared_kind()?;
        Some(self.tree.add(Node::Declaration { kind, stem }))
    }

    fn declared_kind(&mut self) -> Option<(Id, &'static str)> {
        self.descend(|parser| match parser.take(2)? {
            "Ty" => Some((parser.text("typename"), "$T")),
            "Tk" => Some((parser.name()?, "$T")),
            "Tn" => Some((parser.type_()?, "$N")),
            "Tt" => Some((parser.form_of("template<%> class", &[Self::template_head])?, "$TT")),
            "Tp" => parser.declared_kind().map(|(kind, stem)| (parser.form("%...", &[kind]), stem)),
            _ => None,
        })
    }

    fn template_head(&mut self) -> Option<Id> {
        let declarations = self.list(Self::declaration, |parser| !parser.is_at_declaration())?;
        self.optional("Q", Self::expression)?;
        self.expect("E")?;
        Some(self.tree.add(Node::Sequence(declarations)))
    }
}
