//! Names in expressions that depend on a template parameter.

use super::{Dialect, Parser};
use crate::tree::{Id, Node};

impl Parser<'_> {
    /// What follows `sr`. gcc writes the qualifier as a type. clang writes its components and then
    /// an `E`, and does not count them as substitutions. Both write `T::A::x` alike and number what
    /// follows differently; that is read as gcc's.
    pub(super) fn qualified_name(&mut self) -> Option<Id> {
        let prefix = if self.peek().is_ascii_digit() && self.dialect != Dialect::Gcc {
            self.dialect = Dialect::Clang;
            self.qualifier_levels()?
        } else {
            self.type_()?
        };
        self.base_name(Some(prefix))
    }

    fn qualifier_levels(&mut self) -> Option<Id> {
        let mut prefix = self.simple_id()?;
        while !self.eat("E") {
            let name = self.simple_id()?;
            prefix = self.tree.add(Node::Nested { prefix, name });
        }
        Some(prefix)
    }

    pub(super) fn simple_id(&mut self) -> Option<Id> {
        let name = self.source_name()?;
        let name = self.with_abi_tags(name)?;
        self.specialized(name)
    }

    /// What follows `.` or `->`.
    pub(super) fn member(&mut self) -> Option<Id> {
        match self.rest() {
            [b's', b'r', ..] | [b'g', b's', ..] | [b'L', ..] => self.expression(),
            _ => self.base_name(None),
        }
    }

    pub(super) fn base_name(&mut self, prefix: Option<Id>) -> Option<Id> {
        let name = if self.peek().is_ascii_digit() {
            self.source_name()?
        } else if self.eat("dn") {
            let class = if self.peek().is_ascii_digit() { self.simple_id() } else { self.type_() }?;
            self.form("~%", &[class])
        } else {
            self.eat("on");
            self.operator_name()?
        };
        let name = self.with_abi_tags(name)?;
        let name = prefix.map_or(name, |prefix| self.tree.add(Node::Nested { prefix, name }));
        self.specialized(name)
    }
}
