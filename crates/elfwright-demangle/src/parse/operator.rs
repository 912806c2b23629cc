//! Operators, as the names of functions and in expressions.

use std::mem;

use super::Parser;
use crate::tree::{Id, Node};

/// How an operator stands among its operands.
#[derive(Clone, Copy)]
pub(super) enum Fixity {
    Prefix,
    Infix,
    /// It has a syntax of its own.
    Special,
}

pub(super) fn operator(code: &str) -> Option<(&'static str, Fixity)> {
    use Fixity::{Infix, Prefix, Special};
    Some(match code {
        "ps" => ("+", Prefix),
        "ng" => ("-", Prefix),
        "ad" => ("&", Prefix),
        "de" => ("*", Prefix),
        "co" => ("~", Prefix),
        "nt" => ("!", Prefix),
        "pl" => ("+", Infix),
        "mi" => ("-", Infix),
        "ml" => ("*", Infix),
        "dv" => ("/", Infix),
        "rm" => ("%", Infix),
        "an" => ("&", Infix),
        "or" => ("|", Infix),
        "eo" => ("^", Infix),
        "ls" => ("<<", Infix),
        "rs" => (">>", Infix),
        "aS" => ("=", Infix),
        "pL" => ("+=", Infix),
        "mI" => ("-=", Infix),
        "mL" => ("*=", Infix),
        "dV" => ("/=", Infix),
        "rM" => ("%=", Infix),
        "aN" => ("&=", Infix),
        "oR" => ("|=", Infix),
        "eO" => ("^=", Infix),
        "lS" => ("<<=", Infix),
        "rS" => (">>=", Infix),
        "eq" => ("==", Infix),
        "ne" => ("!=", Infix),
        "lt" => ("<", Infix),
        "gt" => (">", Infix),
        "le" => ("<=", Infix),
        "ge" => (">=", Infix),
        "ss" => ("<=>", Infix),
        "aa" => ("&&", Infix),
        "oo" => ("||", Infix),
        "cm" => (",", Infix),
        "ds" => (".*", Infix),
        "pm" => ("->*", Infix),
        "pt" => ("->", Special),
        "pp" => ("++", Special),
        "mm" => ("--", Special),
        "cl" => ("()", Special),
        "ix" => ("[]", Special),
        "qu" => ("?", Special),
        "nw" => (" new", Special),
        "na" => (" new[]", Special),
        "dl" => (" delete", Special),
        "da" => (" delete[]", Special),
        "aw" => (" co_await", Special),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn operator_name(&mut self) -> Option<Id> {
        match self.rest() {
            [b'c', b'v', ..] => {
                self.position += 2;
                let in_conversion = mem::replace(&mut self.in_conversion, true);
                let target = self.type_()?;
                self.in_conversion = in_conversion;
                Some(self.tree.add(Node::Conversion(target)))
            }
            [b'l', b'i', ..] => {
                self.position += 2;
                self.form_of("operator\"\" %", &[Self::source_name])
            }
            [b'v', b'0'..=b'9', ..] => {
                self.position += 2;
                self.form_of("operator %", &[Self::source_name])
            }
            _ => self.form_of("operator%", &[Self::operator_symbol]),
        }
    }

    pub(super) fn operator_symbol(&mut self) -> Option<Id> {
        let (symbol, _) = operator(self.take(2)?)?;
        Some(self.text(symbol))
    }
}
