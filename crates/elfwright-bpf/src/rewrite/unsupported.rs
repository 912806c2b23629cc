//! Explains the C that BPF cannot express. What a back end can do changes between versions, so
//! this is asked only once a compile has failed.

use super::Rewriter;
use crate::ir::{Binary, Callee, Function, Instruction, Op, REGISTER_BITS, bits_of};
use crate::{Code, Diagnostic};

const MAX_ARGUMENTS: usize = 5;

/// What is wrong, and the fix.
type Problem = (String, &'static str);

impl Rewriter<'_> {
    pub(crate) fn unsupported(&self) -> Vec<Diagnostic> {
        let mut found: Vec<Diagnostic> = Vec::new();
        for (id, function) in self.module.functions.iter().enumerate() {
            let in_body = function.instructions.iter().map(in_instruction).enumerate();
            for (index, problem) in [(0, in_signature(function))].into_iter().chain(in_body) {
                let Some((message, help)) = problem else { continue };
                let error = Diagnostic::error(Code::Unsupported, message)
                    .at(self.location(id, index))
                    .help(help);
                // One line of C is often several instructions with the same fault.
                if !found.last().is_some_and(|last| says_the_same(last, &error)) {
                    found.push(error);
                }
            }
        }
        found
    }
}

fn says_the_same(a: &Diagnostic, b: &Diagnostic) -> bool {
    let line = |it: &Diagnostic| it.location.as_ref().map(|location| location.line);
    a.message == b.message && line(a) == line(b)
}

fn is_wide_integer(ty: &str) -> bool {
    bits_of(ty).is_some_and(|bits| bits > REGISTER_BITS)
}

fn in_signature(function: &Function) -> Option<Problem> {
    let (name, parameters) = (&function.name, &function.instructions[..function.parameter_count]);
    let any_has = |attribute| parameters.iter().any(|it| it.text.contains(attribute));
    let is_wide = |ty: &str| ty.starts_with(['[', '{']) || is_wide_integer(ty);
    let registers: usize = parameters.iter().map(|it| if is_wide(&it.ty) { 2 } else { 1 }).sum();
    Some(if function.is_variadic {
        (
            format!("`{name}` is variadic, and BPF passes arguments only in registers"),
            "pass an array and its length",
        )
    } else if any_has(" sret(") || is_wide(&function.return_type) {
        (
            format!("`{name}` returns more than a register holds"),
            "make it `__always_inline`, or have it fill in a struct through a pointer",
        )
    } else if any_has(" byval(") {
        (
            format!("`{name}` takes a struct by value, and BPF passes arguments only in registers"),
            "pass a pointer, or make it `__always_inline`",
        )
    } else if registers > MAX_ARGUMENTS {
        (
            format!(
                "`{name}` takes more arguments than the {MAX_ARGUMENTS} registers that BPF has for them"
            ),
            "make it `__always_inline`, or pass a pointer to a struct",
        )
    } else {
        return None;
    })
}

fn in_instruction(instruction: &Instruction) -> Option<Problem> {
    const FLOAT: (&str, &str) =
        ("BPF has no floating point", "use scaled integers, or do the arithmetic in user space");
    let (message, help) = match &instruction.op {
        Op::Float => FLOAT,
        Op::Fence => (
            "BPF has no memory barrier",
            "use an atomic operation that returns a value, such as `__sync_val_compare_and_swap`",
        ),
        Op::Atomic { .. } if [", i8 ", ", i16 "].iter().any(|it| instruction.text.contains(it)) => {
            (
                "BPF has atomic operations only on 32 and 64 bits",
                "make the variable a `__u32` or a `__u64`",
            )
        }
        Op::Alloca { is_dynamic: true, .. } => (
            "a BPF frame has a fixed size, so an array's length or an `alloca` cannot vary",
            "declare the largest size that you need",
        ),
        Op::Binary { opcode, right, .. } => match opcode {
            // These become shifts and masks.
            _ if right.integer().is_some_and(|it| it.unsigned_abs().is_power_of_two()) => {
                return None;
            }
            Binary::Multiply
            | Binary::Divide
            | Binary::Remainder
            | Binary::DivideSigned
            | Binary::RemainderSigned
                if is_wide_integer(&instruction.ty) =>
            {
                ("BPF cannot multiply or divide 128-bit numbers", "work on 64-bit halves")
            }
            Binary::DivideSigned | Binary::RemainderSigned => (
                "BPF has no signed division before -mcpu=v4",
                "use unsigned numbers, or pass -mcpu=v4 for clang 18 and kernel 6.6 on",
            ),
            _ => return None,
        },
        Op::Call(call) => match &call.callee {
            Callee::Indirect => (
                "BPF cannot call through a function pointer",
                "call each function by name, or use a tail call",
            ),
            _ if call.name().starts_with("llvm.")
                && matches!(&*instruction.ty, "float" | "double") =>
            {
                FLOAT
            }
            _ if call.name().contains("mul.with.overflow.i64") => (
                "testing a 64-bit product for overflow takes a 128-bit multiplication, which BPF lacks",
                "test the factors against constants first",
            ),
            Callee::Helper(_) if call.arguments.len() > MAX_ARGUMENTS => (
                "a helper takes at most 5 arguments",
                "pass the rest in an array, as `bpf_printk` does for more than three",
            ),
            _ => return None,
        },
        _ => return None,
    };
    Some((message.into(), help))
}
