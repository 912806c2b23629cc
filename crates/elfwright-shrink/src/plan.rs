//! All that is decided before anything is written.

use crate::dead::{CodeMap, DeadCode, Repeats};
use crate::graph::{
    Class, Classes, Definitions, Dialects, Findings, Graph, Placement, classify, scan,
};
use crate::obstacle::Result;
use crate::read::{AddressRange, Dwarf, Position, UnitKind};

pub(crate) struct Plan<'d, 'a> {
    pub(crate) dwarf: &'d Dwarf<'a>,
    pub(crate) code: &'d CodeMap,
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
    /// The shared units that it is to import.
    pub(crate) imports: Vec<Import>,
    /// Whether it is a partial unit of which nothing is left.
    pub(crate) is_emptied: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Import {
    /// An index among the shared units.
    pub(crate) unit: usize,
    /// Whether no compile unit before has imported it.
    pub(crate) is_first: bool,
}

impl<'d, 'a> Plan<'d, 'a> {
    pub(crate) fn make(
        dwarf: &'d Dwarf<'a>,
        code: &'d CodeMap,
        definitions: Definitions,
        repeats: Repeats,
    ) -> Result<Self> {
        let (mut graph, findings) = scan(dwarf, code)?;
        let dialects = Dialects::new(dwarf, &findings)?;
        let classes = classify(dwarf, &mut graph, &dialects, definitions)?;
        let functions: Vec<_> = findings.iter().map(|found| &found.functions[..]).collect();
        let (placement, dead) = rayon::join(
            || Placement::decide(dwarf, &graph, &classes, &dialects, &findings),
            || DeadCode::find(dwarf, &functions, repeats),
        );
        graph.forget_edges();

        let placement = placement?;
        let mut is_imported = vec![false; placement.shared_units.len()];
        let plan_unit = |(index, dead): (usize, DeadCode)| {
            // A partial unit's importers import the shared unit themselves, after it.
            let is_compile_unit = dwarf.units[index].kind == UnitKind::Compile;
            let needs_imports = findings[index].has_children
                && (is_compile_unit || dialects.has_foreign_importer[index]);
            let mut imports = Vec::new();
            for (unit, shared) in
                placement.shared_units.iter().enumerate().filter(|_| needs_imports)
            {
                if Some(shared.dialect) == dialects.of_unit[index]
                    && shared.standing <= placement.imports_up_to[index]
                {
                    imports.push(Import { unit, is_first: !is_imported[unit] });
                    is_imported[unit] |= is_compile_unit;
                }
            }
            UnitPlan { dead, pinned: findings[index].pinned.clone(), imports, is_emptied: false }
        };
        let units = dead?.into_iter().enumerate().map(plan_unit).collect();
        let has_foreign_references = findings
            .iter()
            .any(|found| !(found.foreign_targets.is_empty() && found.imports.is_empty()));
        let mut plan = Self {
            dwarf,
            code,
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

    /// The class of a unit's node, unless that is private.
    #[inline]
    pub(crate) fn class_of(&self, unit: usize, node: usize) -> Option<&Class> {
        self.placement.class(self.classes.of(self.graph.units[unit].base + node as u32))
    }

    /// Whether a unit sees a shared copy of its node, and needs none of its own.
    #[inline]
    pub(crate) fn has_moved(&self, unit: usize, node: usize) -> bool {
        self.class_of(unit, node)
            .is_some_and(|class| class.is_seen_by(self.placement.imports_up_to[unit]))
    }

    /// Whether a range of a unit's code is not in the program. `anchor` is what the linker filled in.
    pub(crate) fn is_dead_range(&self, unit: usize, range: AddressRange, anchor: u64) -> bool {
        self.code.is_nowhere(anchor, self.dwarf.units[unit].encoding)
            || self.units[unit].dead.has_range(range)
    }

    fn pin_foreign_targets(&mut self, findings: &[Findings]) -> Result<()> {
        for &target in findings.iter().flat_map(|found| &found.foreign_targets) {
            let unit = self.dwarf.unit_at(target)?;
            let node = self.graph.units[unit].node_holding(target);
            if node.and_then(|node| self.class_of(unit, node)?.home()).is_none() {
                self.units[unit].pinned.push(target);
            }
        }
        Ok(())
    }

    fn find_emptied_units(&mut self, findings: &[Findings]) {
        let mut importers = vec![Vec::new(); self.units.len()];
        let mut staying = Vec::new();
        for (index, found) in findings.iter().enumerate() {
            let moves = |node| self.has_moved(index, node);
            let imports = &self.dialects.imports[index];
            self.units[index].is_emptied = self.dwarf.units[index].kind == UnitKind::Partial
                && !found.has_other_entries
                && found.imports.len() == imports.len()
                && self.units[index].imports.is_empty()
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
