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
use super::{ClassId, Classes, Dialects, Findings, Graph, Marks, Node, NodeId, NodeKind, mix};
use crate::obstacle::{Result, try_each};
use crate::read::{Dwarf, Entry, Unit};

/// The sets of names that do not clash with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NameSpace {
    Aggregates,
    /// Typedefs, enumerators and variables.
    Identifiers,
    /// Those of member functions, by which a class's copies are matched.
    LinkageNames,
    /// A function makes no symbol unless it has code, so it claims no name. But none may hide it.
    Functions,
}

/// A hash of a name, its name space and its scope.
type Slot = u64;

fn slot(dialect: usize, scope: Option<ClassId>, space: NameSpace, name: u64) -> Slot {
    mix(mix(scope.map_or(!(dialect as u64), |scope| scope.0.into()), space as u64), name)
}

/// A class's claim to a name. They sort by name, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    slot: Slot,
    /// For a member function. To name the target of a call, gcc declares one without parameters.
    parameters: Reverse<u32>,
    instances: Reverse<u32>,
    first: NodeId,
    class: usize,
}

#[derive(Default)]
struct Claims {
    claims: Vec<Claim>,
    /// The names at the top of a unit of functions, and of variables that the whole program sees.
    reserved: Vec<u64>,
    /// The names there that would hide one of those, each with its class.
    hiding: Vec<(u64, usize)>,
}

/// Sets each class's standing. Returns, for each unit, whether something in it that is in no class
/// is the rival of one that is.
pub(super) fn settle(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    dialects: &Dialects,
    findings: &[Findings],
    table: &mut [Class],
) -> Result<Vec<bool>> {
    const CLASSES_PER_JOB: usize = 4096;
    let parts = try_each(table.par_chunks(CLASSES_PER_JOB).enumerate(), |(job, table)| {
        let (mut claims, mut entry) = (Claims::default(), Entry::default());
        for (index, class) in (job * CLASSES_PER_JOB..).zip(table) {
            claims.add(dwarf, graph, &mut entry, index, class)?;
        }
        Ok(claims)
    })?;
    let mut claims: Vec<_> = parts.iter().flat_map(|part| &part.claims).copied().collect();
    claims.par_sort_unstable();

    let mut lower =
        |class: usize, standing| table[class].standing = table[class].standing.max(standing);
    for rivals in claims.chunk_by(|a, b| a.slot == b.slot) {
        for rival in rivals.iter().filter(|rival| rival.class != rivals[0].class) {
            lower(rivals[0].class, Standing::Commonest);
            lower(rival.class, Standing::Outvoted);
        }
    }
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

    let rivalled = try_each(0..dwarf.units.len(), |unit| {
        let Some(dialect) = dialects.of_unit[unit] else { return Ok(Vec::new()) };
        let slots = slots_outside_classes(dwarf, (graph, classes), unit, dialect, &findings[unit])?;
        let commonest = |slot| {
            claims
                .get(claims.partition_point(|claim| claim.slot < slot))
                .filter(|it| it.slot == slot)
        };
        Ok(slots.into_iter().filter_map(commonest).map(|claim| claim.class).collect())
    })?;
    rivalled.iter().flatten().for_each(|&class| lower(class, Standing::Commonest));
    Ok(rivalled.iter().map(|classes| !classes.is_empty()).collect())
}

/// The names of a unit's private nodes, static functions and static variables.
fn slots_outside_classes(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    unit: usize,
    dialect: usize,
    findings: &Findings,
) -> Result<Vec<Slot>> {
    let (unit, graph) = (&dwarf.units[unit], &graph.units[unit]);
    let class_of = |scope: Option<usize>| scope.map(|scope| classes.of(graph.base + scope as u32));
    let statics = findings.own_names.iter().filter(|name| !name.is_external);
    let mut slots: Vec<_> = statics
        .map(|name| slot(dialect, class_of(name.scope), NameSpace::Identifiers, name.hash))
        .collect();
    let mut entry = Entry::default();
    for (_, node) in
        graph.ids().zip(&graph.nodes).filter(|&(id, _)| classes.of(id) == ClassId::PRIVATE)
    {
        let scope = class_of(node.parent());
        let is_member =
            node.parent().is_some_and(|parent| graph.nodes[parent].kind == NodeKind::Aggregate);
        if !is_member && scope != Some(ClassId::PRIVATE) {
            for_each_name(unit, node, &mut entry, |space, name, _| {
                slots.push(slot(dialect, scope, space, name))
            })?;
        }
    }
    Ok(slots)
}

impl Claims {
    fn add<'a>(
        &mut self,
        dwarf: &Dwarf<'a>,
        graph: &Graph,
        entry: &mut Entry<'a>,
        index: usize,
        class: &Class,
    ) -> Result<()> {
        let Some(first) = class.first else { return Ok(()) };
        let (unit, (_, node)) = (&dwarf.units[graph.unit_of(first)], graph.node(first));
        let parameters =
            Reverse(if node.kind == NodeKind::Function { node.entry_count } else { 0 });
        let mut claim = |space, name| {
            let slot = slot(class.dialect, class.parent, space, name);
            self.claims.push(Claim {
                slot,
                parameters,
                instances: Reverse(class.instances),
                first,
                class: index,
            });
        };
        if let Some(name) = class.member_name {
            claim(NameSpace::Identifiers, name);
        } else if class.is_member && node.kind == NodeKind::Function {
            unit.read_entry(node.start, entry)?;
            entry
                .linkage_name()?
                .inspect(|name| claim(NameSpace::LinkageNames, XxHash3_64::oneshot(name)));
        } else if !class.is_member {
            for_each_name(unit, node, entry, |space, name, is_external| {
                if space != NameSpace::Functions {
                    claim(space, name);
                }
                match space {
                    _ if class.parent.is_some() => {}
                    NameSpace::Identifiers if !is_external => self.hiding.push((name, index)),
                    NameSpace::Identifiers | NameSpace::Functions => self.reserved.push(name),
                    _ => {}
                }
            })?;
        }
        Ok(())
    }
}

/// Visits a hash of each name that a node gives to its namespace, and whether that is external.
fn for_each_name<'a>(
    unit: &Unit<'a>,
    node: &Node,
    entry: &mut Entry<'a>,
    mut visit: impl FnMut(NameSpace, u64, bool),
) -> Result<()> {
    let mut entries = unit.entries_from(node.start);
    let abbreviation = entries.next()?.expect("the scan has read it");
    entries.read(node.start, abbreviation, entry)?;
    let mut visit = |space, entry: &Entry| -> Result<()> {
        if let Some(name) = entry.text(DW_AT_name)? {
            visit(space, XxHash3_64::oneshot(name), entry.is(DW_AT_external));
        }
        Ok(())
    };
    match node.kind {
        NodeKind::Variable | NodeKind::Derived => visit(NameSpace::Identifiers, entry)?,
        NodeKind::Function => visit(NameSpace::Functions, entry)?,
        NodeKind::Aggregate if !node.has(Marks::DECLARATION) => {
            if node.has(Marks::NAMED) {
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
