//! The classes of a supplementary file, arranged for looking those of another file up.

use foldhash::{HashMap, HashSet};

use super::census::{Owner, census};
use super::dialect::Dialect;
use super::joins::FullName;
use super::names::{self, NameSpace, Slot};
use super::node_walk::{NodeWalk, Step};
use super::{
    ClassId, Classes, Comparison, Definitions, DialectId, Dialects, Graph, Hash96, classify, scan,
};
use crate::dead::CodeMap;
use crate::obstacle::Result;
use crate::read::{Dwarf, Entry, Position};

/// More listings than this with one key are a crowd, as when each file has its own `struct state`
/// and so its own pointer to that. A file must not have to look at all of them.
pub(super) const FEW: usize = 16;

/// A class of the supplementary file.
#[derive(Clone, Default)]
pub(super) struct Listing {
    pub(super) parent: Option<ClassId>,
    /// Its parent, if it has one, and then what it refers to.
    pub(super) targets: Box<[ClassId]>,
    pub(super) is_declaration: bool,
    pub(super) unit: u32,
    pub(super) first_entry: u32,
}

/// That of a class's first guess, in a dialect.
pub(super) type Key = (Hash96, DialectId);

#[derive(Default)]
pub(crate) struct Catalogue {
    pub(super) dialects: Vec<Dialect>,
    pub(super) listings: Vec<Listing>,
    /// Each list is in the order of the file.
    pub(super) by_key: HashMap<Key, Vec<ClassId>>,
    /// The listings of each crowd, by each class that they refer to.
    pub(super) by_target: HashMap<(Key, ClassId), Vec<ClassId>>,
    /// The definitions that a declaration of their name may be taken for.
    pub(super) completions: HashMap<(FullName, DialectId), ClassId>,
    /// The types that it only declares, since they have no definition or several.
    pub(crate) declared: HashSet<FullName>,
    /// What each name in an aggregate stands for.
    pub(super) meanings: HashMap<(ClassId, u64), Vec<u64>>,
    /// The classes that give each name to a unit that imports them, for each unit that has any.
    pub(super) claims: HashMap<Slot, Vec<(u32, Vec<ClassId>)>>,
    /// For each unit, those that refer to it.
    pub(super) referrers: Vec<Vec<usize>>,
    /// The offset of each entry, by its number.
    entries: Vec<Position>,
    /// That of each unit's first entry.
    roots: Vec<Position>,
    strings: HashMap<Hash96, u32>,
}

impl Catalogue {
    /// `rivalled` has the offsets of the definitions whose names have other definitions too.
    pub(crate) fn read(dwarf: &Dwarf, rivalled: &[Position]) -> Result<Self> {
        let (mut graph, findings) = scan(dwarf, &[CodeMap::default()], Comparison::AcrossFiles)?;
        let dialects = Dialects::new(dwarf, &findings)?;
        let classes = classify(dwarf, &mut graph, &dialects, Definitions::SomeElsewhere)?;
        let mut catalogue = Self {
            dialects: dialects
                .first_units
                .iter()
                .filter_map(|&it| Dialect::of(&dwarf.units[it]))
                .collect(),
            roots: dwarf.units.iter().map(|unit| unit.root_position()).collect(),
            referrers: referrers(&graph),
            ..Self::default()
        };
        let mut offset = 0;
        for text in dwarf.tables.str.split(|&byte| byte == 0) {
            catalogue.strings.insert(Hash96::of(text), offset);
            offset += text.len() as u32 + 1;
        }
        catalogue.list(
            dwarf,
            (&graph, &classes),
            &dialects,
            &rivalled.iter().copied().collect(),
        )?;
        catalogue.index_crowds();
        Ok(catalogue)
    }

    fn list(
        &mut self,
        dwarf: &Dwarf,
        (graph, classes): (&Graph, &Classes),
        dialects: &Dialects,
        rivalled: &HashSet<Position>,
    ) -> Result<()> {
        let table = census((graph, classes), dialects, &Owner::of_units(dwarf));
        self.listings.resize(table.len(), Listing::default());
        // In the order of the file, so that the choice among several never depends on timing.
        let mut in_order: Vec<_> = table
            .iter()
            .zip(0..)
            .filter_map(|(class, id)| Some((class.first?, ClassId(id))))
            .collect();
        in_order.sort_unstable();
        let mut entry = Entry::default();
        for (first, id) in in_order {
            let class = &table[id.index()];
            let (index, (nodes, node)) = (graph.unit_of(first), graph.node(first));
            self.listings[id.index()] = Listing {
                parent: class.parent,
                targets: nodes.targets_of(first).map(|target| classes.of(target)).collect(),
                is_declaration: class.is_declaration,
                unit: index as u32,
                first_entry: self.entries.len() as u32,
            };
            let mut walk = NodeWalk::new(&dwarf.units[index], nodes, (first - nodes.base) as usize);
            while let Some(step) = walk.next()? {
                if let Step::Entry { position, abbreviation, .. } = step {
                    walk.entries.skip(abbreviation)?;
                    self.entries.push(position);
                }
            }

            self.by_key.entry((classes.keys[id.index()], class.dialect)).or_default().push(id);
            if node.is_named_declaration() {
                self.declared.insert(graph.summary(first));
            } else if node.is_named_definition() && !rivalled.contains(&node.start) {
                self.completions.insert((graph.summary(first), class.dialect), id);
            }
            if let Some((aggregate, member)) = class.parent.zip(classes.members[id.index()]) {
                self.meanings.entry((aggregate, member.name)).or_default().extend(member.meaning);
            }
            if !class.is_member {
                names::for_each_name(&dwarf.units[index], (nodes, node), &mut entry, |name| {
                    if name.space != NameSpace::Functions {
                        self.claim(name.slot(class.dialect), index as u32, id);
                    }
                })?;
            }
        }
        Ok(())
    }

    fn claim(&mut self, slot: Slot, unit: u32, id: ClassId) {
        let units = self.claims.entry(slot).or_default();
        match units.last_mut() {
            Some((last, classes)) if *last == unit => classes.push(id),
            _ => units.push((unit, vec![id])),
        }
    }

    fn index_crowds(&mut self) {
        for (&key, crowd) in self.by_key.iter().filter(|(_, alike)| alike.len() > FEW) {
            for &id in crowd {
                for &target in &self.listings[id.index()].targets {
                    let users = self.by_target.entry((key, target)).or_default();
                    if users.last() != Some(&id) {
                        users.push(id);
                    }
                }
            }
        }
    }

    /// Sorts listings into the order of the file.
    pub(super) fn place_of(&self, id: ClassId) -> u32 {
        self.listings[id.index()].first_entry
    }

    pub(crate) fn unit_count(&self) -> usize {
        self.roots.len()
    }

    /// The offset of a unit's first entry.
    pub(crate) fn root(&self, unit: u32) -> u32 {
        self.roots[unit as usize]
    }

    /// The offset of the entry that has this number.
    #[inline]
    pub(crate) fn entry(&self, number: u32) -> u32 {
        self.entries[number as usize]
    }

    /// Its offset in the file's `.debug_str`, if it is there.
    #[inline]
    pub(crate) fn string(&self, text: &[u8]) -> Option<u32> {
        self.strings.get(&Hash96::of(text)).copied()
    }
}

fn referrers(graph: &Graph) -> Vec<Vec<usize>> {
    let edges = graph.foreign_edges.iter();
    let edges: HashSet<_> =
        edges.map(|&(to, from)| (graph.unit_of(to), graph.unit_of(from))).collect();
    let mut referrers = vec![Vec::new(); graph.units.len()];
    for (to, from) in edges {
        referrers[to].push(from);
    }
    referrers
}
