//! The one pass over all of the input. It makes the graph, and notes what the code refers to.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::nodes::{ForeignEdge, NodeBuilder};
use super::shape::Speller;
use super::{Comparison, Graph, Marks, NodeId, NodeKind, UnitGraph};
use crate::dead::{CodeMap, FunctionRange};
use crate::obstacle::{Obstacle, Result, try_each};
use crate::read::{
    Abbreviation, Dwarf, Entries, Entry, Language, Position, Traits, Unit, UnitKind, Value,
    ranges_of,
};

/// What a unit has besides nodes.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) functions: Vec<FunctionRange>,
    /// Entries that must stay in this unit, for the calls or `using` declarations that name them.
    pub(crate) pinned: Vec<Position>,
    /// Entries of other units that this one refers to.
    pub(crate) foreign_targets: Vec<Position>,
    /// The first entries of the units that this one imports.
    pub(crate) imports: Vec<Position>,
    pub(crate) has_children: bool,
    /// Whether there is more than nodes, and imports of this file's units.
    pub(crate) has_other_entries: bool,
    pub(super) own_names: Vec<OwnName>,
}

/// The name of a function or a variable that has an address.
pub(super) struct OwnName {
    pub(super) hash: u64,
    /// The index of its namespace.
    pub(super) scope: Option<usize>,
    pub(super) is_external: bool,
}

/// `code` has a map for each file.
pub(crate) fn scan(
    dwarf: &Dwarf,
    code: &[CodeMap],
    comparison: Comparison,
) -> Result<(Graph, Vec<Findings>)> {
    let strings = dwarf.merged_strings().filter(|_| comparison == Comparison::WithinFile);
    let scanned = try_each(&dwarf.units, |unit| {
        Scanner::run(unit, &code[unit.file], Speller::new(strings, comparison))
            .map_err(|it| it.at(unit))
    })?;
    let (mut graphs, mut foreign, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    let mut base = 0;
    for (graph, edges, found) in scanned {
        let count = graph.nodes.len() as NodeId;
        graphs.push(UnitGraph { base, ..graph });
        foreign.push(edges);
        findings.push(found);
        base += count;
    }
    Ok((connect(dwarf, graphs, &foreign, comparison)?, findings))
}

/// Makes each edge the id of a node.
fn connect(
    dwarf: &Dwarf,
    mut units: Vec<UnitGraph>,
    foreign: &[Vec<ForeignEdge>],
    comparison: Comparison,
) -> Result<Graph> {
    let node_at = |position| -> Result<Option<NodeId>> {
        let unit = &units[dwarf.unit_at(position)?];
        let index = unit.nodes.binary_search_by_key(&position, |node| node.start).ok();
        Ok(index.map(|index| unit.base + index as u32))
    };
    let targets: Vec<Vec<_>> =
        try_each(foreign, |edges| edges.iter().map(|edge| node_at(edge.target)).collect())?;

    units.par_iter_mut().for_each(|unit| unit.edges.iter_mut().for_each(|edge| *edge += unit.base));
    let mut foreign_edges = Vec::new();
    for ((unit, edges), targets) in units.iter_mut().zip(foreign).zip(targets) {
        for (edge, target) in edges.iter().zip(targets) {
            match target {
                Some(target) => {
                    unit.edges[edge.edge as usize] = target;
                    foreign_edges.push((target, unit.base + edge.node));
                }
                None => unit.nodes[edge.node as usize].marks |= Marks::PRIVATE,
            }
        }
    }
    foreign_edges.par_sort_unstable();
    Ok(Graph { units, foreign_edges, comparison })
}

/// What the entries that are being read are children of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Unit,
    Node(NodeKind),
    InsideNode,
    LiveCode,
    DeadCode,
}

struct Scanner<'u, 'a> {
    unit: &'u Unit<'a>,
    code: &'u CodeMap,
    entries: Entries<'u, 'a>,
    entry: Entry<'a>,
    nodes: NodeBuilder<'u, 'a>,
    findings: Findings,
    /// What code refers to, and what that says about it.
    uses: Vec<(Position, Marks)>,
    /// Those of calls and `using` declarations, which may be dead functions.
    named_targets: Vec<Position>,
}

impl<'u, 'a> Scanner<'u, 'a> {
    fn run(
        unit: &'u Unit<'a>,
        code: &'u CodeMap,
        speller: Speller<'a>,
    ) -> Result<(UnitGraph, Vec<ForeignEdge>, Findings)> {
        let may_share = match (unit.kind, unit.root.language) {
            (UnitKind::Type { .. }, _) => false,
            (_, Some(language)) => Language::of(language).is_some(),
            // dwz's units have the language of those that import them.
            (kind, None) => kind == UnitKind::Partial,
        };
        let mut scanner = Self {
            unit,
            code,
            entries: unit.entries_from(unit.root_position()),
            entry: Entry::default(),
            nodes: NodeBuilder::new(unit, speller, !may_share),
            findings: Findings::default(),
            uses: Vec::new(),
            named_targets: Vec::new(),
        };
        scanner.walk()?;
        if !scanner.entries.is_at_end() {
            return Err(Obstacle::damaged("there are entries after the end of the first"));
        }
        Ok(scanner.finish())
    }

    fn walk(&mut self) -> Result<()> {
        let Some(root) = self.entries.next()? else { return Ok(()) };
        self.entries.skip(root)?;
        self.findings.has_children = root.has_children();
        let mut parents = Vec::from_iter(root.has_children().then_some(Parent::Unit));
        while let Some(&parent) = parents.last() {
            let position = self.entries.position();
            match self.entries.next()? {
                Some(abbreviation) => {
                    let this = self.read_entry(position, abbreviation, parent)?;
                    if abbreviation.has_children() {
                        parents.push(this);
                    } else if let Parent::Node(_) = this {
                        self.nodes.close(self.entries.position());
                    }
                }
                None => match parents.pop() {
                    Some(Parent::Node(_)) => self.nodes.close(self.entries.position()),
                    Some(Parent::InsideNode) => self.nodes.end_children_inside(),
                    _ => {}
                },
            }
        }
        Ok(())
    }

    /// Returns what the entry is to its children.
    #[inline(always)]
    fn read_entry(
        &mut self,
        position: Position,
        abbreviation: &Abbreviation,
        parent: Parent,
    ) -> Result<Parent> {
        let is_in_scope = matches!(parent, Parent::Unit | Parent::Node(NodeKind::Namespace));
        let is_in_aggregate = parent == Parent::Node(NodeKind::Aggregate);
        if (is_in_scope || is_in_aggregate)
            && let Some(kind) = self.nodes.kind_of(abbreviation)
        {
            self.nodes.open(&mut self.entries, position, abbreviation, kind)?;
            return Ok(Parent::Node(kind));
        }
        if is_in_scope {
            self.findings.has_other_entries |= abbreviation.tag != DW_TAG_imported_unit;
        } else if matches!(parent, Parent::Node(_) | Parent::InsideNode) {
            // The address in a template's argument is part of the type.
            if !abbreviation.has(Traits::IS_PLACED)
                || abbreviation.tag == DW_TAG_template_value_parameter
            {
                let is_child = parent != Parent::InsideNode;
                self.nodes.add_inside(&mut self.entries, position, abbreviation, is_child)?;
                return Ok(Parent::InsideNode);
            }
            self.nodes.holds_code();
        }

        if parent == Parent::LiveCode
            && matches!(abbreviation.tag, DW_TAG_variable | DW_TAG_formal_parameter)
            && abbreviation.has(Traits::HAS_NAME | Traits::HAS_ORIGIN)
            && let Some(function) = self.findings.functions.last_mut()
        {
            function.variables += 1;
        }
        let is_of_interest = match abbreviation.tag {
            DW_TAG_subprogram | DW_TAG_inlined_subroutine => true,
            DW_TAG_imported_unit | DW_TAG_imported_module | DW_TAG_imported_declaration => true,
            DW_TAG_variable => is_in_scope,
            DW_TAG_formal_parameter | DW_TAG_lexical_block => false,
            _ => abbreviation.has(Traits::HAS_ORIGIN),
        };
        let is_dead = parent == Parent::DeadCode;
        let is_dead = if is_of_interest || abbreviation.has(Traits::MAY_REFER_TO_OTHER_UNIT) {
            self.entries.read(position, abbreviation, &mut self.entry)?;
            self.note_code(abbreviation, parent)?
        } else {
            self.entries.skip(abbreviation)?;
            is_dead
        };
        Ok(if is_dead { Parent::DeadCode } else { Parent::LiveCode })
    }

    /// Returns whether the entry is part of a discarded function.
    fn note_code(&mut self, abbreviation: &Abbreviation, parent: Parent) -> Result<bool> {
        let is_dead = match abbreviation.is_concrete_function() {
            true => self.note_function()?,
            false => parent == Parent::DeadCode,
        };
        let entry = &self.entry;
        self.findings.has_other_entries |=
            matches!(entry.get(DW_AT_import), Some(Value::Opaque(..)));
        if matches!(parent, Parent::Unit | Parent::Node(NodeKind::Namespace))
            && !is_dead
            && let Some(name) = entry.text(DW_AT_name)?
        {
            let (scope, is_external) = (self.nodes.innermost(), entry.is(DW_AT_external));
            self.findings.own_names.push(OwnName {
                hash: XxHash3_64::oneshot(name),
                scope,
                is_external,
            });
        }
        for attribute in &entry.attributes {
            let Value::Reference(target) = attribute.value else { continue };
            if entry.tag == DW_TAG_imported_unit {
                self.findings.imports.push(target);
            } else if !self.unit.contains(target) {
                self.findings.foreign_targets.push(target);
            } else if matches!(attribute.name, DW_AT_type | DW_AT_object_pointer) {
                // Types stay, whoever uses them.
            } else if is_dead {
                self.uses.push((target, Marks::USED_BY_DEAD_CODE));
            } else {
                match entry.tag {
                    DW_TAG_call_site | DW_TAG_GNU_call_site | DW_TAG_imported_declaration => {
                        self.named_targets.push(target)
                    }
                    DW_TAG_call_site_parameter | DW_TAG_GNU_call_site_parameter => {
                        self.findings.pinned.push(target);
                    }

                    DW_TAG_subprogram | DW_TAG_variable => {
                        self.uses.push((target, Marks::USED_BY_LIVE_CODE | Marks::NAMES_CODE));
                    }
                    _ => self.uses.push((target, Marks::USED_BY_LIVE_CODE)),
                }
            }
        }
        Ok(is_dead)
    }

    /// Returns whether the linker discarded it.
    fn note_function(&mut self) -> Result<bool> {
        let functions = &mut self.findings.functions;
        let first = functions.len();
        let mut is_discarded = true;
        ranges_of(self.unit, &self.entry, |range, anchor| {
            is_discarded &= self.code.is_nowhere(anchor, self.unit.encoding)
                || self.code.lies_over_other_code(range);
            let function = self.entry.position;
            functions.push(FunctionRange { function, range, is_discarded, variables: 0 });
        })?;
        functions[first..].iter_mut().for_each(|part| part.is_discarded = is_discarded);
        Ok(is_discarded && functions.len() > first)
    }

    fn finish(mut self) -> (UnitGraph, Vec<ForeignEdge>, Findings) {
        self.nodes.index_entries();
        for (target, marks) in self.uses {
            self.nodes.mark(target, marks);
        }
        for target in self.named_targets {
            if !self.nodes.mark(target, Marks::USED_BY_LIVE_CODE) {
                self.findings.pinned.push(target);
            }
        }
        let (graph, foreign) = self.nodes.finish();
        let mut findings = self.findings;
        findings.foreign_targets.extend(foreign.iter().map(|edge| edge.target));
        for positions in [&mut findings.pinned, &mut findings.foreign_targets] {
            positions.sort_unstable();
            positions.dedup();
            positions.shrink_to_fit();
        }
        (graph, foreign, findings)
    }
}
