//! One instruction, parsed as far as the passes need.

use super::opcode::{Binary, Cast, Predicate};
use crate::helpers::Helper;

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
        opcode: Cast,
        value: Operand,
    },
    Binary {
        opcode: Binary,
        left: Operand,
        right: Operand,
    },
    Compare {
        predicate: Predicate,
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
    /// Arithmetic, a comparison or a conversion in floating point.
    Float,
    /// A memory barrier.
    Fence,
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
