//! Answers from DWARF.

use std::sync::Arc;

use elfwright_dwarf::{Declaration, DeclaredVariable, Dwarf, LocalVariable, Position, Text, Unit};
use gimli::DebugInfoOffset;
use rayon::prelude::*;

use crate::address::FileAddress;
use crate::answer::{Answer, Frame, Variable};
use crate::reason::Reason;

/// With fewer addresses, starting threads costs more than it saves.
const PARALLEL_FROM: usize = 16;
/// The most addresses that one thread takes at a time, so that one large unit is shared out too.
const TASK_SIZE: usize = 128;

/// An address whose unit is known, and where its answer goes.
struct Question<'q> {
    unit: DebugInfoOffset,
    address: FileAddress,
    answer: &'q mut Answer,
}

pub(crate) fn unit_at(dwarf: &Dwarf, address: FileAddress) -> Result<DebugInfoOffset, Reason> {
    dwarf.unit_at(address.0)?.ok_or(Reason::NotDescribed)
}

/// Fills in the answer that comes with each address.
pub(crate) fn answer_all<'q>(
    dwarf: &Dwarf,
    asked: impl Iterator<Item = (FileAddress, &'q mut Answer)>,
) {
    // To look for an address that is not listed takes all of `.debug_info`, so those come last.
    let (mut listed, mut unlisted, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for (address, answer) in asked {
        match dwarf.listed_unit_at(address.0) {
            Some(unit) => listed.push(Question { unit, address, answer }),
            None => unlisted.push((address, answer)),
        }
    }
    answer_in_order(dwarf, listed);
    for (address, answer) in unlisted {
        match unit_at(dwarf, address) {
            Ok(unit) => found.push(Question { unit, address, answer }),
            Err(reason) => answer.reason = Some(reason),
        }
    }
    answer_in_order(dwarf, found);
}

/// The units are read in the order of the file, so that work can start while the rest of a
/// compressed section is still being inflated.
fn answer_in_order(dwarf: &Dwarf, mut questions: Vec<Question>) {
    questions.sort_unstable_by_key(|question| (question.unit, question.address));
    let Some(last) = questions.last().map(|question| question.unit) else { return };
    let is_parallel = questions.len() >= PARALLEL_FROM;
    let by_unit = questions.chunk_by_mut(|left, right| left.unit == right.unit);
    let tasks = by_unit.flat_map(|questions| questions.chunks_mut(TASK_SIZE).enumerate());
    let run = |(number_in_unit, task): (usize, &mut [Question])| {
        let unit = dwarf.unit(task[0].unit);
        match &unit {
            Ok(unit) if !is_parallel => dwarf.prepare(unit),
            // The thread that has the first task is decoding the lines.
            Ok(unit) if number_in_unit == 1 => drop(dwarf.functions(unit)),
            _ => {}
        }
        for question in task {
            *question.answer = match &unit {
                Ok(unit) => answer(dwarf, unit, question.address),
                Err(error) => Reason::from(error.clone()).into(),
            };
        }
    };
    dwarf.while_inflating(last, || {
        if is_parallel { tasks.par_bridge().for_each(run) } else { tasks.for_each(run) }
    });
}

/// Keeps the first error of several steps, so that what can be read is still used.
#[derive(Default)]
struct FirstError(Option<elfwright_dwarf::Error>);

impl FirstError {
    fn ok<T>(&mut self, result: elfwright_dwarf::Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.0.get_or_insert(error);
                None
            }
        }
    }
}

/// The frames at `address` in `unit`, as far as they can be told.
fn answer<'a>(dwarf: &Dwarf<'a>, unit: &Unit<'a>, FileAddress(address): FileAddress) -> Answer {
    let mut error = FirstError::default();
    // The line table has the position in the innermost scope. Each scope has that in its parent.
    let mut position = error.ok(unit.lines()).and_then(|lines| lines.at(address));
    let function = error.ok(dwarf.functions(unit)).and_then(|functions| functions.at(address));
    let scopes = function.and_then(|function| error.ok(dwarf.scopes(unit, function)));

    let mut answer = Answer::default();
    for scope in scopes.into_iter().flat_map(|scopes| scopes.chain_at(address)) {
        let mut frame = position.map(|position| frame_at(unit, position)).unwrap_or_default();
        if let Some(declared) = error.ok(dwarf.declaration(unit, scope)) {
            frame.short_name = lossy(&declared.name);
            frame.function = lossy(&declared.linkage_name).or_else(|| frame.short_name.clone());
            frame.start_file = lossy(&declared.file);
            frame.start_line = declared.line;
            answer.has_bare_name = has_bare_name(dwarf, unit, &declared);
        }
        frame.start_address = scope.start().map(FileAddress);
        answer.frames.push(frame);
        position = Some(scope.call_site());
    }
    if answer.frames.is_empty() {
        answer.frames.extend(position.map(|position| frame_at(unit, position)));
    }
    answer.reason = error.0.map(|error| error.in_unit(unit.offset()).into());
    answer
}

fn frame_at(unit: &Unit, Position { file, line, column, discriminator }: Position) -> Frame {
    let file = unit.path(file).map(Text::to_lossy);
    Frame { file, line, column, discriminator, ..Frame::default() }
}

/// GCC gives C++ functions that are local to a file no linkage name.
pub(crate) fn has_bare_name<'a>(
    dwarf: &Dwarf<'a>,
    unit: &Unit<'a>,
    declared: &Declaration,
) -> bool {
    declared.linkage_name.is_none() && !declared.is_external && is_cpp(dwarf, unit)
}

fn is_cpp<'a>(dwarf: &Dwarf<'a>, unit: &Unit<'a>) -> bool {
    matches!(
        dwarf.full_unit(unit).unwrap_or(unit).language(),
        Some(
            gimli::DW_LANG_C_plus_plus
                | gimli::DW_LANG_C_plus_plus_03
                | gimli::DW_LANG_C_plus_plus_11
                | gimli::DW_LANG_C_plus_plus_14
        )
    )
}

fn lossy(text: &Option<Text>) -> Option<Arc<str>> {
    text.as_ref().map(Text::to_lossy)
}

impl From<DeclaredVariable> for Variable {
    fn from(DeclaredVariable { declaration, size }: DeclaredVariable) -> Self {
        let (name, file) = (lossy(&declaration.name), lossy(&declaration.file));
        Self { name, file, line: declaration.line, size, ..Self::default() }
    }
}

impl From<LocalVariable> for Variable {
    fn from(LocalVariable { declared, function, frame_offset, tag_offset }: LocalVariable) -> Self {
        Self { function: lossy(&function), frame_offset, tag_offset, ..declared.into() }
    }
}
