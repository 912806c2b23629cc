//! Expressions, which appear in `decltype`, template arguments and requires-clauses.

use super::operator::{Fixity, operator};
use super::{Parser, Rule};
use crate::tree::{Id, Node, Qualifiers};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Option<Id> {
        self.descend(|parser| match parser.rest() {
            [b'L', ..] => parser.literal(),
            [b'T', ..] => parser.template_parameter().and_then(|name| parser.specialized(name)),
            [b'0'..=b'9', ..] | [b'o' | b'd', b'n', ..] => parser.base_name(None),
            [b'f', b'p', ..] | [b'f', b'L', b'0'..=b'9', ..] => parser.function_parameter(),
            [b'u', ..] => {
                parser.position += 1;
                parser.form_of("%(%)", &[Self::source_name, Self::argument_sequence])
            }
            _ => parser.operation(),
        })
    }

    pub(super) fn ended_expression(&mut self) -> Option<Id> {
        self.expression().filter(|_| self.eat("E"))
    }

    fn expressions(&mut self) -> Option<Id> {
        self.sequence(Self::expression, "E")
    }

    fn operation(&mut self) -> Option<Id> {
        let code = self.take(2)?;
        match Self::regular_operation(code) {
            Some((pattern, rules)) => self.form_of(pattern, rules),
            None => self.irregular_operation(code),
        }
    }

    /// The operations whose parts are printed in the order in which they are mangled.
    fn regular_operation(code: &str) -> Option<(&'static str, &'a [Rule<'a>])> {
        Some(match code {
            "cl" => ("^(%)", &[Self::callee, Self::expressions]),
            "cp" => ("(%)(%)", &[Self::expression, Self::expressions]),
            "ix" => ("^[%]", &[Self::expression, Self::expression]),
            "dt" => ("^.^", &[Self::expression, Self::member]),
            "pt" => ("^->^", &[Self::expression, Self::member]),
            "qu" => ("^?^ : ^", &[Self::expression, Self::expression, Self::expression]),
            // The parentheses keep it from closing a template's arguments.
            "gt" => ("(^>^)", &[Self::expression, Self::expression]),
            "ad" => ("&^", &[Self::addressed]),
            "cv" => ("(%)^", &[Self::type_, Self::converted]),
            "sc" => ("static_cast<%>(%)", &[Self::type_, Self::expression]),
            "dc" => ("dynamic_cast<%>(%)", &[Self::type_, Self::expression]),
            "cc" => ("const_cast<%>(%)", &[Self::type_, Self::expression]),
            "rc" => ("reinterpret_cast<%>(%)", &[Self::type_, Self::expression]),
            "st" => ("sizeof (%)", &[Self::type_]),
            "sz" => ("sizeof ^", &[Self::expression]),
            "at" => ("alignof (%)", &[Self::type_]),
            "az" => ("alignof ^", &[Self::expression]),
            "ti" => ("typeid (%)", &[Self::type_]),
            "te" => ("typeid (%)", &[Self::expression]),
            "nx" => ("noexcept(%)", &[Self::expression]),
            "aw" => ("co_await ^", &[Self::expression]),
            "tw" => ("throw ^", &[Self::expression]),
            "tr" => ("throw", &[]),
            "gs" => ("::%", &[Self::expression]),
            "nw" | "na" => ("new %%%", &[Self::placement, Self::type_, Self::initializer]),
            "dl" => ("delete ^", &[Self::expression]),
            "da" => ("delete[] ^", &[Self::expression]),
            "di" => (".%%", &[Self::source_name, Self::designated]),
            "dx" => ("[%]%", &[Self::expression, Self::designated]),
            "dX" => ("[% ... %]%", &[Self::expression, Self::expression, Self::designated]),
            "rq" => ("requires {%}", &[Self::requirements]),
            "rQ" => ("requires (%) {%}", &[Self::local_parameters, Self::requirements]),
            _ => return None,
        })
    }

    fn irregular_operation(&mut self, code: &str) -> Option<Id> {
        let node = match code {
            "sr" => return self.qualified_name(),
            "fl" | "fr" | "fL" | "fR" => Node::Fold(self.fold(code)?),
            "sp" => Node::Expansion(self.expression()?),
            "sP" => Node::PackLength(self.list(Self::template_argument, |parser| parser.eat("E"))?),
            "sZ" => {
                let pack = Node::Expansion(self.expression()?);
                let pack = self.tree.add(pack);
                Node::PackLength(self.tree.add_list(&[pack]))
            }
            "il" | "tl" => {
                let class = if code == "tl" { self.type_()? } else { self.text("") };
                let items = self.expressions()?;
                Node::Primary("%{%}", self.tree.add_list(&[class, items]))
            }
            "mc" => return self.member_conversion(),
            "so" => return self.subobject(),
            _ => return self.operator_use(code),
        };
        Some(self.tree.add(node))
    }

    fn operator_use(&mut self, code: &str) -> Option<Id> {
        let (symbol, fixity) = operator(code)?;
        let symbol = self.text(symbol);
        let is_postfix = matches!(code, "pp" | "mm") && !self.eat("_");
        let first = self.expression()?;
        Some(match fixity {
            Fixity::Infix => {
                let second = self.expression()?;
                self.form("^%^", &[first, symbol, second])
            }
            _ if is_postfix => self.form("^%", &[first, symbol]),
            _ => self.form("%^", &[symbol, first]),
        })
    }

    fn fold(&mut self, code: &str) -> Option<Id> {
        let (symbol, first) = (self.operator_symbol()?, self.expression()?);
        Some(match code {
            "fl" => self.form("(...%^)", &[symbol, first]),
            "fr" => self.form("(^%...)", &[first, symbol]),
            _ => {
                let second = self.expression()?;
                self.form("(^%...%^)", &[first, symbol, symbol, second])
            }
        })
    }

    fn function_parameter(&mut self) -> Option<Id> {
        if self.eat("fpT") {
            return Some(self.tree.add(Node::Identifier("this")));
        }
        if self.take(2)? == "fL" {
            self.number(10)?;
            self.expect("p")?;
        }
        self.qualifiers(b"rVK");
        let number = self.ordinal()?;
        let parts = self.tree.add_list(&[number]);
        Some(self.tree.add(Node::Primary("{parm#%}", parts)))
    }

    /// A function that is called is shown without its parameters.
    fn callee(&mut self) -> Option<Id> {
        let callee = self.expression()?;
        let Node::Function { name, signature, .. } = self.tree[callee] else { return Some(callee) };
        Some(match self.tree[signature] {
            Node::Signature { qualifiers, .. } if qualifiers != Qualifiers::NONE => {
                self.tree.add(Node::Qualified(name, qualifiers))
            }
            _ => name,
        })
    }

    /// So is a plain member function whose address is taken.
    fn addressed(&mut self) -> Option<Id> {
        let operand = self.expression()?;
        if let Node::Function { name, signature, .. } = self.tree[operand]
            && let Node::Nested { .. } = self.tree[name]
            && let Node::Signature { qualifiers: Qualifiers::NONE, .. } = self.tree[signature]
        {
            return Some(name);
        }
        Some(operand)
    }

    fn converted(&mut self) -> Option<Id> {
        if self.eat("_") { self.expressions() } else { self.expression() }
    }

    fn placement(&mut self) -> Option<Id> {
        if self.eat("_") {
            return Some(self.text(""));
        }
        self.form_of("(%) ", &[|parser| parser.sequence(Self::expression, "_")])
    }

    fn initializer(&mut self) -> Option<Id> {
        if self.eat("E") {
            Some(self.text(""))
        } else if self.eat("pi") {
            self.form_of("(%)", &[Self::expressions])
        } else {
            self.expression()
        }
    }

    /// What follows a designator: another one, or the value.
    fn designated(&mut self) -> Option<Id> {
        let is_chained = matches!(self.rest(), [b'd', b'i' | b'x' | b'X', ..]);
        self.form_of(if is_chained { "%" } else { "=^" }, &[Self::expression])
    }

    fn subobject(&mut self) -> Option<Id> {
        let (class, whole, offset) = (self.type_()?, self.expression()?, self.offset()?);
        Some(self.form("^.<% at offset %>", &[whole, class, offset]))
    }

    fn member_conversion(&mut self) -> Option<Id> {
        self.form_of("(%)^", &[Self::type_, Self::expression]).filter(|_| self.offset().is_some())
    }

    /// The end of a subobject or a member pointer's conversion.
    fn offset(&mut self) -> Option<Id> {
        let pattern = if self.eat("n") { "-%" } else { "%" };
        let offset = Node::Number(self.number(10).unwrap_or(0));
        // The members of unions on the way, and a mark for one past the end.
        self.take_while(|byte| matches!(byte, b'_' | b'0'..=b'9' | b'p'))?;
        self.expect("E")?;
        let offset = self.tree.add(offset);
        Some(self.form(pattern, &[offset]))
    }

    fn local_parameters(&mut self) -> Option<Id> {
        self.sequence(Self::type_, "_")
    }

    fn requirements(&mut self) -> Option<Id> {
        let mut all = self.text(" ");
        while !self.eat("E") {
            let requirement = match self.next()? {
                b'X' => self.expression_requirement()?,
                b'T' => self.form_of("typename %", &[Self::type_])?,
                b'Q' => self.form_of("requires %", &[Self::expression])?,
                _ => return None,
            };
            all = self.form("%%; ", &[all, requirement]);
        }
        Some(all)
    }

    fn expression_requirement(&mut self) -> Option<Id> {
        let mut requirement = self.expression()?;
        if matches!(self.peek(), b'N' | b'R') {
            let pattern = if self.eat("N") { "{%} noexcept" } else { "{%}" };
            requirement = self.form(pattern, &[requirement]);
        }
        let concept = self.optional("R", Self::name)?;
        Some(concept.map_or(requirement, |concept| self.form("% -> %", &[requirement, concept])))
    }
}
