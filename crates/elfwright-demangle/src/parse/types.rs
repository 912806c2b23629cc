//! Types.

use super::Parser;
use crate::tree::{Id, List, Node, Qualifiers};

/// A built-in type at the start of `code`, and the length of its code.
fn builtin(code: &[u8]) -> Option<(&'static str, usize)> {
    let name = match code.first()? {
        b'v' => "void",
        b'w' => "wchar_t",
        b'b' => "bool",
        b'c' => "char",
        b'a' => "signed char",
        b'h' => "unsigned char",
        b's' => "short",
        b't' => "unsigned short",
        b'i' => "int",
        b'j' => "unsigned int",
        b'l' => "long",
        b'm' => "unsigned long",
        b'x' => "long long",
        b'y' => "unsigned long long",
        b'n' => "__int128",
        b'o' => "unsigned __int128",
        b'f' => "float",
        b'd' => "double",
        b'e' => "long double",
        b'g' => "__float128",
        b'z' => "...",
        b'D' => return extended_builtin(&code[1..]).map(|(name, length)| (name, length + 1)),
        _ => return None,
    };
    Some((name, 1))
}

fn extended_builtin(code: &[u8]) -> Option<(&'static str, usize)> {
    const TYPES: [(&str, &str); 18] = [
        ("n", "decltype(nullptr)"),
        ("a", "auto"),
        ("c", "decltype(auto)"),
        ("u", "char8_t"),
        ("s", "char16_t"),
        ("i", "char32_t"),
        ("h", "half"),
        ("f", "decimal32"),
        ("d", "decimal64"),
        ("e", "decimal128"),
        ("F16b", "std::bfloat16_t"),
        ("F16_", "_Float16"),
        ("F32_", "_Float32"),
        ("F64_", "_Float64"),
        ("F128_", "_Float128"),
        ("F32x", "_Float32x"),
        ("F64x", "_Float64x"),
        ("F128x", "_Float128x"),
    ];
    let (known, name) = TYPES.iter().find(|(known, _)| code.starts_with(known.as_bytes()))?;
    Some((name, known.len()))
}

impl Parser<'_> {
    pub(super) fn type_(&mut self) -> Option<Id> {
        if let Some((name, length)) = builtin(self.rest()) {
            self.position += length;
            return Some(self.text(name));
        }
        let (id, is_new) = self.descend(|parser| match parser.peek() {
            b'S' => parser.unscoped_name(),
            _ => Some((parser.compound_type()?, true)),
        })?;
        Some(if is_new { self.substitutable(id) } else { id })
    }

    fn compound_type(&mut self) -> Option<Id> {
        match self.rest() {
            [b'N' | b'Z' | b'W' | b'L' | b'0'..=b'9', ..] | [b'U', b'l' | b't', ..] => self.name(),
            [b'T', b's' | b'u' | b'e', ..] => self.elaborated_type(),
            [b'T', ..] => self.parameter_type(),
            [b'r' | b'V' | b'K', ..] => self.qualified_type(),
            _ if self.is_at_function_type() => self.function_type(Qualifiers::NONE),
            [b'D', ..] => self.extended_type(),
            _ => self.derived_type(),
        }
    }

    fn derived_type(&mut self) -> Option<Id> {
        let node = match self.next()? {
            b'P' => Node::Pointer(self.type_()?),
            code @ (b'R' | b'O') => {
                Node::Reference { is_rvalue: code == b'O', target: self.type_()? }
            }
            b'M' => Node::MemberPointer { class: self.type_()?, target: self.type_()? },
            b'A' => {
                let length = if self.eat("_") { None } else { Some(self.dimension()?) };
                Node::Array { length, element: self.type_()? }
            }
            b'C' => return self.form_of("% _Complex", &[Self::type_]),
            b'G' => return self.form_of("% _Imaginary", &[Self::type_]),
            b'U' => return self.vendor_qualified_type(),
            b'u' => return self.vendor_type(),
            _ => return None,
        };
        Some(self.tree.add(node))
    }

    fn extended_type(&mut self) -> Option<Id> {
        match self.take(2)? {
            "Dp" => self.type_().map(|pattern| self.tree.add(Node::Expansion(pattern))),
            "Dt" | "DT" => self.form_of("decltype (%)", &[Self::ended_expression]),
            "DB" => self.form_of("_BitInt(%)", &[Self::dimension]),
            "DU" => self.form_of("unsigned _BitInt(%)", &[Self::dimension]),
            "Dk" => self.form_of("% auto", &[Self::name]),
            "DK" => self.form_of("% decltype(auto)", &[Self::name]),
            "Dv" => {
                self.eat("_");
                let (length, element) = (self.dimension()?, self.type_()?);
                Some(self.form("% __vector(%)", &[element, length]))
            }
            _ => None,
        }
    }

    fn elaborated_type(&mut self) -> Option<Id> {
        let pattern = match self.take(2)? {
            "Ts" => "struct %",
            "Tu" => "union %",
            _ => "enum %",
        };
        self.form_of(pattern, &[Self::name])
    }

    fn vendor_qualified_type(&mut self) -> Option<Id> {
        let (qualifier, qualified) = (self.simple_id()?, self.type_()?);
        Some(self.form("% %", &[qualified, qualifier]))
    }

    /// With arguments, this is a built-in trait such as `__decay(T)`.
    fn vendor_type(&mut self) -> Option<Id> {
        let name = self.source_name()?;
        let arguments = self.optional("I", Self::argument_sequence)?;
        Some(arguments.map_or(name, |arguments| self.form("%(%)", &[name, arguments])))
    }

    fn dimension(&mut self) -> Option<Id> {
        let digits = self.take_while(u8::is_ascii_digit)?;
        let length = if digits.is_empty() { self.expression()? } else { self.text(digits) };
        self.expect("_").map(|()| length)
    }

    /// Those of `codes` that come next, in that order.
    #[inline]
    pub(super) fn qualifiers(&mut self, codes: &[u8]) -> Qualifiers {
        let mut qualifiers = Qualifiers::NONE;
        for &code in codes {
            if self.peek() == code {
                self.position += 1;
                qualifiers.0 |= Qualifiers::of(code).0;
            }
        }
        qualifiers
    }

    fn qualified_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers(b"rVK");
        if self.is_at_function_type() {
            return self.function_type(qualifiers);
        }
        let qualified = self.type_()?;
        Some(self.tree.add(Node::Qualified(qualified, qualifiers)))
    }

    fn is_at_function_type(&self) -> bool {
        matches!(self.rest(), [b'F', ..] | [b'D', b'o' | b'O' | b'w' | b'x', ..])
    }

    fn function_type(&mut self, mut qualifiers: Qualifiers) -> Option<Id> {
        let mut suffix = None;
        while !self.eat("F") {
            let next = match self.take(2)? {
                "Do" => self.text(" noexcept"),
                "DO" => self.form_of(" noexcept(%)", &[Self::ended_expression])?,
                "Dw" => self.form_of(" throw(%)", &[|parser| parser.sequence(Self::type_, "E")])?,
                "Dx" => self.text(" transaction_safe"),
                _ => return None,
            };
            suffix = Some(suffix.map_or(next, |earlier| self.form("%%", &[next, earlier])));
        }
        // C linkage.
        self.eat("Y");
        let (result, parameters) = (Some(self.type_()?), self.parameters()?);
        qualifiers.0 |= self.qualifiers(b"RO").0;
        self.expect("E")?;
        Some(self.tree.add(Node::Signature { result, parameters, suffix, qualifiers }))
    }

    pub(super) fn parameters(&mut self) -> Option<List> {
        let is_at_end = |parser: &mut Self| {
            matches!(parser.rest(), [] | [b'E' | b'Q' | b'.' | b'@', ..] | [b'R' | b'O', b'E', ..])
        };
        let parameters = self.list(Self::type_, is_at_end)?;
        match self.tree[parameters] {
            [] => None,
            [only] if matches!(self.tree[only], Node::Text("void")) => Some(List::default()),
            _ => Some(parameters),
        }
    }
}
