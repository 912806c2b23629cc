//! What the definition of one of the author's maps says.

use crate::ir::{Module, Node, Operand};

#[derive(Clone, Copy)]
pub(super) struct MapDefinition<'a>(Node<'a>);

impl<'a> MapDefinition<'a> {
    pub(super) fn of(module: &'a Module, map: &Operand) -> Option<Self> {
        let expression =
            module.metadata.get(module.globals.get(map.global()?)?.attachment("!dbg")?)?;
        expression.child("var")?.child("type")?.bare().map(Self)
    }

    /// The size of `T` in `__type(name, T)`.
    pub(super) fn type_size(self, name: &str) -> Option<u64> {
        Some(self.attribute(name)?.integer("size") / 8)
    }

    /// The `N` of `__uint(name, N)`.
    pub(super) fn number(self, name: &str) -> Option<u64> {
        self.attribute(name)?.dimensions().next()
    }

    fn attribute(self, name: &str) -> Option<Node<'a>> {
        let mut members = self.0.children("elements");
        members.find(|it| it.name().is_some_and(|it| it == name)).and_then(Node::pointee)
    }
}
