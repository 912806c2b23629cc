//! Gives a probe the arguments that it declares after its context, as bcc does.

use std::collections::HashMap;

use super::{Architecture, Change, Produced};
use crate::ir::{Additions, Edits, Function, Module, Node, Snippet, bits_of, is_pointer};
use crate::program_type::ProgramType;
use crate::{Code, Diagnostic};

/// The most that a trampoline passes.
const MAX_TYPED_ARGUMENTS: u64 = 12;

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
                let text = function.print(&edits);
                module.functions[id] = Function::parse(&text)?;
                output.functions.insert(id, text);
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
    let kind =
        function.section().map(ProgramType::of).filter(|&it| it != ProgramType::Extension)?;
    let (context, declared) = function.instructions[..function.parameter_count].split_first()?;
    declared.first()?;
    let subprogram = function.subprogram().and_then(|it| module.metadata.get(it));
    let location = subprogram.and_then(Node::location);
    let refuse = |why: String, help: &str| {
        let message =
            format!("`{}` declares arguments after its context, but {why}", function.name);
        Some(Err(Diagnostic::error(Code::Arguments, message).at(location.clone()).help(help)))
    };

    let types: Vec<_> = subprogram
        .and_then(|it| it.child("type")?.child("types"))
        .into_iter()
        .flat_map(Node::parts)
        .collect();
    let type_at =
        |index: usize| module.metadata.get(types.get(index)?.strip_prefix('!')?.parse().ok()?);
    let wants_registers = type_at(2)
        .and_then(Node::pointee)
        .and_then(Node::name)
        .is_some_and(|name| name == "pt_regs");
    let is_syscall = matches!(kind, ProgramType::Syscall { .. }) && !wants_registers;
    let (offsets, by_hand): (Vec<_>, _) = match kind {
        ProgramType::Syscall { is_32_bit: true } if is_syscall => {
            let help = "declare one `struct pt_regs *` after the context, and read its registers";
            return refuse("a 32-bit system call passes them in other registers".into(), help);
        }
        _ if is_syscall => (architecture.syscall_arguments.into(), "BPF_KSYSCALL"),
        ProgramType::Kprobe | ProgramType::Uprobe | ProgramType::Syscall { .. } => {
            (architecture.arguments.into(), "BPF_KPROBE")
        }
        ProgramType::RawTracepoint | ProgramType::Trampoline | ProgramType::TypedHook => {
            ((0..MAX_TYPED_ARGUMENTS).map(|index| index * 8).collect(), "BPF_PROG")
        }
        ProgramType::Registers { .. } => {
            let help = "save them in a map from a probe on entry, or use BPF_KRETPROBE or BPF_USDT";
            return refuse("its registers no longer hold them".into(), help);
        }
        _ => {
            return refuse(
                "this type of program has none".into(),
                "read the fields of the context",
            );
        }
    };
    if declared.len() > offsets.len() {
        let why = format!("only {} can be found on {}", offsets.len(), architecture.name);
        return refuse(why, &format!("declare fewer, or use {by_hand}"));
    }
    let fits = |ty: &str| is_pointer(ty) || bits_of(ty).is_some_and(|bits| bits <= 64);
    let is_by_value = (2..types.len()).filter_map(type_at).any(Node::is_record);
    if is_by_value || !declared.iter().all(|it| fits(&it.ty)) || !is_pointer(&context.ty) {
        return refuse(
            "not all are integers or pointers".into(),
            "declare each as the register that carries it",
        );
    }

    let mut code = Snippet::prologue(module, "arguments");
    let address_type = code.address_type();
    let mut registers = code.convert(&context.name, &context.ty, &address_type);
    if is_syscall {
        let first = code.offset(&registers, architecture.arguments[0]);
        registers = code.load(&address_type, &first, 8);
    }
    for (parameter, offset) in declared.iter().zip(offsets) {
        let address = code.offset(&registers, offset);
        let value = code.load("i64", &address, 8);
        code.define(parameter, &value, "i64");
    }
    let mut edits = Edits { parameter_count: Some(1), ..Edits::default() };
    code.into_prologue(&mut edits);
    subprogram.into_iter().for_each(|it| shorten_prototype(module, it, &types, additions));

    let change = Change {
        code: Code::Arguments,
        location,
        problem: format!(
            "`{}` declares arguments after its context, which the kernel does not pass",
            function.name
        ),
        remedy: "they are loaded from the context".into(),
        by_hand: format!("declare it with {by_hand}"),
    };
    Some(Ok((edits, change)))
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
fn shorten_prototype(module: &Module, subprogram: Node, types: &[&str], additions: &mut Additions) {
    let prototype =
        format!("!DISubroutineType(types: !{{{}}})", types[..types.len().min(2)].join(", "));
    let prototype = additions.add_node(module, prototype);
    let old = format!(" type: {},", subprogram.field("type").unwrap_or_default());
    let shortened = subprogram.text.replace(&old, &format!(" type: !{prototype},"));
    additions.metadata.insert(subprogram.number, shortened);
    for variable in subprogram.children("retainedNodes").filter(|it| it.integer("arg") > 1) {
        let local = variable.text.replace(&format!(" arg: {},", variable.integer("arg")), "");
        additions.metadata.insert(variable.number, local);
    }
}
