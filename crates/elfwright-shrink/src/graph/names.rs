//! Finds the classes that must not be where every unit sees them.
//!
//! A debugger looks a name up in the current unit, then in those that it imports. So of the classes
//! that have one name in one scope, only the commonest can be shared in the open. The others are
//! *outvoted*: each unit keeps its own copy, which it finds first.

use std::cmp::Reverse;

use foldhash::HashSet;
use gimli::constants::*;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::placement::Class;
use super::{Findings, Graph, Marks, NodeId, NodeKind, mix};
use crate::obstacle::{Result, try_each};
use crate::read::{Dwarf, Entry, Unit};

/// The sets of names that do not clash with each other.
#[derive(Clone, Copy)]
enum NameSpace {
    Aggregates,
    /// Typedefs, enumerators and variables.
    Identifiers,
    /// Those of member functions, by which a class's copies are matched.
    LinkageNames,
}

/// A class's claim to a name. They sort by name, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    name_in_scope: u64,
    instances: Reverse<u32>,
    first: NodeId,
    class: usize,
}

#[derive(Default)]
struct Claims {
    claims: Vec<Claim>,
    /// The names of functions and variables that the whole program sees.
    external: Vec<u64>,
    /// The names that would hide one of those, each with its class.
    internal: Vec<(u64, usize)>,
}

/// The index of each class that is outvoted.
pub(super) fn outvoted(
    dwarf: &Dwarf,
    graph: &Graph,
    classes: &[Class],
    findings: &[Findings],
) -> Result<Vec<usize>> {
    const CLASSES_PER_JOB: usize = 4096;
    let parts = try_each(classes.par_chunks(CLASSES_PER_JOB).enumerate(), |(job, classes)| {
        let (mut claims, mut entry) = (Claims::default(), Entry::default());
        for (index, class) in (job * CLASSES_PER_JOB..).zip(classes) {
            if let Some(first) = class.first {
                let unit = &dwarf.units[graph.unit_of(first)];
                claims.add(unit, graph, &mut entry, index, class).map_err(|it| it.at(unit))?;
            }
        }
        Ok(claims)
    })?;

    let mut claims: Vec<_> = parts.iter().flat_map(|part| &part.claims).copied().collect();
    claims.par_sort_unstable();
    let mut outvoted = Vec::new();
    for rivals in claims.chunk_by(|a, b| a.name_in_scope == b.name_in_scope) {
        outvoted.extend(rivals.iter().map(|claim| claim.class).filter(|&it| it != rivals[0].class));
    }

    let defined = findings.iter().flat_map(|findings| &findings.external_names);
    let external: HashSet<_> =
        parts.iter().flat_map(|part| &part.external).chain(defined).collect();
    let internal = parts.iter().flat_map(|part| &part.internal);
    outvoted.extend(internal.filter(|(name, _)| external.contains(name)).map(|&(_, class)| class));
    Ok(outvoted)
}

impl Claims {
    fn add<'a>(
        &mut self,
        unit: &Unit<'a>,
        graph: &Graph,
        entry: &mut Entry<'a>,
        index: usize,
        class: &Class,
    ) -> Result<()> {
        let first = class.first.expect("it has a node");
        let scope = class.parent.map_or(!(class.dialect as u64), |parent| parent.0.into());
        let instances = Reverse(class.instances);
        if let Some(name) = class.member_name {
            self.claims.push(Claim {
                name_in_scope: mix(scope, name),
                instances,
                first,
                class: index,
            });
            return Ok(());
        }
        let (_, node) = graph.node(first);
        let mut entries = unit.entries_from(node.start);
        let abbreviation = entries.next()?.expect("the scan has read it");
        entries.read(node.start, abbreviation, entry)?;

        let mut claim = |space: NameSpace, name: Option<&[u8]>, is_external: bool| {
            let Some(name) = name.map(XxHash3_64::oneshot) else { return };
            let name_in_scope = mix(mix(scope, space as u64), name);
            self.claims.push(Claim { name_in_scope, instances, first, class: index });
            match (space, class.parent, is_external) {
                (NameSpace::Identifiers, None, true) => self.external.push(name),
                (NameSpace::Identifiers, None, false) => self.internal.push((name, index)),
                _ => {}
            }
        };
        let (name, is_external) = (entry.text(DW_AT_name)?, entry.is(DW_AT_external));
        match node.kind {
            NodeKind::Function if class.is_member => {
                claim(NameSpace::LinkageNames, entry.linkage_name()?, false);
            }
            _ if class.is_member => {}
            NodeKind::Variable => claim(NameSpace::Identifiers, name, is_external),
            NodeKind::Derived => {
                claim(NameSpace::Identifiers, name, false);
            }
            NodeKind::Aggregate if !node.has(Marks::DECLARATION) => {
                claim(NameSpace::Aggregates, name.filter(|_| node.has(Marks::NAMED)), false);
                let is_plain_enumeration = entry.tag == DW_TAG_enumeration_type
                    && entry.has_children
                    && !entry.is(DW_AT_enum_class);
                while is_plain_enumeration
                    && let Some(child) = entries.next()?.filter(|it| it.tag == DW_TAG_enumerator)
                {
                    entries.read(node.start, child, entry)?;
                    claim(NameSpace::Identifiers, entry.text(DW_AT_name)?, false);
                }
            }
            NodeKind::Function if is_external && class.parent.is_none() => {
                self.external.extend(name.map(XxHash3_64::oneshot));
            }
            _ => {}
        }
        Ok(())
    }
}
