//! All that is decided before anything is written.

use crate::dead::{CodeMap, DeadCode, Repeats};
use crate::graph::{
    Catalogue, Class, Classes, Comparison, Definitions, Dialects, Findings, Graph, Home, Placement,
    Sharers, Sight, arrange, classify, scan,
};
use crate::imports::Imports;
use crate::obstacle::Result;
use crate::read::{AddressRange, Dwarf, Position, Unit, UnitKind};

/// What a rewrite is to do.
#[derive(Clone, Copy)]
pub(crate) struct Task<'d> {
    /// For each file.
    pub(crate) code: &'d [CodeMap],
    pub(crate) definitions: Definitions<'d>,
    pub(crate) repeats: Repeats,
    pub(crate) sharers: Sharers<'d>,
}

pub(crate) struct Plan<'d, 'a> {
    pub(crate) dwarf: &'d Dwarf<'a>,
    task: Task<'d>,
    pub(crate) graph: Graph,
    pub(crate) classes: Classes,
    pub(crate) placement: Placement,
    /// For each unit of the input.
    pub(crate) units: Vec<UnitPlan>,
    pub(crate) dialects: Dialects,
    /// Whether any entry of the input refers to another unit.
    pub(crate) has_foreign_references: bool,
}

pub(crate) struct UnitPlan {
    pub(crate) dead: DeadCode,
    /// Entries that must stay in the unit, because of what refers to them.
    pub(crate) pinned: Vec<Position>,
    /// The shared units whose classes it needs no copy of.
    sight: Sight,
    /// Those that it imports itself.
    pub(crate) imports: Imports,
    /// Whether it is a partial unit of which nothing is left.
    pub(crate) is_emptied: bool,
}

impl<'d, 'a> Plan<'d, 'a> {
    pub(crate) fn make(dwarf: &'d Dwarf<'a>, task: Task<'d>) -> Result<Self> {
        let comparison = match task.sharers {
            Sharers::Units(None) => Comparison::WithinFile,
            _ => Comparison::AcrossFiles,
        };
        let (mut graph, findings) = scan(dwarf, task.code, comparison)?;
        let dialects = Dialects::new(dwarf, &findings)?;
        let classes = classify(dwarf, &mut graph, &dialects, task.definitions)?;
        let functions: Vec<_> = findings.iter().map(|found| &found.functions[..]).collect();
        let (arranged, dead) = rayon::join(
            || arrange(dwarf, (&graph, &classes), (&dialects, &findings), task.sharers),
            || DeadCode::find(dwarf, task.code, &functions, task.repeats),
        );
        if let Sharers::Units(_) = task.sharers {
            graph.forget_edges();
        }

        let (placement, sights) = arranged?;
        let imports = Imports::decide(dwarf, (&dialects, &findings), &placement, &sights);
        let plan_unit = |(((dead, sight), imports), found): (((_, _), _), &Findings)| UnitPlan {
            dead,
            pinned: found.pinned.clone(),
            sight,
            imports,
            is_emptied: false,
        };
        let units = dead?.into_iter().zip(sights).zip(imports).zip(&findings);
        let units = units.map(plan_unit).collect();
        let has_foreign_references = findings
            .iter()
            .any(|found| !(found.foreign_targets.is_empty() && found.imports.is_empty()));
        let mut plan = Self {
            dwarf,
            task,
            graph,
            classes,
            placement,
            units,
            dialects,
            has_foreign_references,
        };
        plan.pin_foreign_targets(&findings)?;
        plan.find_emptied_units(&findings);
        Ok(plan)
    }

    /// Where the code is of the file that has `unit`.
    pub(crate) fn code(&self, unit: &Unit) -> &CodeMap {
        &self.task.code[unit.file]
    }

    /// That of the supplementary file, if one is used.
    #[inline]
    pub(crate) fn catalogue(&self) -> Option<&'d Catalogue> {
        match self.task.sharers {
            Sharers::Units(catalogue) => catalogue,
            Sharers::Files(..) => None,
        }
    }

    pub(crate) fn imports_from_supplement(&self) -> bool {
        let mut imports = self.units.iter().flat_map(|unit| unit.imports.all());
        imports.any(|home| matches!(home, Home::Supplement(_)))
    }

    /// The class of a unit's node, unless that is private.
    #[inline]
    pub(crate) fn class_of(&self, unit: usize, node: usize) -> Option<&Class> {
        self.placement.class(self.classes.of(self.graph.units[unit].base + node as u32))
    }

    /// Whether a unit sees a shared copy of its node, and needs none of its own.
    #[inline]
    pub(crate) fn has_moved(&self, unit: usize, node: usize) -> bool {
        let home = self.class_of(unit, node).filter(|it| !it.is_outvoted()).and_then(|it| it.home);
        home.is_some_and(|home| self.units[unit].sight.has(home))
    }

    /// Whether a range of a unit's code is not in the program. `anchor` is what the linker filled in.
    pub(crate) fn is_dead_range(&self, unit: usize, range: AddressRange, anchor: u64) -> bool {
        let (unit, dead) = (&self.dwarf.units[unit], &self.units[unit].dead);
        self.code(unit).is_nowhere(anchor, unit.encoding) || dead.has_range(range, anchor)
    }

    fn pin_foreign_targets(&mut self, findings: &[Findings]) -> Result<()> {
        for &target in findings.iter().flat_map(|found| &found.foreign_targets) {
            let unit = self.dwarf.unit_at(target)?;
            let node = self.graph.units[unit].node_holding(target);
            if node.and_then(|node| self.class_of(unit, node)?.home).is_none() {
                self.units[unit].pinned.push(target);
            }
        }
        Ok(())
    }

    fn find_emptied_units(&mut self, findings: &[Findings]) {
        let mut importers = vec![Vec::new(); self.units.len()];
        let mut staying = Vec::new();
        for (index, found) in findings.iter().enumerate() {
            // A namespace is in no one unit. It has moved if it is shared.
            let moves = |node| {
                let is_namespace = |it: &Class| it.is_namespace && it.home.is_some();
                self.has_moved(index, node) || self.class_of(index, node).is_some_and(is_namespace)
            };
            let imports = &self.dialects.imports[index];
            self.units[index].is_emptied = self.dwarf.units[index].kind == UnitKind::Partial
                && !found.has_other_entries
                && found.imports.len() == imports.len()
                && self.units[index].imports.all().next().is_none()
                && self.units[index].pinned.is_empty()
                && (0..self.graph.units[index].nodes.len()).all(moves);
            imports.iter().for_each(|&imported| importers[imported].push(index));
            if !self.units[index].is_emptied {
                staying.push(index);
            }
        }
        // Other units may see one that stays only through the unit that imports it.
        while let Some(unit) = staying.pop() {
            for &importer in &importers[unit] {
                if std::mem::take(&mut self.units[importer].is_emptied) {
                    staying.push(importer);
                }
            }
        }
    }
}
