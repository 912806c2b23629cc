//! Reads one instruction from its text.

use std::collections::HashMap;

use super::instruction::{Call, Callee, Instruction, Op, Operand, Value};
use super::opcode::{Binary, Cast, Predicate};
use super::syntax::{attachment, last_parentheses, skip_to_type, split, take_type, take_word};
use crate::helpers::Helper;

/// Constant expressions nest no deeper in real code.
const MAX_NESTING: u8 = 16;

/// Parses the instructions of one function, given the index of each of its names.
pub(super) struct Parser<'a> {
    pub(super) names: &'a HashMap<&'a str, usize>,
    pub(super) depth: u8,
}

impl Parser<'_> {
    pub(super) fn instruction(&self, text: &str) -> Option<Instruction> {
        let (name, body) = match take_word(text) {
            (name, rest) if name.starts_with('%') => (name, rest.strip_prefix("= ")?),
            _ => ("", text),
        };
        let (ty, op) = match last_parentheses(body).filter(|_| body.starts_with("#dbg_")) {
            Some((record, inside, _)) => {
                ("", self.variable(record, &split(inside, b',').collect::<Vec<_>>()))
            }
            None => self.operation(body)?,
        };
        let debug_location = attachment(text, ", !dbg");
        Some(Instruction {
            text: text.into(),
            name: name.into(),
            ty: ty.into(),
            op,
            debug_location,
        })
    }

    fn operation<'t>(&self, body: &'t str) -> Option<(&'t str, Op)> {
        let (opcode, rest) = take_word(body);
        let parts: Vec<_> =
            split(skip_to_type(rest), b',').filter(|it| !it.starts_with('!')).collect();
        let operand = |index: usize| self.operand(parts.get(index)?);
        let ty = take_type(parts.first().unwrap_or(&"")).0;
        let second = || self.value(ty, parts.get(1)?);
        Some(match opcode {
            "tail" | "musttail" | "notail" => return self.call(take_word(rest).1),
            "call" => return self.call(rest),
            "alloca" => {
                let is_dynamic = parts.get(1).is_some_and(|it| !it.starts_with("align"));
                ("", Op::Alloca { allocated: ty.into(), is_dynamic })
            }
            "load" => (ty, Op::Load { address: operand(1)? }),
            "store" => ("", Op::Store { value: operand(0)?, address: operand(1)? }),
            "atomicrmw" | "cmpxchg" => ("", Op::Atomic { address: operand(0)? }),
            "getelementptr" => {
                let indices = (2..parts.len()).map(operand).collect::<Option<_>>()?;
                ("", Op::Offset { element: ty.into(), base: operand(1)?, indices })
            }
            _ if let Some(opcode) = Cast::named(opcode) => {
                let whole = *parts.first()?;
                let (value, to) = whole.rsplit_once(" to ").unwrap_or((whole, ""));
                (to, Op::Cast { opcode, value: self.operand(value)? })
            }
            _ if self.depth == 0
                && let Some(opcode) = Binary::named(opcode) =>
            {
                (ty, Op::Binary { opcode, left: operand(0)?, right: second()? })
            }
            "icmp" if self.depth == 0 => {
                let predicate =
                    Predicate::named(take_word(rest.trim_start_matches("samesign ")).0)?;
                ("i1", Op::Compare { predicate, left: operand(0)?, right: second()? })
            }
            "select" => {
                let values = [operand(1)?, operand(2)?];
                (take_type(parts[1]).0, Op::Select { condition: operand(0)?, values })
            }
            "phi" => {
                let incoming = |(index, part): (usize, &&str)| {
                    let pair = if index == 0 { take_type(part).1 } else { part };
                    let (value, label) =
                        pair.strip_prefix("[ ")?.strip_suffix(" ]")?.rsplit_once(", ")?;
                    Some((self.value(ty, value)?, *self.names.get(label)?))
                };
                (ty, Op::Phi(parts.iter().enumerate().map(incoming).collect::<Option<_>>()?))
            }
            "br" | "switch" | "indirectbr" | "callbr" | "unreachable" => {
                let targets =
                    rest.split("label ").skip(1).filter_map(|it| it.split([',', ' ', ']']).next());
                let labels =
                    targets.map(|label| self.names.get(label).copied()).collect::<Option<_>>()?;
                (
                    "",
                    Op::Branch {
                        condition: operand(0).filter(|_| opcode == "br" && ty == "i1"),
                        labels,
                    },
                )
            }
            "ret" => ("", Op::Return(operand(0).filter(|_| ty != "void"))),
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg" | "fcmp" => ("", Op::Float),
            "fptosi" | "fptoui" | "sitofp" | "uitofp" | "fpext" | "fptrunc" => ("", Op::Float),
            "fence" => ("", Op::Fence),
            _ => ("", Op::Other),
        })
    }

    fn call<'t>(&self, text: &'t str) -> Option<(&'t str, Op)> {
        let (head, arguments, _) = last_parentheses(text)?;
        let (ty, callee) = take_type(skip_to_type(head));
        let signature = last_parentheses(ty)
            .filter(|(.., after)| after.is_empty() && !ty.starts_with("ptr addr"));
        let ty = signature.map_or(ty, |(result, ..)| result.trim_end());
        if let Some(intrinsic) = callee.strip_prefix("@llvm.dbg.") {
            let arguments = split(arguments, b',').map(|it| it.trim_start_matches("metadata "));
            return Some(("", self.variable(intrinsic, &arguments.collect::<Vec<_>>())));
        }
        let callee = match callee.strip_prefix("asm ") {
            Some(assembly) => Callee::Assembly { is_empty: assembly.split('"').nth(1) == Some("") },
            None => match &self.value("", callee)? {
                named if let Some(name) = named.global() => Callee::Named(name.into()),
                Operand { value: Value::Expression(op), .. }
                    if let Op::Cast { value, .. } = &**op
                        && let Some(number) = value.integer() =>
                {
                    Callee::Helper(Helper(number as u32))
                }
                _ => Callee::Indirect,
            },
        };
        let arguments = split(arguments, b',').map(|it| self.operand(it)).collect::<Option<_>>()?;
        Some((ty, Op::Call(Call { callee, arguments })))
    }

    /// A debug record, or the intrinsic that came before records did.
    fn variable(&self, kind: &str, arguments: &[&str]) -> Op {
        let parse = || {
            // An `assign` starts with the value that is stored, and has the address further on.
            const ADDRESS_OF_ASSIGN: usize = 4;
            let position = if kind.ends_with("assign") { ADDRESS_OF_ASSIGN } else { 0 };
            let value = self.operand(arguments.get(position)?)?;
            let variable = arguments.get(1)?.strip_prefix('!')?.parse().ok()?;
            Some(Op::Variable { variable, value, is_address: !kind.ends_with("value") })
        };
        parse().unwrap_or(Op::Other)
    }

    /// A type, any attributes, and a value.
    fn operand(&self, text: &str) -> Option<Operand> {
        let ((ty, mut rest), mut align) = (take_type(text), 1);
        loop {
            let (word, after) = take_word(rest);
            if word == "align" {
                let (number, after) = take_word(after);
                (align, rest) =
                    (number.parse().ok().filter(|it: &u64| it.is_power_of_two())?, after);
            } else if is_attribute(word, after) {
                rest = after;
            } else {
                // An ordering follows the address of an atomic access.
                let text = if rest.starts_with(['%', '@']) { word } else { rest };
                return Some(Operand { align, ..self.value(ty, text)? });
            }
        }
    }

    fn value(&self, ty: &str, text: &str) -> Option<Operand> {
        let value = match text.as_bytes().first() {
            Some(b'%') => Value::Local(*self.names.get(text)?),
            Some(b'@') => Value::Global,
            _ if let Ok(number) = text.parse() => Value::Integer(number),
            _ if let Some((opcode, inside, _)) =
                last_parentheses(text).filter(|_| self.depth < MAX_NESTING) =>
            {
                let nested = Parser { depth: self.depth + 1, ..*self };
                let op = nested.operation(&format!("{opcode}{inside}")).map(|(_, op)| op);
                op.map_or(Value::Other, |op| Value::Expression(op.into()))
            }
            _ => Value::Other,
        };
        Some(Operand { ty: ty.into(), text: text.into(), value, align: 1 })
    }
}

/// A word that is not the last is an attribute, unless it begins a constant expression.
fn is_attribute(word: &str, rest: &str) -> bool {
    let begins_expression = word == "getelementptr" || rest.starts_with('(');
    word.starts_with(char::is_lowercase) && !rest.is_empty() && !begins_expression
}
