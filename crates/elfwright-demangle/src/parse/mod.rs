//! Recursive descent over the ABI's grammar. This file has the cursor, and each other file an area
//! of the grammar. A rule returns `None` where the name does not follow it.

mod encoding;
mod expression;
mod literal;
mod name;
mod operator;
mod template;
mod types;
mod unresolved;

use crate::MAX_DEPTH;
use crate::tree::{Id, List, Node, Tree};

/// Bounds the memory that one name takes.
const MAX_LENGTH: usize = 1 << 20;
/// Bounds the work on a name that makes the parser go back again and again.
const STEPS_PER_BYTE: usize = 8;

/// The compilers mangle `A<T>::x` in an expression differently, and nothing says which one it was.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Unknown,
    Clang,
    Gcc,
}

struct Parser<'a> {
    text: &'a str,
    position: usize,
    tree: Tree<'a>,
    /// What `S_`, `S0_` and so on refer to.
    substitutions: Vec<Id>,
    /// The items of the lists that are still open.
    pending: Vec<Id>,
    dialect: Dialect,
    /// Whether template arguments after this type may be those of a conversion operator.
    in_conversion: bool,
    depth: u32,
    steps_left: usize,
}

/// The tree of a whole symbol, and its root.
pub(crate) fn symbol(name: &str) -> Option<(Tree<'_>, Id)> {
    let text = name.strip_prefix("_Z").filter(|text| text.len() <= MAX_LENGTH)?;
    let mut parser = Parser::new(text, Dialect::Unknown);
    let mut root = parser.symbol();
    if root.is_none() && parser.dialect == Dialect::Clang {
        parser = Parser::new(text, Dialect::Gcc);
        root = parser.symbol();
    }
    Some((parser.tree, root?))
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, dialect: Dialect) -> Self {
        Self {
            text,
            position: 0,
            tree: Tree::with_capacity(text.len() / 4 + 12),
            substitutions: Vec::with_capacity(text.len() / 8 + 8),
            pending: Vec::with_capacity(32),
            dialect,
            in_conversion: false,
            depth: 0,
            steps_left: STEPS_PER_BYTE * text.len(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// The next byte, or 0 at the end.
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.position).copied().unwrap_or(0)
    }

    fn next(&mut self) -> Option<u8> {
        let byte = *self.text.as_bytes().get(self.position)?;
        self.position += 1;
        Some(byte)
    }

    #[inline]
    fn eat(&mut self, code: &str) -> bool {
        let is_next = self.rest().starts_with(code.as_bytes());
        if is_next {
            self.position += code.len();
        }
        is_next
    }

    #[inline]
    fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken = self.text.get(self.position..self.position.checked_add(length)?)?;
        self.position += length;
        Some(taken)
    }

    fn take_while(&mut self, belongs: impl Fn(&u8) -> bool) -> Option<&'a str> {
        self.take(self.rest().iter().take_while(|byte| belongs(byte)).count())
    }

    fn number(&mut self, radix: u32) -> Option<u32> {
        let (start, mut number) = (self.position, 0u32);
        while let Some(digit) = char::from(self.peek()).to_digit(radix) {
            number = number.checked_mul(radix)?.checked_add(digit)?;
            self.position += 1;
        }
        (self.position > start).then_some(number)
    }

    /// `_` is 0, `0_` is 1, and so on.
    fn index(&mut self, radix: u32) -> Option<u32> {
        let index = if self.peek() == b'_' { 0 } else { self.number(radix)?.checked_add(1)? };
        self.expect("_")?;
        Some(index)
    }

    /// An index, as it is shown: from 1.
    fn ordinal(&mut self) -> Option<Id> {
        let number = self.index(10)?.checked_add(1)?;
        Some(self.tree.add(Node::Number(number)))
    }

    /// Every cycle in the grammar goes through here.
    #[inline]
    fn descend<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    fn list(
        &mut self,
        item: impl Fn(&mut Self) -> Option<Id>,
        is_at_end: impl Fn(&mut Self) -> bool,
    ) -> Option<List> {
        let start = self.pending.len();
        while !is_at_end(self) {
            let item = item(self)?;
            self.pending.push(item);
        }
        let list = self.tree.add_list(&self.pending[start..]);
        self.pending.truncate(start);
        Some(list)
    }

    /// Items up to and including `end`.
    fn sequence(&mut self, item: Rule<'a>, end: &str) -> Option<Id> {
        let items = self.list(item, |parser| parser.eat(end))?;
        Some(self.tree.add(Node::Sequence(items)))
    }

    fn text(&mut self, text: &'a str) -> Id {
        self.tree.add(Node::Text(text))
    }

    fn form(&mut self, pattern: &'static str, parts: &[Id]) -> Id {
        let parts = self.tree.add_list(parts);
        self.tree.add(Node::Form(pattern, parts))
    }

    /// A form whose parts come next, one for each rule.
    fn form_of(&mut self, pattern: &'static str, rules: &[Rule<'a>]) -> Option<Id> {
        let start = self.pending.len();
        for rule in rules {
            let part = rule(self)?;
            self.pending.push(part);
        }
        let parts = self.tree.add_list(&self.pending[start..]);
        self.pending.truncate(start);
        Some(self.tree.add(Node::Form(pattern, parts)))
    }

    /// What `rule` reads after `code`, if that comes next.
    #[inline]
    fn optional(&mut self, code: &str, rule: Rule<'a>) -> Option<Option<Id>> {
        if self.eat(code) { rule(self).map(Some) } else { Some(None) }
    }

    fn substitutable(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }
}

type Rule<'a> = fn(&mut Parser<'a>) -> Option<Id>;
