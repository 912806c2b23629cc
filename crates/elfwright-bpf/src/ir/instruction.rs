//! One instruction, parsed as far as the passes need.

use std::collections::HashMap;

use super::syntax::{attachment, last_parentheses, skip_to_type, split, take_type, take_word};
use crate::helpers::Helper;

/// Constant expressions nest no deeper in real code.
const MAX_NESTING: u8 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) text: String,
    /// The value that it defines, with the `%`; empty if there is none.
    pub(crate) name: String,
    /// That value's type, where the text gives it.
    pub(crate) ty: String,
    pub(crate) op: Op,
    pub(crate) debug_location: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    /// Not a real instruction: it stands for a parameter, so that every value has an index.
    Parameter,
    Label,
    Alloca {
        allocated: String,
        is_dynamic: bool,
    },
    Load {
        address: Operand,
    },
    Store {
        value: Operand,
        address: Operand,
    },
    Atomic {
        address: Operand,
    },
    Offset {
        element: String,
        base: Operand,
        indices: Vec<Operand>,
    },
    /// Also `freeze` and `extractvalue`.
    Cast {
        opcode: String,
        value: Operand,
    },
    Binary {
        opcode: String,
        left: Operand,
        right: Operand,
    },
    Compare {
        predicate: String,
        left: Operand,
        right: Operand,
    },
    Select {
        condition: Operand,
        values: [Operand; 2],
    },
    /// Each value, and the label that it comes from.
    Phi(Vec<(Operand, usize)>),
    Call(Call),
    /// Any jump. If it has a condition, the first label is where it goes when that holds.
    Branch {
        condition: Option<Operand>,
        labels: Vec<usize>,
    },
    Return(Option<Operand>),
    /// Says that a source variable has this value, or is at this address.
    Variable {
        variable: usize,
        value: Operand,
        is_address: bool,
    },
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) callee: Callee,
    pub(crate) arguments: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    /// With the `@`.
    Named(String),
    Helper(Helper),
    Assembly {
        is_empty: bool,
    },
    Indirect,
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub(crate) ty: String,
    pub(crate) text: String,
    pub(crate) value: Value,
    /// From an `align` attribute; otherwise 1.
    pub(crate) align: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    /// The index of the instruction that defines it.
    Local(usize),
    /// The operand's text is its name.
    Global,
    Integer(i64),
    Expression(Box<Op>),
    Other,
}

impl Op {
    /// What its result or its effect on memory is computed from.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Operand> {
        let operands = match self {
            Self::Load { address } | Self::Atomic { address } => vec![address],
            Self::Store { value, address } => vec![value, address],
            Self::Offset { base, indices, .. } => [base].into_iter().chain(indices).collect(),
            Self::Cast { value, .. } | Self::Return(Some(value)) => vec![value],
            Self::Binary { left, right, .. } | Self::Compare { left, right, .. } => {
                vec![left, right]
            }
            Self::Select { condition, values: [then, otherwise] } => {
                vec![condition, then, otherwise]
            }
            Self::Phi(incoming) => incoming.iter().map(|(value, _)| value).collect(),
            Self::Call(call) => call.arguments.iter().collect(),
            _ => Vec::new(),
        };
        operands.into_iter()
    }
}

impl Operand {
    pub(crate) fn integer(&self) -> Option<i64> {
        if let Value::Integer(number) = self.value { Some(number) } else { None }
    }

    pub(crate) fn local(&self) -> Option<usize> {
        if let Value::Local(index) = self.value { Some(index) } else { None }
    }

    /// The global that it names, through any casts.
    pub(crate) fn global(&self) -> Option<&str> {
        match &self.value {
            Value::Global => Some(&self.text),
            Value::Expression(op) if let Op::Cast { value, .. } = &**op => value.global(),
            _ => None,
        }
    }
}

impl Call {
    /// The name of the function, without the `@`.
    pub(crate) fn name(&self) -> &str {
        if let Callee::Named(name) = &self.callee { &name[1..] } else { "" }
    }
}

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
            "bitcast" | "inttoptr" | "ptrtoint" | "ptrtoaddr" | "addrspacecast" | "zext"
            | "sext" | "trunc" | "freeze" | "extractvalue" => {
                let whole = *parts.first()?;
                let (value, to) = whole.rsplit_once(" to ").unwrap_or((whole, ""));
                (to, Op::Cast { opcode: opcode.into(), value: self.operand(value)? })
            }
            "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
            | "and" | "or" | "xor"
                if self.depth == 0 =>
            {
                (ty, Op::Binary { opcode: opcode.into(), left: operand(0)?, right: second()? })
            }
            "icmp" if self.depth == 0 => {
                let predicate = take_word(rest.trim_start_matches("samesign ")).0.into();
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
            let value =
                self.operand(arguments.get(if kind.ends_with("assign") { 4 } else { 0 })?)?;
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
