//! Decides which classes are shared, and in which unit.
//!
//! A class is shared if it has several nodes, if it is a member of a shared class, or if a shared
//! class refers to it. So no shared unit refers to a compile unit, which gdb would have to read too.

use rayon::prelude::*;

use super::class::{Class, SharedUnitId, Standing};
use super::names;
use super::{ClassId, Classes, Dialects, Findings, Graph, Marks, NodeKind, UnitGraph};
use crate::obstacle::Result;
use crate::read::{Dwarf, UnitKind};

pub(crate) struct Placement {
    classes: Vec<Class>,
    /// Each shared class, after its parent, in the order of the input.
    shared: Vec<(Option<ClassId>, ClassId)>,
    /// Those that have anything in them, in order.
    pub(crate) shared_units: Vec<SharedUnitId>,
    pub(crate) shared_entry_count: u32,
    /// For each unit of the input, the worst standing of the classes that it may import.
    pub(crate) imports_up_to: Vec<Standing>,
}

impl Placement {
    pub(crate) fn decide(
        dwarf: &Dwarf,
        graph: &Graph,
        classes: &Classes,
        dialects: &Dialects,
        findings: &[Findings],
    ) -> Result<Self> {
        let mut table = describe(dwarf, graph, classes, dialects);
        let has_rival = names::settle(dwarf, (graph, classes), dialects, findings, &mut table)?;
        let imports_up_to = what_units_import(dwarf, (graph, classes), &table, has_rival);
        let mut in_order: Vec<_> = (table.iter().zip(0..))
            .filter_map(|(class, id)| Some((class.parent, class.first?, ClassId(id))))
            .collect();
        in_order.sort_unstable();
        let children = in_order.into_iter().map(|(parent, _, class)| (parent, class)).collect();

        let mut placement = Self {
            classes: table,
            shared: children,
            shared_units: Vec::new(),
            shared_entry_count: 0,
            imports_up_to,
        };
        placement.share_what_is_reached(graph, classes);
        let table = &placement.classes;
        placement.shared.retain(|(_, class)| table[class.index()].home().is_some());
        placement.assign_homes(graph, None, Standing::Unrivalled);
        placement.shared_units.sort_unstable();
        Ok(placement)
    }

    /// None for [`ClassId::PRIVATE`].
    #[inline]
    pub(crate) fn class(&self, id: ClassId) -> Option<&Class> {
        self.classes.get(id.index())
    }

    /// The shared classes in `parent`, or at the top.
    pub(crate) fn children(
        &self,
        parent: Option<ClassId>,
    ) -> impl Iterator<Item = ClassId> + use<'_> {
        self.shared[self.range_of_children(parent)].iter().map(|&(_, class)| class)
    }

    fn range_of_children(&self, parent: Option<ClassId>) -> std::ops::Range<usize> {
        let start = self.shared.partition_point(|&(other, _)| other < parent);
        start
            ..start + self.shared[start..].iter().take_while(|&&(other, _)| other == parent).count()
    }

    fn share_what_is_reached(&mut self, graph: &Graph, classes: &Classes) {
        let is_worth_sharing = |class: &Class| {
            class.instances > 1 && !class.is_member && !class.is_namespace && !class.is_outvoted()
        };
        let mut pending: Vec<_> = self.shared.iter().map(|&(_, class)| class).collect();
        pending.retain(|class| is_worth_sharing(&self.classes[class.index()]));
        while let Some(id) = pending.pop() {
            let class = &mut self.classes[id.index()];
            if class.shared_as.replace(class.standing).is_some() {
                continue;
            }
            let first = class.first.expect("a class that is reached has a node");
            let (unit, node) = graph.node(first);
            pending.extend(unit.targets_of(first).map(|target| classes.of(target)));
            if node.kind == NodeKind::Aggregate {
                let is_wanted = |member: &ClassId| {
                    let member = &self.classes[member.index()];
                    !member.is_outvoted() && member.instances > 0
                };
                pending.extend(self.children(Some(id)).filter(is_wanted));
            }
        }
    }

    fn assign_homes(&mut self, graph: &Graph, parent: Option<ClassId>, of_parent: Standing) {
        for index in self.range_of_children(parent) {
            let id = self.shared[index].1;
            let class = &mut self.classes[id.index()];
            if class.is_member {
                class.shared_as = Some(of_parent);
            }
            class.first_entry = self.shared_entry_count;
            let (_, node) = graph.node(class.first.expect("a shared class has a node"));
            self.shared_entry_count += node.entry_count;
            let home = class.home().expect("it is shared");
            if !self.shared_units.contains(&home) {
                self.shared_units.push(home);
            }
            if matches!(node.kind, NodeKind::Namespace | NodeKind::Aggregate) {
                self.assign_homes(graph, Some(id), home.standing);
            }
        }
    }
}

fn what_units_import(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    table: &[Class],
    has_rival: Vec<bool>,
) -> Vec<Standing> {
    // What one partial unit keeps, all of its importers see.
    let has_partial_units = dwarf.units.iter().any(|unit| unit.kind == UnitKind::Partial);
    let is_outvoted =
        |id| table.get(classes.of(id).index()).is_some_and(|it| it.is_outvoted() && !it.is_member);
    let worst = |(unit, has_rival): (&UnitGraph, bool)| match has_partial_units
        || has_rival
        || unit.ids().any(is_outvoted)
    {
        true => Standing::Unrivalled,
        false => Standing::Commonest,
    };
    graph.units.par_iter().zip(has_rival).map(worst).collect()
}

fn describe(dwarf: &Dwarf, graph: &Graph, classes: &Classes, dialects: &Dialects) -> Vec<Class> {
    let mut table = vec![Class::default(); classes.members.len()];
    for (index, unit) in graph.units.iter().enumerate() {
        let Some(dialect) = dialects.of_unit[index] else { continue };
        // What is in a partial unit stands for the copies that dwz has merged.
        let weight = if dwarf.units[index].kind == UnitKind::Partial { 2 } else { 1 };
        for (id, node) in unit.ids().zip(&unit.nodes) {
            let Some(class) = table.get_mut(classes.of(id).index()) else { continue };
            if !node.is_dead() {
                class.instances += weight;
            }
            let is_declaration = node.has(Marks::DECLARATION);
            if class.first.is_none() || (class.is_declaration && !is_declaration) {
                let parent_kind = node.parent().map(|parent| unit.nodes[parent].kind);
                class.first = Some(id);
                class.dialect = dialect;
                class.parent = unit.parent_of(node).map(|parent| classes.of(parent));
                class.is_member = parent_kind == Some(NodeKind::Aggregate);
                class.is_namespace = node.kind == NodeKind::Namespace;
                class.is_declaration = is_declaration;
                class.member_name =
                    classes.members[classes.of(id).index()].map(|member| member.name);
            }
        }
    }
    table
}
