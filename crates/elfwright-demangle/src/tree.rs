//! A parsed name. A back-reference shares its node, and a node refers only to earlier ones.

use std::iter::successors;
use std::num::NonZeroU32;
use std::ops::Index;

use crate::MAX_DEPTH;

#[derive(Clone, Copy)]
pub(crate) struct Id(NonZeroU32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct List {
    start: u32,
    end: u32,
}

/// A set of cv-qualifiers and ref-qualifiers.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Qualifiers(pub(crate) u8);

impl Qualifiers {
    pub(crate) const NONE: Self = Self(0);
    /// Each bit's code and spelling, in the order of printing.
    pub(crate) const BITS: [(u8, &str); 5] =
        [(b'K', " const"), (b'V', " volatile"), (b'r', " restrict"), (b'R', " &"), (b'O', " &&")];

    pub(crate) fn of(code: u8) -> Self {
        Self(Self::BITS.iter().position(|&(known, _)| known == code).map_or(0, |bit| 1 << bit))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    /// A built-in type, an operator or a literal's digits.
    Text(&'a str),
    Identifier(&'a str),
    Number(u32),
    /// Text in which each `%` stands for the next part, and each `^` for the next part as an
    /// operand: in parentheses, unless it is a name or a `Primary`.
    Form(&'static str, List),
    /// A `Form` that needs no parentheses as an operand.
    Primary(&'static str, List),
    /// Items with commas between them, such as an argument pack.
    Sequence(List),

    Nested {
        prefix: Id,
        name: Id,
    },
    /// A name that is declared inside a function.
    Local {
        function: Id,
        name: Id,
    },
    /// A name and what follows it, such as an ABI tag.
    Tagged {
        name: Id,
        tag: Id,
    },
    Module(Id),
    /// A class of the standard library that has a code of its own.
    Standard {
        spelling: &'static str,
        class: Id,
    },
    /// A constructor or destructor.
    Structor {
        class: Id,
        is_destructor: bool,
    },
    /// A conversion operator, by its type.
    Conversion(Id),
    Closure {
        declarations: List,
        parameters: List,
        number: u32,
    },
    Function {
        name: Id,
        signature: Id,
        constraint: Option<Id>,
    },

    Template {
        name: Id,
        arguments: List,
        constraint: Option<Id>,
    },
    /// A template parameter. Its meaning depends on where it is printed, as a back-reference can
    /// carry it from one template to another.
    Parameter {
        level: u32,
        index: u32,
    },
    /// A template parameter's declaration, and how the name made up for it starts.
    Declaration {
        kind: Id,
        stem: &'static str,
    },
    Expansion(Id),
    /// An expression that takes each of its packs as a whole.
    Fold(Id),
    /// `sizeof...`, of these arguments and expansions.
    PackLength(List),

    Qualified(Id, Qualifiers),
    Pointer(Id),
    Reference {
        target: Id,
        is_rvalue: bool,
    },
    MemberPointer {
        class: Id,
        target: Id,
    },
    Array {
        element: Id,
        length: Option<Id>,
    },
    Signature {
        result: Option<Id>,
        parameters: List,
        suffix: Option<Id>,
        qualifiers: Qualifiers,
    },
}

pub(crate) struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    items: Vec<Id>,
}

impl<'a> Tree<'a> {
    pub(crate) fn with_capacity(nodes: usize) -> Self {
        Self { nodes: Vec::with_capacity(nodes), items: Vec::with_capacity(nodes) }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(crate) fn add(&mut self, node: Node<'a>) -> Id {
        let id = Id(NonZeroU32::MIN.saturating_add(self.nodes.len() as u32));
        self.nodes.push(node);
        id
    }

    pub(crate) fn add_list(&mut self, items: &[Id]) -> List {
        let start = self.items.len() as u32;
        self.items.extend_from_slice(items);
        List { start, end: self.items.len() as u32 }
    }

    /// The last component of a name, without its template arguments and tags.
    pub(crate) fn unqualified(&self, id: Id) -> Id {
        self.innermost(id, |node| match node {
            Node::Nested { name, .. }
            | Node::Local { name, .. }
            | Node::Tagged { name, .. }
            | Node::Template { name, .. }
            | Node::Standard { class: name, .. } => Some(name),
            _ => None,
        })
    }

    /// The arguments and requires-clause of a name that ends in template arguments.
    pub(crate) fn specialization(&self, id: Id) -> Option<(List, Option<Id>)> {
        let local = |node| if let Node::Local { name, .. } = node { Some(name) } else { None };
        match self[self.innermost(id, local)] {
            Node::Template { arguments, constraint, .. } => Some((arguments, constraint)),
            _ => None,
        }
    }

    /// Stops at a depth that cannot be printed anyway, so that asking often stays cheap.
    fn innermost(&self, id: Id, inner: impl Fn(Node<'a>) -> Option<Id>) -> Id {
        successors(Some(id), |&id| inner(self[id])).take(MAX_DEPTH as usize).last().unwrap_or(id)
    }
}

impl<'a> Index<Id> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.index()]
    }
}

impl Index<List> for Tree<'_> {
    type Output = [Id];

    fn index(&self, list: List) -> &[Id] {
        &self.items[list.start as usize..list.end as usize]
    }
}
