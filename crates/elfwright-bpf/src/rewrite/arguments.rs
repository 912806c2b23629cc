//! Gives a probe the arguments that it declares after its context, as bcc does.

use std::collections::HashMap;

use super::{Architecture, Change, Produced};
use crate::ir::{Additions, Edits, Function, Instruction, Module, Node, Snippet};
use crate::ir::{REGISTER_BITS, bits_of, is_pointer};
use crate::program_type::ProgramType;
use crate::{Code, Diagnostic};

/// The most that a trampoline passes.
const MAX_TYPED_ARGUMENTS: u64 = 12;
/// The bytes that each argument takes in a context.
const WORD: u64 = REGISTER_BITS / 8;

/// By symbol, how the type of a pointer to a program ended and how it ends now.
type Signatures = HashMap<String, (String, String)>;

/// Changes the programs in `module` itself, so that the analysis sees the loads.
pub(super) fn load_all(module: &mut Module, architecture: Architecture) -> crate::Result<Produced> {
    let (mut output, mut signatures) = (Produced::default(), Signatures::new());
    for id in 0..module.functions.len() {
        let function = &module.functions[id];
        match load(module, function, architecture, &mut output.additions) {
            None => {}
            Some(Err(refusal)) => output.diagnostics.push(refusal),
            Some(Ok((edits, change))) => {
                let [old, new] = [function.parameter_count, 1].map(|count| {
                    let types = function.instructions[..count].iter().map(|it| &*it.ty);
                    format!("({})* ", types.collect::<Vec<_>>().join(", "))
                });
                signatures.insert(function.symbol.clone(), (old, new));
                output.functions.insert(id, module.edit_function(id, &edits)?);
                output.changes.push(change);
            }
        }
    }
    if module.has_typed_pointers {
        retype_references(module, &signatures, &mut output.additions);
    }
    Ok(output)
}

/// The edits for one program, if it declares any arguments.
fn load(
    module: &Module,
    function: &Function,
    architecture: Architecture,
    additions: &mut Additions,
) -> Option<Result<(Edits, Change), Diagnostic>> {
    let kind = ProgramType::of(function.section()?);
    let (context, declared) = function.instructions[..function.parameter_count].split_first()?;
    if kind == ProgramType::Extension || declared.is_empty() {
        return None;
    }
    let subprogram = function.subprogram().and_then(|it| module.metadata.get(it));
    let location = subprogram.and_then(Node::location);
    let prototype = Prototype::of(module, subprogram);
    let fault = format!("`{}` declares arguments after its context", function.name);

    let convention = Convention::of(kind, &prototype, architecture).and_then(|convention| {
        convention.check_count(declared.len(), architecture)?;
        check_types(context, declared, &prototype)?;
        Ok(convention)
    });
    let convention = match convention {
        Ok(convention) => convention,
        Err(Refusal { why, help }) => {
            let error = Diagnostic::error(Code::Arguments, format!("{fault}, but {why}"));
            return Some(Err(error.at(location).help(help)));
        }
    };

    let mut edits = Edits { parameter_count: Some(1), ..Edits::default() };
    convention.loads(module, context, declared).into_prologue(&mut edits);
    if let Some(subprogram) = subprogram {
        shorten_prototype(module, subprogram, &prototype, additions);
    }
    let change = Change {
        code: Code::Arguments,
        location,
        problem: format!("{fault}, which the kernel does not pass"),
        remedy: "they are loaded from the context".into(),
        by_hand: format!("declare it with {}", convention.libbpf_macro),
    };
    Some(Ok((edits, change)))
}

/// Why a program cannot have the arguments that it declares.
struct Refusal {
    why: String,
    help: String,
}

impl Refusal {
    fn new(why: impl Into<String>, help: impl Into<String>) -> Self {
        Self { why: why.into(), help: help.into() }
    }
}

/// A program's C types, from its debug info.
struct Prototype<'a> {
    module: &'a Module<'a>,
    /// References to nodes: the result's type, the context's, and then each argument's.
    types: Vec<&'a str>,
}

impl<'a> Prototype<'a> {
    const FIRST_ARGUMENT: usize = 2;

    fn of(module: &'a Module<'a>, subprogram: Option<Node<'a>>) -> Self {
        let list = subprogram.and_then(|it| it.child("type")?.child("types"));
        Self { module, types: list.into_iter().flat_map(Node::parts).collect() }
    }

    /// The type of each argument after the context, where that is known.
    fn arguments(&self) -> impl Iterator<Item = Option<Node<'a>>> {
        let node = |it: &&str| self.module.metadata.get(it.strip_prefix('!')?.parse().ok()?);
        self.types.iter().skip(Self::FIRST_ARGUMENT).map(node)
    }

    /// Whether the first argument is a `struct pt_regs *`, as that of a system call's wrapper is.
    fn takes_registers(&self) -> bool {
        let pointee = self.arguments().next().flatten().and_then(Node::pointee);
        pointee.and_then(Node::name).is_some_and(|name| name == "pt_regs")
    }
}

/// Where a type of program finds the arguments of the function that it traces.
struct Convention {
    /// For a system call: where the context has a pointer to the caller's own registers, which
    /// `offsets` are then into.
    inner_registers: Option<u64>,
    offsets: Vec<u64>,
    /// What does the same by hand.
    libbpf_macro: &'static str,
}

impl Convention {
    fn of(
        kind: ProgramType,
        prototype: &Prototype,
        architecture: Architecture,
    ) -> Result<Self, Refusal> {
        match kind {
            ProgramType::Syscall { is_32_bit: true } if !prototype.takes_registers() => {
                Err(Refusal::new(
                    "a 32-bit system call passes them in other registers",
                    "declare one `struct pt_regs *` after the context, and read its registers",
                ))
            }
            ProgramType::Syscall { .. } if !prototype.takes_registers() => Ok(Self {
                inner_registers: architecture.arguments.first().copied(),
                offsets: architecture.syscall_arguments.into(),
                libbpf_macro: "BPF_KSYSCALL",
            }),
            ProgramType::Kprobe | ProgramType::Uprobe | ProgramType::Syscall { .. } => Ok(Self {
                inner_registers: None,
                offsets: architecture.arguments.into(),
                libbpf_macro: "BPF_KPROBE",
            }),
            ProgramType::RawTracepoint | ProgramType::Trampoline | ProgramType::TypedHook => {
                Ok(Self {
                    inner_registers: None,
                    offsets: (0..MAX_TYPED_ARGUMENTS).map(|index| index * WORD).collect(),
                    libbpf_macro: "BPF_PROG",
                })
            }
            ProgramType::Registers { .. } => Err(Refusal::new(
                "its registers no longer hold them",
                "save them in a map from a probe on entry, or use BPF_KRETPROBE or BPF_USDT",
            )),
            _ => {
                Err(Refusal::new("this type of program has none", "read the fields of the context"))
            }
        }
    }

    fn check_count(&self, declared: usize, architecture: Architecture) -> Result<(), Refusal> {
        if declared <= self.offsets.len() {
            return Ok(());
        }
        Err(Refusal::new(
            format!("only {} can be found on {}", self.offsets.len(), architecture.name),
            format!("declare fewer, or use {}", self.libbpf_macro),
        ))
    }

    /// The code that gives each of the `declared` parameters its value.
    fn loads(&self, module: &Module, context: &Instruction, declared: &[Instruction]) -> Snippet {
        let mut code = Snippet::prologue(module, "arguments");
        let address_type = code.address_type();
        let mut registers = code.convert(&context.name, &context.ty, &address_type);
        if let Some(offset) = self.inner_registers {
            let pointer = code.offset(&registers, offset);
            registers = code.load(&address_type, &pointer, WORD);
        }
        for (parameter, offset) in declared.iter().zip(&self.offsets) {
            let address = code.offset(&registers, offset);
            let value = code.load("i64", &address, WORD);
            code.define(parameter, &value, "i64");
        }
        code
    }
}

fn check_types(
    context: &Instruction,
    declared: &[Instruction],
    prototype: &Prototype,
) -> Result<(), Refusal> {
    let fits = |ty: &str| is_pointer(ty) || bits_of(ty).is_some_and(|bits| bits <= REGISTER_BITS);
    // In the IR, a small struct looks like an integer and a large one like a pointer.
    let has_struct = prototype.arguments().flatten().any(Node::is_record);
    if is_pointer(&context.ty) && declared.iter().all(|it| fits(&it.ty)) && !has_struct {
        return Ok(());
    }
    Err(Refusal::new(
        "not all are integers or pointers",
        "declare each as the register that carries it",
    ))
}

/// A typed pointer to a program, as in `@llvm.used`, spells out its parameters.
fn retype_references(module: &Module, signatures: &Signatures, additions: &mut Additions) {
    const BEFORE_NAME: &str = ")* ";
    for (&name, global) in &module.globals {
        let mut retyped = String::new();
        for part in global.definition.split_inclusive(BEFORE_NAME) {
            if let Some((old, new)) = part.split(' ').next().and_then(|it| signatures.get(it))
                && let Some(before) = retyped.strip_suffix(old)
            {
                retyped.replace_range(before.len().., new);
            }
            retyped += part;
        }
        if retyped != global.definition {
            additions.globals.insert(name.into(), retyped);
        }
    }
}

/// BTF must give a program one parameter. The others become its local variables.
fn shorten_prototype(
    module: &Module,
    subprogram: Node,
    prototype: &Prototype,
    additions: &mut Additions,
) {
    let kept: Vec<_> = prototype.types.iter().copied().take(Prototype::FIRST_ARGUMENT).collect();
    let prototype = format!("!DISubroutineType(types: !{{{}}})", kept.join(", "));
    let prototype = additions.add_node(module, prototype);
    let old = format!(" type: {},", subprogram.field("type").unwrap_or_default());
    let shortened = subprogram.text.replace(&old, &format!(" type: !{prototype},"));
    additions.metadata.insert(subprogram.number, shortened);
    for variable in subprogram.children("retainedNodes").filter(|it| it.integer("arg") > 1) {
        let local = variable.text.replace(&format!(" arg: {},", variable.integer("arg")), "");
        additions.metadata.insert(variable.number, local);
    }
}
