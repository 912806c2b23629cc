//! Constants, and the functions and variables that are named as such.

use super::Parser;
use crate::tree::Id;

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        let is_entity = self.eat("_Z") || self.eat("Z");
        let literal = if is_entity { self.mentioned() } else { self.constant() };
        literal.filter(|_| self.eat("E"))
    }

    fn constant(&mut self) -> Option<Id> {
        let code = self.rest();
        let type_ = self.type_()?;
        let sign = if self.eat("n") { "-" } else { "" };
        let digits = self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'_'))?;
        let integer = match (code, sign, digits) {
            // A string's characters are not mangled.
            ([b'A', ..], "", "") => return Some(self.form("\"<%>\"", &[type_])),
            ([b'D', b'n', ..] | [b'U' | b'N' | b'Z' | b'S', ..], "", "") => return Some(type_),
            (_, _, "") => return None,
            ([b'b', ..], "", "0") => return Some(self.text("false")),
            ([b'b', ..], "", "1") => return Some(self.text("true")),
            ([b'i', ..], ..) => Some("%%"),
            ([b'j', ..], ..) => Some("%%u"),
            ([b'l', ..], ..) => Some("%%l"),
            ([b'm', ..], ..) => Some("%%ul"),
            ([b'x', ..], ..) => Some("%%ll"),
            ([b'y', ..], ..) => Some("%%ull"),
            _ => None,
        };
        let (sign, digits) = (self.text(sign), self.text(digits));
        let is_float = matches!(code, [b'f' | b'd' | b'e' | b'g', ..] | [b'D', b'h' | b'F', ..]);
        Some(match integer {
            Some(pattern) => self.form(pattern, &[sign, digits]),
            None if is_float => self.form("(%)%[%]", &[type_, sign, digits]),
            None => self.form("(%)%%", &[type_, sign, digits]),
        })
    }
}
