//! Finds the classes that must not be where every unit sees them.
//!
//! A debugger looks a name up in the current unit and in those that it imports, in no fixed order.
//! So a unit must not import a class under a name that means something else in the unit itself.

use std::cmp::Reverse;

use foldhash::HashSet;
use gimli::constants::*;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::class::{Class, Standing};
use super::scan::OwnName;
use super::{
    CLASSES_PER_JOB, ClassId, Classes, DialectId, Dialects, Findings, Graph, Marks, Node, NodeId,
    NodeKind, UnitGraph, mix,
};
use crate::obstacle::{Result, try_each};
use crate::read::{Dwarf, Entry, Unit, Value};

/// The sets of names that do not clash with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NameSpace {
    Aggregates,
    /// Typedefs, enumerators and variables.
    Identifiers,
    /// A function makes no symbol unless it has code, so it claims no name. But none may hide it.
    Functions,
}

/// A hash of a name, its name space and its scope.
pub(super) type Slot = u64;

/// A name in a namespace, or at the top of a unit. It is the same in every file.
#[derive(Clone, Copy)]
pub(super) struct Name {
    scope: u64,
    pub(super) space: NameSpace,
    hash: u64,
    pub(super) is_external: bool,
}

impl Name {
    pub(super) fn slot(self, dialect: DialectId) -> Slot {
        mix(mix(mix(dialect as u64, self.scope), self.space as u64), self.hash)
    }
}

fn scope_of(unit: &UnitGraph, namespace: Option<usize>) -> u64 {
    namespace.map_or(0, |namespace| unit.summary(unit.base + namespace as u32))
}

/// A class's claim to a name. They sort by name, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    slot: Slot,
    /// For a member function. To name the target of a call, gcc declares one without its parameters,
    /// its type and its access.
    detail: Reverse<u32>,
    instances: Reverse<u32>,
    first: NodeId,
    class: ClassId,
}

#[derive(Default)]
struct Claims {
    claims: Vec<Claim>,
    /// The names at the top of a unit of functions, and of variables that the whole program sees.
    reserved: Vec<u64>,
    /// The names there that would hide one of those, each with its class.
    hiding: Vec<(u64, ClassId)>,
}

/// Which classes a unit must not import.
pub(super) struct Rivalries {
    /// For each unit, the rivals of what it has that is in no class.
    pub(super) of_unit: Vec<Vec<ClassId>>,
    /// Each outvoted class with one that has outvoted it, in order.
    defeats: Vec<(ClassId, ClassId)>,
}

impl Rivalries {
    pub(super) fn winners_over(&self, loser: ClassId) -> impl Iterator<Item = ClassId> {
        let own = &self.defeats[self.defeats.partition_point(|&(other, _)| other < loser)..];
        own.iter().take_while(move |&&(other, _)| other == loser).map(|&(_, winner)| winner)
    }
}

/// Sets each class's standing.
pub(super) fn settle(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    dialects: &Dialects,
    findings: &[Findings],
    table: &mut [Class],
) -> Result<Rivalries> {
    let parts = try_each(table.par_chunks(CLASSES_PER_JOB).enumerate(), |(job, table)| {
        let (mut claims, mut entry) = (Claims::default(), Entry::default());
        for (index, class) in (job * CLASSES_PER_JOB..).zip(table) {
            claims.add(
                (dwarf, dialects),
                (graph, classes),
                &mut entry,
                ClassId(index as u32),
                class,
            )?;
        }
        Ok(claims)
    })?;
    let mut claims: Vec<_> = parts.iter().flat_map(|part| &part.claims).copied().collect();
    claims.par_sort_unstable();

    let mut lower = |class: ClassId, standing| {
        table[class.index()].standing = table[class.index()].standing.max(standing);
    };
    let mut defeats = Vec::new();
    for rivals in claims.chunk_by(|a, b| a.slot == b.slot) {
        for rival in rivals.iter().filter(|rival| rival.class != rivals[0].class) {
            lower(rivals[0].class, Standing::Commonest);
            lower(rival.class, Standing::Outvoted);
            defeats.push((rival.class, rivals[0].class));
        }
    }
    defeats.sort_unstable();
    let with_code = findings.iter().flat_map(|findings| &findings.own_names);
    let with_code =
        with_code.filter(|name| name.is_external && name.scope.is_none()).map(|name| name.hash);
    let reserved: HashSet<_> =
        parts.iter().flat_map(|part| &part.reserved).copied().chain(with_code).collect();
    for &(_, class) in
        parts.iter().flat_map(|part| &part.hiding).filter(|(name, _)| reserved.contains(name))
    {
        lower(class, Standing::Outvoted);
    }

    let of_unit = try_each(0..dwarf.units.len(), |unit| {
        let mut rivals = Vec::new();
        let Some(dialect) = dialects.of_unit[unit] else { return Ok(rivals) };
        outside_classes(
            dwarf,
            (graph, classes),
            unit,
            &findings[unit],
            |name, may_be_declared| {
                if !may_be_declared {
                    let slot = name.slot(dialects.for_names(dialect));
                    let commonest = claims.get(claims.partition_point(|claim| claim.slot < slot));
                    rivals.extend(commonest.filter(|it| it.slot == slot).map(|it| it.class));
                }
            },
        )?;
        Ok(rivals)
    })?;
    of_unit.iter().flatten().for_each(|&class| lower(class, Standing::Commonest));
    Ok(Rivalries { of_unit, defeats })
}

/// Visits the names of a unit's private nodes, and of its functions and variables that have an
/// address. The second argument is whether other units may have a declaration of that very thing.
pub(super) fn outside_classes(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    unit: usize,
    findings: &Findings,
    mut visit: impl FnMut(Name, bool),
) -> Result<()> {
    let (unit, graph) = (&dwarf.units[unit], &graph.units[unit]);
    for &OwnName { hash, scope, is_external } in &findings.own_names {
        let scope = scope_of(graph, scope);
        visit(Name { scope, space: NameSpace::Identifiers, hash, is_external }, is_external);
    }
    let is_private = |id| classes.of(id) == ClassId::PRIVATE;
    let mut entry = Entry::default();
    for (_, node) in graph.ids().zip(&graph.nodes).filter(|&(id, _)| is_private(id)) {
        let is_member =
            node.parent().is_some_and(|parent| graph.nodes[parent].kind == NodeKind::Aggregate);
        if !is_member && !graph.parent_of(node).is_some_and(is_private) {
            for_each_name(unit, (graph, node), &mut entry, |name| visit(name, false))?;
        }
    }
    Ok(())
}

impl Claims {
    fn add<'a>(
        &mut self,
        (dwarf, dialects): (&Dwarf<'a>, &Dialects),
        (graph, classes): (&Graph, &Classes),
        entry: &mut Entry<'a>,
        id: ClassId,
        class: &Class,
    ) -> Result<()> {
        let Some(first) = class.first else { return Ok(()) };
        let (unit, (nodes, node)) = (&dwarf.units[graph.unit_of(first)], graph.node(first));
        let mut claim = |slot, detail| {
            let (detail, instances) = (Reverse(detail), Reverse(class.instances));
            self.claims.push(Claim { slot, detail, instances, first, class: id });
        };
        let in_aggregate = |name| mix(class.parent.map_or(0, |it| !u64::from(it.0)), name);
        if let Some(member) = classes.members[id.index()] {
            claim(in_aggregate(member.name), 0);
        } else if class.is_member && node.kind == NodeKind::Function {
            unit.read_entry(node.start, entry)?;
            // A class's copies are matched by the linkage names of their functions.
            if let Some(name) = entry.linkage_name()? {
                let says = |name| u32::from(entry.get(name).is_some());
                let detail = 2 * node.entry_count + (says(DW_AT_type) | says(DW_AT_accessibility));
                claim(in_aggregate(XxHash3_64::oneshot(name)), detail);
            }
        } else if !class.is_member {
            for_each_name(unit, (nodes, node), entry, |name| {
                if name.space != NameSpace::Functions {
                    claim(name.slot(dialects.for_names(class.dialect)), 0);
                }
                match name.space {
                    _ if class.parent.is_some() => {}
                    NameSpace::Identifiers if !name.is_external => {
                        self.hiding.push((name.hash, id))
                    }
                    NameSpace::Identifiers | NameSpace::Functions => self.reserved.push(name.hash),
                    NameSpace::Aggregates => {}
                }
            })?;
        }
        Ok(())
    }
}

/// Visits each name that a node gives to its namespace.
pub(super) fn for_each_name<'a>(
    unit: &Unit<'a>,
    (graph, node): (&UnitGraph, &Node),
    entry: &mut Entry<'a>,
    mut visit: impl FnMut(Name),
) -> Result<()> {
    let mut entries = unit.entries_from(node.start);
    let abbreviation = entries.next()?.expect("the scan has read it");
    entries.read(node.start, abbreviation, entry)?;
    let scope = scope_of(graph, node.parent());
    let mut visit = |space, entry: &Entry| -> Result<()> {
        if let Some(name) = entry.text(DW_AT_name)? {
            let hash = XxHash3_64::oneshot(name);
            visit(Name { scope, space, hash, is_external: entry.is(DW_AT_external) });
        }
        Ok(())
    };
    match node.kind {
        NodeKind::Variable | NodeKind::Derived => visit(NameSpace::Identifiers, entry)?,
        NodeKind::Function => visit(NameSpace::Functions, entry)?,
        NodeKind::Aggregate if !node.has(Marks::DECLARATION) => {
            if node.has(Marks::NAMED) || matches!(entry.get(DW_AT_name), Some(Value::Opaque(..))) {
                visit(NameSpace::Aggregates, entry)?;
            }
            let is_plain_enumeration = entry.tag == DW_TAG_enumeration_type
                && entry.has_children
                && !entry.is(DW_AT_enum_class);
            while is_plain_enumeration
                && let Some(child) = entries.next()?.filter(|it| it.tag == DW_TAG_enumerator)
            {
                entries.read(node.start, child, entry)?;
                visit(NameSpace::Identifiers, entry)?;
            }
        }
        _ => {}
    }
    Ok(())
}
