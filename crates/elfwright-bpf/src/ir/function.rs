//! A function: its header, and its instructions as one list in which labels stand too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::opcode::Cast;
use super::parser::Parser;
use super::syntax::{self, split, take_type, uncommented};
use super::{Call, Instruction, Op, Operand, malformed};
use crate::program_type::holds_programs;
use crate::wording::printable;
use crate::{Result, graph};

#[derive(Clone)]
pub(crate) struct Function {
    /// With the `@`.
    pub(crate) symbol: String,
    /// For messages.
    pub(crate) name: String,
    /// The header before and after the parameters.
    head: String,
    tail: String,
    pub(crate) return_type: String,
    pub(crate) parameter_count: usize,
    pub(crate) is_variadic: bool,
    /// The parameters, then the body, which starts with a label.
    pub(crate) instructions: Vec<Instruction>,
}

/// Changes to a function. Indices are those of the function as it is.
#[derive(Default)]
pub(crate) struct Edits {
    /// New stack slots, each once however often it is asked for.
    pub(crate) allocas: BTreeSet<String>,
    /// Lines that run before all others.
    pub(crate) prologue: Vec<String>,
    /// The lines that take an instruction's place. They may have labels of their own.
    pub(crate) replacements: BTreeMap<usize, Vec<String>>,
    /// How many parameters stay. The prologue must define the others.
    pub(crate) parameter_count: Option<usize>,
    /// Gives it hidden visibility, for which libbpf has it verified as part of its callers.
    pub(crate) hide: bool,
}

impl Function {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let unreadable = |line| malformed(line, "this version of elfwright cannot read it");
        let (head, parameters, tail) =
            syntax::parameter_list(header).ok_or_else(|| unreadable(header))?;
        let (return_type, symbol) = take_type(syntax::skip_to_type(head));
        let is_variadic = parameters.ends_with("...");
        let parameters: Vec<_> = split(parameters, b',').filter(|&it| it != "...").collect();

        let mut lines = joined_lines(body);
        if lines.first().is_none_or(|line| !line.ends_with(':')) {
            let is_numbered =
                |it: &&&str| last_word(it).trim_start_matches('%').parse::<u32>().is_ok();
            lines.insert(0, format!("{}:", parameters.iter().filter(is_numbered).count()));
        }
        let name_of = |line: &String| match line.strip_suffix(':') {
            Some(label) => format!("%{label}"),
            None => syntax::take_word(line).0.to_owned(),
        };
        let names: Vec<_> = parameters
            .iter()
            .map(|it| last_word(it).to_owned())
            .chain(lines.iter().map(name_of))
            .collect();
        let indices: HashMap<_, _> =
            names.iter().enumerate().map(|(index, name)| (&**name, index)).collect();
        let parser = Parser { names: &indices, depth: 0 };

        let texts = parameters.iter().copied().chain(lines.iter().map(String::as_str));
        let mut instructions = Vec::with_capacity(names.len());
        for (index, (text, name)) in texts.zip(&names).enumerate() {
            let marker = |ty: &str, op| Instruction {
                text: text.into(),
                name: name.clone(),
                ty: ty.into(),
                op,
                debug_location: None,
            };
            instructions.push(match text.ends_with(':') {
                _ if index < parameters.len() => marker(take_type(text).0, Op::Parameter),
                true => marker("", Op::Label),
                false => parser.instruction(text).ok_or_else(|| unreadable(text))?,
            });
        }
        Ok(Self {
            symbol: symbol.into(),
            name: printable(&syntax::unquote(symbol.trim_start_matches('@'))),
            head: head.into(),
            tail: tail.into(),
            return_type: return_type.into(),
            parameter_count: parameters.len(),
            is_variadic,
            instructions,
        })
    }

    pub(super) fn lengthen_name(&mut self, suffix: &str) {
        for text in [&mut self.head, &mut self.symbol] {
            text.insert_str(text.trim_end_matches('"').len(), suffix);
        }
        self.name += suffix;
    }

    /// The section, if it is a program.
    pub(crate) fn section(&self) -> Option<&str> {
        let section = self.tail.split_once(" section \"")?.1.split('"').next();
        section.filter(|section| holds_programs(section))
    }

    /// Whether the verifier checks it apart from its callers.
    pub(crate) fn is_global(&self) -> bool {
        !self.head.split(' ').any(|word| matches!(word, "internal" | "private" | "hidden"))
    }

    /// The number of its `DISubprogram`.
    pub(crate) fn subprogram(&self) -> Option<usize> {
        syntax::attachment(&self.tail, " !dbg")
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.instructions.iter().enumerate().filter_map(|(index, it)| match &it.op {
            Op::Call(call) => Some((index, call)),
            _ => None,
        })
    }

    pub(crate) fn definition(&self, operand: &Operand) -> Option<&Op> {
        Some(&self.instructions[operand.local()?].op)
    }

    /// The value that `operand` is a cast of, where the casts change no bits.
    pub(crate) fn uncast<'a>(&'a self, operand: &'a Operand) -> &'a Operand {
        let source = |operand: &&'a Operand| match self.definition(operand)? {
            Op::Cast { opcode, value } if opcode.keeps_the_bits() => Some(value),
            _ => None,
        };
        // Unreachable code may define a value by itself.
        const MAX_CASTS: usize = 16;
        std::iter::successors(Some(operand), source).take(MAX_CASTS).last().unwrap_or(operand)
    }

    /// The narrower number that `operand` extends, or else itself.
    pub(crate) fn unextended<'a>(&'a self, operand: &'a Operand) -> &'a Operand {
        match self.definition(operand) {
            Some(Op::Cast { opcode: Cast::ZeroExtend | Cast::SignExtend, value }) => value,
            _ => operand,
        }
    }

    /// The function's text with `edits` made.
    pub(crate) fn print(&self, edits: &Edits) -> String {
        let parameters =
            &self.instructions[..edits.parameter_count.unwrap_or(self.parameter_count)];
        let parameters =
            parameters.iter().map(|it| &*it.text).chain(self.is_variadic.then_some("..."));
        let mut head = self.head.clone();
        if edits.hide {
            let linkage = head
                .split_inclusive(' ')
                .take_while(|it| matches!(it.trim(), "define" | "weak" | "dso_local"));
            head.insert_str(linkage.map(str::len).sum(), "hidden ");
        }
        let mut printed = String::new();
        let mut push = |line: &str| syntax::push_renamed(&mut printed, line);
        push(&format!("{head}({}){}", parameters.collect::<Vec<_>>().join(", "), self.tail));

        // A stack slot is static only in the first block, which the prologue may end.
        let body = || self.instructions.iter().enumerate().skip(self.parameter_count);
        let is_slot = |it: &Instruction| matches!(it.op, Op::Alloca { is_dynamic: false, .. });
        let ends = self.new_block_ends(edits);
        for (index, instruction) in body() {
            match (edits.replacements.get(&index), &instruction.op) {
                (Some(lines), _) => lines.iter().for_each(|line| push(line)),
                (None, Op::Phi(_)) => push(&with_sources_renamed(&instruction.text, &ends)),
                _ if is_slot(instruction) => {}
                _ => push(&instruction.text),
            }
            if index == self.parameter_count {
                let kept = body()
                    .filter(|(index, it)| is_slot(it) && !edits.replacements.contains_key(index));
                let slots = kept.map(|(_, it)| &it.text).chain(&edits.allocas);
                slots.chain(&edits.prologue).for_each(|line| push(line));
            }
        }
        printed + "}"
    }

    /// The function's text, with the instructions in `order` first.
    pub(super) fn print_in_order(&self, order: &[usize]) -> String {
        let ranks = graph::ranks(self.instructions.len(), order);
        let mut ranked: Vec<_> = ranks.into_iter().zip(&self.instructions).collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        let instructions = ranked.into_iter().map(|(_, it)| it.clone()).collect();
        Self { instructions, ..self.clone() }.print(&Edits::default())
    }

    /// For the name of each block that the edits split, the label of its last part.
    fn new_block_ends<'a>(&'a self, edits: &'a Edits) -> HashMap<&'a str, &'a str> {
        let (mut ends, mut block) = (HashMap::new(), self.parameter_count);
        for (index, instruction) in self.instructions.iter().enumerate().skip(block) {
            if matches!(instruction.op, Op::Label) {
                block = index;
            }
            let lines = if index == self.parameter_count {
                Some(&edits.prologue)
            } else {
                edits.replacements.get(&index)
            };
            let label = lines.into_iter().flatten().rev().find_map(|line| line.strip_suffix(':'));
            ends.extend(label.map(|label| (&*self.instructions[block].name, label)));
        }
        ends
    }
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.prologue.is_empty() && self.replacements.is_empty() && !self.hide
    }
}

/// A `phi`, whose parts end as in `, %block ]`.
fn with_sources_renamed(phi: &str, new_names: &HashMap<&str, &str>) -> String {
    let rename = |part: &str| {
        let (value, block) = part.strip_suffix(" ]")?.rsplit_once(", ")?;
        Some(format!("{value}, %{} ]", new_names.get(block)?))
    };
    phi.split_inclusive(" ]").map(|part| rename(part).unwrap_or_else(|| part.into())).collect()
}

fn last_word(text: &str) -> &str {
    split(text, b' ').last().unwrap_or_default()
}

/// One line for each instruction, though `switch` and `callbr` are printed over several.
fn joined_lines(body: &str) -> Vec<String> {
    let (mut lines, mut is_open) = (Vec::<String>::new(), false);
    for line in body.lines().map(uncommented) {
        match lines.last_mut() {
            _ if line.is_empty() || line == "}" || line.starts_with("uselistorder") => {}
            Some(last) if is_open || line.starts_with("to label ") => last.extend([" ", line]),
            _ => lines.push(line.to_owned()),
        }
        is_open = line.ends_with('[') || (is_open && !line.starts_with(']'));
    }
    lines
}
