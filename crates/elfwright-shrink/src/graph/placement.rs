//! Decides which classes are shared, and in which unit.
//!
//! A class is shared if it has several nodes, if it is a member of a shared class, or if a shared
//! class refers to it. So no shared unit refers to a compile unit, which gdb would have to read too.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::audiences;
use super::census::Children;
use super::class::{Audience, Class, Home, Standing};
use super::exposure::{self, Exposure};
use super::{ClassId, Classes, DialectId, Graph};

/// Which classes are worth sharing for their own sake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Worth {
    SeveralUnits,
    /// Variables are left out: one program must not see a declaration of another's.
    SeveralFiles,
    /// Any class may yet turn up in a file that has not been read.
    AnyFile,
}

/// What the classes of one shared unit have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Group {
    pub(crate) dialect: DialectId,
    pub(crate) standing: Standing,
    /// With [`Worth::SeveralFiles`].
    pub(crate) exposure: Option<Exposure>,
    pub(crate) audience: Audience,
    /// With [`Worth::AnyFile`], whether only one file has had them so far.
    pub(crate) is_lone: bool,
}

pub(crate) struct SharedUnit {
    pub(crate) group: Group,
    /// Its classes that are not members, with those of one namespace together.
    pub(crate) classes: Vec<ClassId>,
    pub(crate) entry_count: u32,
}

pub(crate) struct Placement {
    table: Vec<Class>,
    children: Children,
    pub(crate) units: Vec<SharedUnit>,
    pub(crate) entry_count: u32,
}

impl Placement {
    /// A class that has a home in the supplementary file stays there.
    pub(super) fn decide(
        (graph, classes): (&Graph, &Classes),
        (table, children): (Vec<Class>, Children),
        worth: Worth,
    ) -> Self {
        let mut placement = Self { table, children, units: Vec::new(), entry_count: 0 };
        let is_shared = placement.reach((graph, classes), worth);
        let mut in_order = Vec::new();
        placement.list_scope(graph, &is_shared, None, &mut in_order);

        let mut entry_counts = HashMap::default();
        for &(id, entry_count) in &in_order {
            *entry_counts.entry(placement.table[id.index()].audience).or_default() += entry_count;
        }
        let widened = audiences::widen(entry_counts);
        let exposures = (worth == Worth::SeveralFiles)
            .then(|| exposure::find((graph, classes), &placement.table, &is_shared));
        let mut units = BTreeMap::new();
        for (id, entry_count) in in_order {
            let Class { dialect, standing, audience, instances, .. } = placement.table[id.index()];
            let is_lone = worth == Worth::AnyFile && instances < 2;
            let exposure = exposures.as_ref().map(|all| all[id.index()]);
            let group =
                Group { dialect, standing, exposure, audience: widened[&audience], is_lone };
            let new = || SharedUnit { group, classes: Vec::new(), entry_count: 0 };
            let unit = units.entry(group).or_insert_with(new);
            unit.classes.push(id);
            unit.entry_count += entry_count;
        }
        for (unit, index) in units.values().zip(0..) {
            for &id in &unit.classes {
                placement.settle(&is_shared, id, Home::Here(index));
            }
        }
        placement.units = units.into_values().collect();
        placement
    }

    /// None for [`ClassId::PRIVATE`].
    #[inline]
    pub(crate) fn class(&self, id: ClassId) -> Option<&Class> {
        self.table.get(id.index())
    }

    pub(crate) fn shared_classes(&self) -> impl Iterator<Item = &Class> {
        self.table.iter().filter(|class| class.home.is_some())
    }

    /// Whether it is known that nothing else has any of the names in a shared unit.
    pub(crate) fn is_unrivalled(&self, home: Home) -> bool {
        matches!(home, Home::Here(unit)
            if self.units[unit as usize].group.standing == Standing::Unrivalled)
    }

    /// The shared members of a shared aggregate.
    pub(crate) fn members(&self, aggregate: ClassId) -> impl Iterator<Item = ClassId> + use<'_> {
        let members = self.children.of(Some(aggregate)).iter().copied();
        members.filter(|member| self.table[member.index()].home.is_some())
    }

    /// Returns whether each class is to be shared in this file, and hands its audience on to all
    /// that it refers to.
    fn reach(&mut self, (graph, classes): (&Graph, &Classes), worth: Worth) -> Vec<bool> {
        let is_worth_sharing = |class: &Class| match worth {
            _ if class.is_member || class.is_namespace || class.home.is_some() => false,
            Worth::SeveralUnits => class.instances > 1 && !class.is_outvoted(),
            _ if class.is_variable => false,
            Worth::SeveralFiles => class.instances > 1 && !class.is_outvoted(),
            Worth::AnyFile => class.instances > 0,
        };
        let mut is_shared: Vec<_> = self.table.iter().map(is_worth_sharing).collect();
        let mut pending: Vec<_> =
            (0..is_shared.len()).filter(|&id| is_shared[id]).map(|id| ClassId(id as u32)).collect();
        // The widest audiences go first, so that few classes are visited twice.
        pending.sort_by_cached_key(|id| self.table[id.index()].audience.count_ones());
        let mut is_pending = is_shared.clone();
        let mut next = Vec::new();
        while let Some(id) = pending.pop() {
            is_pending[id.index()] = false;
            let Class { first, audience, is_namespace, .. } = self.table[id.index()];
            let first = first.expect("a class that is reached has a node");
            next.extend(graph.node(first).0.targets_of(first).map(|target| classes.of(target)));
            let is_wanted = |member: &&ClassId| {
                let member = &self.table[member.index()];
                !member.is_outvoted() && member.instances > 0
            };
            if !is_namespace {
                next.extend(self.children.of(Some(id)).iter().filter(is_wanted));
            }
            for id in next.drain(..) {
                let class = &mut self.table[id.index()];
                let is_known = is_shared[id.index()] && audience & !class.audience == 0;
                if !is_known && class.home.is_none() {
                    class.audience |= audience;
                    is_shared[id.index()] = true;
                    if !std::mem::replace(&mut is_pending[id.index()], true) {
                        pending.push(id);
                    }
                }
            }
        }
        is_shared
    }

    /// Lists the shared classes of a namespace, or of the top, each with the number of its entries.
    fn list_scope(
        &mut self,
        graph: &Graph,
        is_shared: &[bool],
        scope: Option<ClassId>,
        list: &mut Vec<(ClassId, u32)>,
    ) {
        for index in 0..self.children.of(scope).len() {
            let id = self.children.of(scope)[index];
            if is_shared[id.index()] {
                let before = self.entry_count;
                self.number_entries(graph, is_shared, id);
                list.push((id, self.entry_count - before));
                if self.table[id.index()].is_namespace {
                    self.list_scope(graph, is_shared, Some(id), list);
                }
            }
        }
    }

    fn number_entries(&mut self, graph: &Graph, is_shared: &[bool], id: ClassId) {
        let class = &mut self.table[id.index()];
        class.first_entry = self.entry_count;
        self.entry_count += graph.node(class.first.expect("it is shared")).1.entry_count;
        self.for_each_member(is_shared, id, |this, it| this.number_entries(graph, is_shared, it));
    }

    fn settle(&mut self, is_shared: &[bool], id: ClassId, home: Home) {
        self.table[id.index()].home = Some(home);
        self.for_each_member(is_shared, id, |this, member| this.settle(is_shared, member, home));
    }

    fn for_each_member(
        &mut self,
        is_shared: &[bool],
        id: ClassId,
        mut visit: impl FnMut(&mut Self, ClassId),
    ) {
        if self.table[id.index()].is_namespace {
            return;
        }
        for index in 0..self.children.of(Some(id)).len() {
            let member = self.children.of(Some(id))[index];
            if is_shared[member.index()] {
                visit(self, member);
            }
        }
    }
}
