//! Writes new instructions. Addresses are pointers to bytes, and numbers are `i64`.

use std::fmt::Display;

use super::{Edits, Instruction, Module, Operand, bits_of, is_pointer};
use crate::helpers::Helper;

pub(crate) struct Snippet {
    /// Sets its names apart from those of all other code in the function.
    prefix: String,
    count: usize,
    suffix: String,
    has_typed_pointers: bool,
    lines: Vec<String>,
    allocas: Vec<String>,
}

impl Snippet {
    /// Code for the start of a function. `pass` must differ between passes.
    pub(crate) fn prologue(module: &Module, pass: &str) -> Self {
        Self {
            prefix: format!("ew.{pass}"),
            count: 0,
            suffix: String::new(),
            has_typed_pointers: module.has_typed_pointers,
            lines: Vec::new(),
            allocas: Vec::new(),
        }
    }

    /// Code to take the place of an instruction, and its source line.
    pub(crate) fn replacing(module: &Module, index: usize, instruction: &Instruction) -> Self {
        Self::on_line_of(module, &index.to_string(), instruction)
    }

    /// The same, in a pass whose output is parsed and edited again.
    pub(crate) fn on_line_of(module: &Module, pass: &str, instruction: &Instruction) -> Self {
        let suffix =
            instruction.debug_location.map_or(String::new(), |node| format!(", !dbg !{node}"));
        Self { suffix, ..Self::prologue(module, pass) }
    }

    pub(crate) fn into_prologue(self, edits: &mut Edits) {
        edits.allocas.extend(self.allocas);
        edits.prologue.extend(self.lines);
    }

    pub(crate) fn into_replacement(self, index: usize, edits: &mut Edits) {
        edits.allocas.extend(self.allocas);
        edits.replacements.insert(index, self.lines);
    }

    /// A name, without the `%`, for a value or a block.
    pub(crate) fn fresh(&mut self) -> String {
        self.count += 1;
        format!("{}.{}", self.prefix, self.count)
    }

    pub(crate) fn emit(&mut self, instruction: impl Display) {
        self.lines.push(format!("{instruction}{}", self.suffix));
    }

    /// Copies a line that has its own attachments.
    pub(crate) fn keep(&mut self, instruction: &Instruction) {
        self.lines.push(instruction.text.clone());
    }

    /// The same for a line that has been changed.
    pub(crate) fn keep_as(&mut self, line: String) {
        self.lines.push(line);
    }

    pub(crate) fn value(&mut self, instruction: impl Display) -> String {
        let name = format!("%{}", self.fresh());
        self.emit(format_args!("{name} = {instruction}"));
        name
    }

    pub(crate) fn label(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
    }

    pub(crate) fn jump(&mut self, label: &str) {
        self.emit(format_args!("br label %{label}"));
    }

    /// Starts a new block that LLVM will not merge with this one. It costs no instruction.
    pub(crate) fn end_block(&mut self) {
        let next = self.fresh();
        self.emit(format_args!("callbr void asm sideeffect \"\", \"\"() to label %{next} []"));
        self.label(&next);
    }

    /// Goes to `label` if a comparison such as `eq i64 %a, 0` holds, and otherwise carries on.
    pub(crate) fn jump_if(&mut self, comparison: impl Display, label: &str) {
        let (holds, next) = (self.value(format_args!("icmp {comparison}")), self.fresh());
        self.emit(format_args!("br i1 {holds}, label %{label}, label %{next}"));
        self.label(&next);
    }

    /// Runs `body` with `true` if the comparison holds, and with `false` if it does not.
    pub(crate) fn either(
        &mut self,
        comparison: impl Display,
        mut body: impl FnMut(&mut Self, bool),
    ) {
        let (holds, done) = (self.fresh(), self.fresh());
        self.jump_if(comparison, &holds);
        for (outcome, next) in [(false, &holds), (true, &done)] {
            body(self, outcome);
            self.jump(&done);
            self.label(next);
        }
    }

    /// A loop whose counter goes from `first` by `step` until `counter PREDICATE limit` holds.
    pub(crate) fn count(
        &mut self,
        first: &str,
        step: i64,
        (predicate, limit): (&str, &str),
        body: impl FnOnce(&mut Self, &str),
    ) {
        let [before, head, latch, done, next] = [(); 5].map(|()| self.fresh());
        self.jump(&before);
        self.label(&before);
        self.jump(&head);
        self.label(&head);
        let counter =
            self.value(format_args!("phi i64 [ {first}, %{before} ], [ %{next}, %{latch} ]"));
        // Otherwise LLVM may compare pointers instead, which the verifier cannot bound.
        let counter = self.in_assembly(&counter, "");
        self.jump_if(format_args!("{predicate} i64 {counter}, {limit}"), &done);
        body(self, &counter);
        self.jump(&latch);
        self.label(&latch);
        self.emit(format_args!("%{next} = add i64 {counter}, {step}"));
        self.jump(&head);
        self.label(&done);
    }

    /// The lesser of the two, in the one register that the verifier has seen bounded.
    pub(crate) fn at_most(&mut self, number: &str, bound: u64) -> String {
        self.in_assembly(number, &format!("if $0 <= {bound} goto +1\\0A$0 = {bound}"))
    }

    pub(crate) fn at_least(&mut self, number: &str, bound: u64) -> String {
        self.in_assembly(number, &format!("if $0 >= {bound} goto +1\\0A$0 = {bound}"))
    }

    /// A copy that the verifier does not tie to the original. What a loop finds out about it then does
    /// not set the loop's exits apart, and the code after them is verified once.
    pub(crate) fn untied(&mut self, number: &str) -> String {
        self.in_assembly(number, "$0 *= 1")
    }

    /// What `assembly` leaves in the register that held `number`. The optimiser cannot see into it.
    fn in_assembly(&mut self, number: &str, assembly: &str) -> String {
        self.value(format_args!("call i64 asm sideeffect \"{assembly}\", \"=r,0\"(i64 {number})"))
    }

    /// The same address as a number that the verifier knows nothing of, and so allows any arithmetic
    /// on. Negation is the one operation that it lets a privileged program apply to a pointer.
    pub(crate) fn untracked(&mut self, address: &str) -> String {
        let number = self.convert(address, &self.address_type(), "i64");
        self.in_assembly(&number, "$0 = -$0\\0A$0 = -$0")
    }

    /// Joins ways that have each ended with [`Self::leave_with`].
    pub(crate) fn join(&mut self, label: &str, ty: &str, ways: &[String]) -> String {
        self.label(label);
        self.value(format_args!("phi {ty} {}", ways.join(", ")))
    }

    /// Goes to `label` with a value for [`Self::join`].
    pub(crate) fn leave_with(&mut self, value: &str, label: &str) -> String {
        let from = self.fresh();
        self.jump(&from);
        self.label(&from);
        self.jump(label);
        format!("[ {value}, %{from} ]")
    }

    pub(crate) fn pointer_to(&self, ty: &str) -> String {
        if self.has_typed_pointers { format!("{ty}*") } else { "ptr".into() }
    }

    pub(crate) fn address_type(&self) -> String {
        self.pointer_to("i8")
    }

    /// Converts between integers and pointers of any type. Integers are taken as unsigned.
    pub(crate) fn convert(&mut self, value: &str, from: &str, to: &str) -> String {
        if from == to { value.into() } else { self.value(conversion(value, from, to)) }
    }

    /// The same, giving the result a name that other code already uses.
    pub(crate) fn define(&mut self, result: &Instruction, value: &str, from: &str) {
        if !result.name.is_empty() {
            self.emit(format_args!("{} = {}", result.name, conversion(value, from, &result.ty)));
        }
    }

    pub(crate) fn address(&mut self, operand: &Operand) -> String {
        self.convert(&operand.text, &operand.ty, &self.address_type())
    }

    pub(crate) fn number(&mut self, operand: &Operand) -> String {
        self.convert(&operand.text, &operand.ty, "i64")
    }

    pub(crate) fn offset(&mut self, address: &str, by: impl Display) -> String {
        self.value(format_args!("getelementptr i8, {} {address}, i64 {by}", self.address_type()))
    }

    fn typed(&mut self, address: &str, ty: &str) -> String {
        let pointer = self.pointer_to(ty);
        format!("{pointer} {}", self.convert(address, &self.address_type(), &pointer))
    }

    pub(crate) fn load(&mut self, ty: &str, address: &str, align: u64) -> String {
        let address = self.typed(address, ty);
        self.value(format_args!("load {ty}, {address}, align {align}"))
    }

    pub(crate) fn store(&mut self, ty: &str, value: impl Display, address: &str, align: u64) {
        let address = self.typed(address, ty);
        self.emit(format_args!("store {ty} {value}, {address}, align {align}"));
    }

    /// The plain `BPF_XADD` that every kernel has, whichever instruction set clang is set to.
    pub(crate) fn add_atomically(&mut self, address: &str, amount: i64) {
        let (assembly, pointer) = ("lock *(u64 *)($0 + 0) += $1", self.address_type());
        self.emit(format_args!("call void asm sideeffect \"{assembly}\", \"r,r,~{{memory}}\"({pointer} {address}, i64 {amount})"));
    }

    /// Returns what was there.
    pub(crate) fn exchange(&mut self, address: &str, value: i64) -> String {
        let address = self.typed(address, "i64");
        self.value(format_args!("atomicrmw xchg {address}, i64 {value} seq_cst"))
    }

    /// A stack slot of at least `size` bytes that all code which asks for this name shares.
    pub(crate) fn slot(&mut self, name: &str, size: u64) -> String {
        let words = size.div_ceil(8);
        let (name, ty) = (format!("%ew.{name}.{words}"), format!("[{words} x i64]"));
        self.allocas.push(format!("{name} = alloca {ty}, align 8"));
        self.convert(&name, &self.pointer_to(&ty), &self.address_type())
    }

    /// Arguments are a type and a value each.
    pub(crate) fn call(
        &mut self,
        helper: Helper,
        result: &str,
        arguments: &[(&str, &str)],
    ) -> String {
        let types: Vec<_> = arguments.iter().map(|(ty, _)| *ty).collect();
        let values: Vec<_> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        let callee = self.pointer_to(&format!("{result} ({})", types.join(", ")));
        self.value(format_args!(
            "call {result} inttoptr (i64 {} to {callee})({})",
            helper.0,
            values.join(", ")
        ))
    }
}

fn conversion(value: &str, from: &str, to: &str) -> String {
    let opcode = match (bits_of(from), bits_of(to)) {
        (Some(from), Some(to)) if from < to => "zext",
        (Some(from), Some(to)) if from > to => "trunc",
        (Some(_), None) if is_pointer(to) => "inttoptr",
        (None, Some(_)) if is_pointer(from) => "ptrtoint",
        _ => "bitcast",
    };
    format!("{opcode} {from} {value} to {to}")
}
