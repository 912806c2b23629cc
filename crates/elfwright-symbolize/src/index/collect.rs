//! Cuts the code of one unit into runs of addresses that have one answer.
//!
//! It asks the very tables that answer for a single address, each of which also tells how far its
//! answer holds. That is why an index says exactly what the DWARF does.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use elfwright_dwarf::{
    Declaration, Dwarf, Function, LineCursor, Position, Result, Scopes, Text, Unit,
};
use foldhash::HashMap;
use gimli::{DebugInfoOffset, UnitOffset};

use crate::dwarf::has_bare_name;

/// Here the file of a [`Position`] is an index in `paths`.
pub(super) struct UnitCode {
    pub(super) folder: Option<Text>,
    /// The first is `None`.
    pub(super) paths: Vec<Option<Text>>,
    pub(super) functions: Vec<Named>,
    pub(super) scopes: Vec<Scope>,
    /// In the order of their addresses.
    pub(super) runs: Vec<Run>,
}

/// A function as its frames show it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Named {
    pub(super) declaration: Arc<Declaration>,
    pub(super) has_bare_name: bool,
}

/// A function's code, or a call that is inlined in it.
pub(super) struct Scope {
    pub(super) parent: Option<u32>,
    pub(super) function: u32,
    pub(super) start: Option<u64>,
    pub(super) call_site: Position,
}

pub(super) struct Run {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) within: Within,
    pub(super) position: Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    /// It has neither a function nor a line.
    Nothing,
    NoFunction,
    Scope(u32),
}

struct Collector<'u, 'a> {
    dwarf: &'u Dwarf<'a>,
    unit: &'u Unit<'a>,
    lines: LineCursor<'u, 'a>,
    code: UnitCode,
    /// What has been added to `code`, by what the unit calls it.
    paths: HashMap<u32, u32>,
    functions: HashMap<UnitOffset, u32>,
    scopes: HashMap<UnitOffset, u32>,
}

impl UnitCode {
    /// `ranges` are the addresses that lead to this unit, in order.
    pub(super) fn collect(
        dwarf: &Dwarf,
        offset: DebugInfoOffset,
        ranges: &[Range<u64>],
    ) -> Result<Self> {
        let unit = dwarf.read_unit(offset)?;
        let code = Self {
            folder: unit.entries().comp_dir.map(|folder| folder.slice().into()),
            paths: vec![None],
            functions: Vec::new(),
            scopes: Vec::new(),
            runs: Vec::new(),
        };
        let (paths, functions, scopes) = Default::default();
        let lines = unit.lines()?.cursor();
        let mut collector = Collector { dwarf, unit: &unit, lines, code, paths, functions, scopes };
        let functions = dwarf.functions(&unit)?;
        for range in ranges {
            for_each_span(
                range.clone(),
                |at| functions.span_at(at),
                |range, function| collector.add_function(range, function),
            )?;
        }
        Ok(collector.code)
    }
}

/// Cuts `range` where the value that `span_at` gives changes.
fn for_each_span<T>(
    Range { mut start, end }: Range<u64>,
    mut span_at: impl FnMut(u64) -> (T, u64),
    mut visit: impl FnMut(Range<u64>, T) -> Result<()>,
) -> Result<()> {
    while start < end {
        let (value, until) = span_at(start);
        visit(start..until.min(end), value)?;
        start = until;
    }
    Ok(())
}

impl Collector<'_, '_> {
    fn add_function(&mut self, range: Range<u64>, function: Option<&Function>) -> Result<()> {
        let Some(function) = function else { return self.add_lines(range, None) };
        let scopes = self.dwarf.scopes(self.unit, function)?;
        for_each_span(
            range,
            |at| scopes.span_at(at),
            |range, innermost| {
                let scope = innermost.map(|index| self.scope(scopes, index)).transpose()?;
                self.add_lines(range, scope)
            },
        )
    }

    fn add_lines(&mut self, range: Range<u64>, scope: Option<u32>) -> Result<()> {
        let mut lines = self.lines;
        let added = for_each_span(
            range,
            |at| lines.span_at(at),
            |range, position| {
                self.add_run(range, scope, position);
                Ok(())
            },
        );
        self.lines = lines;
        added
    }

    fn add_run(
        &mut self,
        Range { start, end }: Range<u64>,
        scope: Option<u32>,
        position: Option<Position>,
    ) {
        let within = match (scope, position) {
            (Some(scope), _) => Within::Scope(scope),
            (None, Some(_)) => Within::NoFunction,
            (None, None) => Within::Nothing,
        };
        let position = position.map(|position| self.position(position)).unwrap_or_default();
        match self.code.runs.last_mut() {
            Some(last) if (last.end, last.within, last.position) == (start, within, position) => {
                last.end = end
            }
            _ => self.code.runs.push(Run { start, end, within, position }),
        }
    }

    fn position(&mut self, position: Position) -> Position {
        let file = *self.paths.entry(position.file).or_insert_with(|| {
            self.code.paths.push(self.unit.path(position.file).cloned());
            self.code.paths.len() as u32 - 1
        });
        Position { file, ..position }
    }

    /// Adds a scope and those around it, unless they have been added. Their depth has a limit.
    fn scope(&mut self, scopes: &Scopes, index: usize) -> Result<u32> {
        let scope = &scopes.all()[index];
        if let Some(&known) = self.scopes.get(&scope.entry()) {
            return Ok(known);
        }
        let parent = scope.parent().map(|parent| self.scope(scopes, parent)).transpose()?;
        let function = match self.functions.entry(scope.named_by()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let declaration = self.dwarf.entry(self.unit, scope.named_by()).declaration()?;
                let has_bare_name = has_bare_name(self.dwarf, self.unit, &declaration);
                self.code.functions.push(Named { declaration: declaration.into(), has_bare_name });
                *new.insert(self.code.functions.len() as u32 - 1)
            }
        };
        let (number, call_site) = (self.code.scopes.len() as u32, self.position(scope.call_site()));
        self.code.scopes.push(Scope { parent, function, start: scope.start(), call_site });
        self.scopes.insert(scope.entry(), number);
        Ok(number)
    }
}
