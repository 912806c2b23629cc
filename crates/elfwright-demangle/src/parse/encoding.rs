//! Whole symbols: functions, data, and what the compiler makes for them.

use super::{Parser, Rule};
use crate::tree::{Id, Node};

/// Where a function is named, which decides whether its return type is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Symbol,
    /// In a thunk's name or a template argument.
    Mentioned,
    /// Before a name that is local to it.
    Enclosing,
}

impl<'a> Parser<'a> {
    pub(super) fn symbol(&mut self) -> Option<Id> {
        let mut symbol = self.encoding(Role::Symbol)?;
        while self.peek() == b'.' {
            let suffix = self.clone_suffix()?;
            symbol = self.form("% [clone %]", &[symbol, suffix]);
        }
        if self.peek() == b'@' {
            let version = self.take(self.rest().len())?;
            let version = self.text(version);
            symbol = self.form("%%", &[symbol, version]);
        }
        self.rest().is_empty().then_some(symbol)
    }

    /// Such as `.cold` or `.isra.0`.
    fn clone_suffix(&mut self) -> Option<Id> {
        let start = self.position;
        self.expect(".")?;
        self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .filter(|word| !word.is_empty())?;
        while let [b'.', b'0'..=b'9', ..] = self.rest() {
            self.position += 1;
            self.take_while(u8::is_ascii_alphanumeric)?;
        }
        Some(self.text(&self.text[start..self.position]))
    }

    pub(super) fn encoding(&mut self, role: Role) -> Option<Id> {
        self.descend(|parser| match parser.peek() {
            b'T' | b'G' => parser.special_name(),
            _ => parser.function_or_data(role),
        })
    }

    pub(super) fn mentioned(&mut self) -> Option<Id> {
        self.encoding(Role::Mentioned)
    }

    fn function_or_data(&mut self, role: Role) -> Option<Id> {
        let (name, this) = self.member_name()?;
        if matches!(self.peek(), 0 | b'E' | b'.' | b'@') {
            return Some(name);
        }
        let suffix = self.optional("Ua9enable_ifI", |parser| {
            parser.form_of(" [enable_if:%]", &[Self::argument_sequence])
        })?;
        let has_result = self.tree.specialization(name).is_some()
            && !matches!(
                self.tree[self.tree.unqualified(name)],
                Node::Structor { .. } | Node::Conversion(_)
            );
        let result = if has_result { Some(self.type_()?) } else { None };
        let result = result.filter(|_| match role {
            Role::Symbol => true,
            Role::Mentioned => !matches!(self.tree[name], Node::Local { .. }),
            Role::Enclosing => false,
        });
        let mut parameters = self.parameters()?;
        if this.is_explicit {
            let mut marked = self.tree[parameters].to_vec();
            let first = marked.first_mut()?;
            *first = self.form("this %", &[*first]);
            parameters = self.tree.add_list(&marked);
        }
        let qualifiers = this.qualifiers;
        let signature = self.tree.add(Node::Signature { result, parameters, suffix, qualifiers });
        let constraint = self.optional("Q", Self::expression)?;
        Some(self.tree.add(Node::Function { name, signature, constraint }))
    }

    fn special_name(&mut self) -> Option<Id> {
        let (pattern, rule): (_, Rule<'a>) = match self.take(2)? {
            "TV" => ("vtable for %", Self::type_),
            "TT" => ("VTT for %", Self::type_),
            "TI" => ("typeinfo for %", Self::type_),
            "TS" => ("typeinfo name for %", Self::type_),
            "TF" => ("typeinfo fn for %", Self::type_),
            "TC" => ("construction vtable for %", Self::base_in_derived),
            "TH" => ("TLS init function for %", Self::name),
            "TW" => ("TLS wrapper function for %", Self::name),
            "TA" => ("template parameter object for %", Self::template_argument),
            "Th" => {
                self.offsets(b'h').map(|()| ("non-virtual thunk to %", Self::mentioned as _))?
            }
            "Tv" => self.offsets(b'v').map(|()| ("virtual thunk to %", Self::mentioned as _))?,
            "Tc" => ("covariant return thunk to %", Self::covariant_target),
            "GV" => ("guard variable for %", Self::name),
            "GR" => ("reference temporary %", Self::temporary),
            "GA" => ("hidden alias for %", Self::mentioned),
            "GI" => ("initializer for module %", |parser| parser.module(None)?),
            "GT" if self.eat("t") => ("transaction clone for %", Self::mentioned),
            "GT" if self.eat("n") => ("non-transaction clone for %", Self::mentioned),
            _ => return None,
        };
        self.form_of(pattern, &[rule])
    }

    /// Skips a thunk's offset, or the two of a virtual one.
    fn offsets(&mut self, kind: u8) -> Option<()> {
        let count = match kind {
            b'h' => 1,
            b'v' => 2,
            _ => return None,
        };
        (0..count).try_for_each(|_| {
            self.eat("n");
            self.take_while(u8::is_ascii_digit)?;
            self.expect("_")
        })
    }

    fn covariant_target(&mut self) -> Option<Id> {
        for _ in 0..2 {
            let kind = self.next()?;
            self.offsets(kind)?;
        }
        self.mentioned()
    }

    fn base_in_derived(&mut self) -> Option<Id> {
        let derived = self.type_()?;
        self.offsets(b'h')?;
        let base = self.type_()?;
        Some(self.form("%-in-%", &[base, derived]))
    }

    fn temporary(&mut self) -> Option<Id> {
        let name = self.name()?;
        // Old compilers wrote no index.
        let index = self.index(36).unwrap_or(0);
        let index = self.tree.add(Node::Number(index));
        Some(self.form("#% for %", &[index, name]))
    }
}
