//! Names, and the substitutions that stand for earlier ones.

use super::Parser;
use super::encoding::Role;
use crate::tree::{Id, Node, Qualifiers};

/// What a member function's name says about its object.
#[derive(Default)]
pub(super) struct This {
    pub(super) qualifiers: Qualifiers,
    /// The object is the first parameter.
    pub(super) is_explicit: bool,
}

impl Parser<'_> {
    pub(super) fn name(&mut self) -> Option<Id> {
        self.member_name().map(|(name, _)| name)
    }

    pub(super) fn member_name(&mut self) -> Option<(Id, This)> {
        if self.eat("N") {
            let is_explicit = self.eat("H");
            let qualifiers = self.qualifiers(b"rVKRO");
            Some((self.nested_name()?, This { qualifiers, is_explicit }))
        } else if self.eat("Z") {
            self.descend(Self::local_name)
        } else {
            Some((self.unscoped_name()?.0, This::default()))
        }
    }

    /// Also tells whether the name is new, and not just a substitution.
    pub(super) fn unscoped_name(&mut self) -> Option<(Id, bool)> {
        let (name, is_new) = self.component(None)?;
        if self.peek() != b'I' {
            return Some((name, is_new));
        }
        if is_new {
            self.substitutable(name);
        }
        Some((self.specialized(name)?, true))
    }

    fn nested_name(&mut self) -> Option<Id> {
        let (mut name, mut is_new) = match self.rest() {
            [b'T', ..] => (self.template_parameter()?, true),
            [b'D', b't' | b'T', ..] => (self.type_()?, false),
            _ => self.component(None)?,
        };
        while !self.eat("E") {
            if is_new {
                self.substitutable(name);
            }
            // Marks a variable whose initializer has a lambda.
            self.eat("M");
            (name, is_new) = match self.peek() {
                b'I' => (self.specialized(name)?, true),
                _ => self.component(Some(name))?,
            };
        }
        Some(name)
    }

    /// `prefix` with one more name, and whether that is new.
    fn component(&mut self, mut prefix: Option<Id>) -> Option<(Id, bool)> {
        if prefix.is_none() && self.eat("St") {
            prefix = Some(self.tree.add(Node::Identifier("std")));
        }
        let mut module = None;
        if self.eat("S") {
            let known = self.substitution()?;
            match self.tree[known] {
                Node::Module(_) => module = Some(known),
                _ if prefix.is_some() => return None,
                _ if self.peek() == b'B' => return Some((self.with_abi_tags(known)?, true)),
                _ => return Some((known, false)),
            }
        }
        let module = self.module(module)?;
        let is_friend = self.eat("F");
        let mut name = self.unqualified_name(prefix)?;
        if let Some(module) = module {
            name = self.tagged(name, "@%", &[module]);
        }
        name = self.with_abi_tags(name)?;
        if is_friend {
            name = self.tagged(name, "[friend]", &[]);
        }
        Some((prefix.map_or(name, |prefix| self.tree.add(Node::Nested { prefix, name })), true))
    }

    fn unqualified_name(&mut self, prefix: Option<Id>) -> Option<Id> {
        match self.peek() {
            b'0'..=b'9' => self.source_name(),
            b'a'..=b'z' => self.operator_name(),
            // Internal linkage.
            b'L' if self.eat("L") => self.source_name().filter(|_| self.discriminator().is_some()),
            b'U' if self.eat("Ut") => self.form_of("{unnamed type#%}", &[Self::ordinal]),
            b'U' if self.eat("Ul") => self.descend(Self::closure),
            b'D' if self.eat("DC") => {
                self.form_of("[%]", &[|parser| parser.sequence(Self::source_name, "E")])
            }
            b'C' | b'D' => self.structor(prefix?),
            _ => None,
        }
    }

    pub(super) fn source_name(&mut self) -> Option<Id> {
        let length = self.number(10).filter(|&length| length > 0)?;
        let name = self.take(length as usize)?;
        let is_anonymous = name.starts_with("_GLOBAL__N");
        Some(self.tree.add(Node::Identifier(if is_anonymous {
            "(anonymous namespace)"
        } else {
            name
        })))
    }

    fn structor(&mut self, class: Id) -> Option<Id> {
        let is_destructor = self.next()? == b'D';
        let is_inherited = !is_destructor && self.eat("I");
        self.next().filter(|variant| matches!(variant, b'0'..=b'5'))?;
        let class = if is_inherited { self.type_()? } else { class };
        let class = self.tree.unqualified(class);
        Some(self.tree.add(Node::Structor { class, is_destructor }))
    }

    fn closure(&mut self) -> Option<Id> {
        let declarations = self.list(Self::declaration, |parser| !parser.is_at_declaration())?;
        self.optional("Q", Self::expression)?;
        let parameters = self.parameters()?;
        self.optional("Q", Self::expression)?;
        self.expect("E")?;
        let number = self.index(10)?.checked_add(1)?;
        Some(self.tree.add(Node::Closure { declarations, parameters, number }))
    }

    fn tagged(&mut self, name: Id, pattern: &'static str, parts: &[Id]) -> Id {
        let tag = self.form(pattern, parts);
        self.tree.add(Node::Tagged { name, tag })
    }

    #[inline]
    pub(super) fn with_abi_tags(&mut self, mut name: Id) -> Option<Id> {
        while self.eat("B") {
            let tag = self.source_name()?;
            name = self.tagged(name, "[abi:%]", &[tag]);
        }
        Some(name)
    }

    /// `module`, with any further parts of its name that come next.
    #[inline]
    pub(super) fn module(&mut self, mut module: Option<Id>) -> Option<Option<Id>> {
        while self.eat("W") {
            let pattern = if self.eat("P") { "%:%" } else { "%.%" };
            let part = self.source_name()?;
            let name = module.map_or(part, |parent| self.form(pattern, &[parent, part]));
            let longer = self.tree.add(Node::Module(name));
            module = Some(self.substitutable(longer));
        }
        Some(module)
    }

    fn local_name(&mut self) -> Option<(Id, This)> {
        let mut function = self.encoding(Role::Enclosing)?;
        self.expect("E")?;
        if let Some(argument) = self.optional("d", Self::ordinal)? {
            let name = self.form("{default arg#%}", &[argument]);
            function = self.tree.add(Node::Local { function, name });
        }
        let (name, this) = if self.eat("s") {
            (self.text("string literal"), This::default())
        } else {
            self.member_name()?
        };
        self.discriminator()?;
        Some((self.tree.add(Node::Local { function, name }), this))
    }

    /// Skips the number that tells equal names in one function apart.
    fn discriminator(&mut self) -> Option<()> {
        match self.rest() {
            // Old compilers wrote any number in the short form.
            [b'_', b'0'..=b'9', ..] => {
                self.position += 1;
                self.number(10).map(drop)
            }
            [b'_', b'_', b'0'..=b'9', ..] => {
                self.position += 2;
                self.index(10).map(drop)
            }
            _ => Some(()),
        }
    }

    /// What follows an `S`.
    fn substitution(&mut self) -> Option<Id> {
        if !self.peek().is_ascii_lowercase() {
            let index = self.index(36)?;
            return self.substitutions.get(index as usize).copied();
        }
        let (class, short, full) = match self.next()? {
            b'a' => ("allocator", "std::allocator", None),
            b'b' => ("basic_string", "std::basic_string", None),
            b's' => ("basic_string", "std::string", Some(FULL_STRING)),
            b'i' => ("basic_istream", "std::istream", Some(FULL_ISTREAM)),
            b'o' => ("basic_ostream", "std::ostream", Some(FULL_OSTREAM)),
            b'd' => ("basic_iostream", "std::iostream", Some(FULL_IOSTREAM)),
            _ => return None,
        };
        // A constructor has the name of the class, and not of the typedef.
        let is_before_structor = matches!(self.rest(), [b'C' | b'D', b'0'..=b'5', ..]);
        let spelling = full.filter(|_| is_before_structor).unwrap_or(short);
        let class = self.tree.add(Node::Identifier(class));
        Some(self.tree.add(Node::Standard { spelling, class }))
    }
}

const FULL_STRING: &str = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
const FULL_ISTREAM: &str = "std::basic_istream<char, std::char_traits<char> >";
const FULL_OSTREAM: &str = "std::basic_ostream<char, std::char_traits<char> >";
const FULL_IOSTREAM: &str = "std::basic_iostream<char, std::char_traits<char> >";
