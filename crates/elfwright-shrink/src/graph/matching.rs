//! Finds the classes of one file that a supplementary file has too.
//!
//! Each class starts with the listings that have its key as *candidates*. A candidate is struck off
//! unless all that it refers to are candidates of what the class refers to, and then the users of
//! the class are looked at again. What is left agrees all the way down. So nothing here trusts how
//! the supplementary file was made, but for its word that a name has one definition.

use std::borrow::Cow;

use foldhash::HashSet;

use super::catalogue::{Catalogue, FEW, Key};
use super::census::Children;
use super::class::{Class, Home};
use super::dialect::Dialect;
use super::names::{self, Name, NameSpace};
use super::{ClassId, Classes, DialectId, Dialects, Findings, Graph, NodeKind};
use crate::obstacle::Result;
use crate::read::{Dwarf, Entry};

struct Matcher<'m> {
    catalogue: &'m Catalogue,
    graph: &'m Graph,
    classes: &'m Classes,
    table: &'m [Class],
    children: &'m Children,
    /// For each dialect of the file, the catalogue's number for it.
    dialects: Vec<Option<DialectId>>,
    /// For each class, in the order of the supplementary file.
    candidates: Vec<Cow<'m, [ClassId]>>,
}

/// Gives a home to each class that the file's units can import from the supplementary file.
pub(super) fn find_homes(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    (dialects, findings): (&Dialects, &[Findings]),
    catalogue: &Catalogue,
    (table, children): (&mut [Class], &Children),
) -> Result<()> {
    let number = |&unit: &usize| {
        let dialect = Dialect::of(&dwarf.units[unit])?;
        catalogue.dialects.iter().position(|known| *known == dialect)
    };
    let mut matcher = Matcher {
        catalogue,
        graph,
        classes,
        table,
        children,
        dialects: dialects.first_units.iter().map(number).collect(),
        candidates: Vec::new(),
    };
    matcher.nominate();
    matcher.strike_off();
    let is_barred = matcher.barred_units(dwarf, dialects, findings)?;

    let mut pairs = Vec::new();
    for (class, id) in table.iter().zip(0..).filter(|(it, _)| !it.is_member && !it.is_namespace) {
        let is_open = |it: &&ClassId| !is_barred[catalogue.listings[it.index()].unit as usize];
        let mut open = matcher.candidates[id as usize].iter().filter(is_open);
        if !class.is_outvoted() {
            open.any(|&listing| matcher.pair_up(ClassId(id), listing, &mut pairs));
        }
    }
    for (id, listing) in pairs {
        let listing = &catalogue.listings[listing.index()];
        table[id.index()].home = Some(Home::Supplement(listing.unit));
        table[id.index()].first_entry = listing.first_entry;
    }
    Ok(())
}

impl Matcher<'_> {
    fn nominate(&mut self) {
        let (graph, catalogue) = (self.graph, self.catalogue);
        let firsts = self.table.iter().filter_map(|class| class.first);
        let definitions = firsts.filter(|&first| graph.node(first).1.is_named_definition());
        let defined: HashSet<_> = definitions.map(|first| graph.summary(first)).collect();
        let candidates_of = |(class, id): (&Class, u32)| {
            let (first, key @ (_, dialect)) = (class.first?, self.key(ClassId(id))?);
            let mut candidates = catalogue.by_key.get(&key).map(Cow::from).unwrap_or_default();
            let name = graph.summary(first);
            let is_undefined = !defined.contains(&name) && !self.classes.ambiguous.contains(&name);
            if graph.node(first).1.is_named_declaration()
                && is_undefined
                && let Some(&definition) = catalogue.completions.get(&(name, dialect))
            {
                candidates.to_mut().push(definition);
                candidates.to_mut().sort_by_key(|&it| catalogue.place_of(it));
            }
            Some(candidates)
        };
        let classes = self.table.iter().zip(0..);
        self.candidates = classes.map(|it| candidates_of(it).unwrap_or_default()).collect();
    }

    /// None if the supplementary file has nothing in its dialect.
    fn key(&self, id: ClassId) -> Option<Key> {
        Some((self.classes.keys[id.index()], self.dialects[self.table[id.index()].dialect]?))
    }

    /// Whether the two give one name to different nested types or static members.
    fn has_other_members(&self, id: ClassId, listing: ClassId) -> bool {
        self.members(id).iter().filter_map(|it| self.classes.members[it.index()]).any(|member| {
            let known = self.catalogue.meanings.get(&(listing, member.name));
            known.zip(member.meaning).is_some_and(|(known, meaning)| !known.contains(&meaning))
        })
    }

    fn members(&self, id: ClassId) -> &[ClassId] {
        if self.table[id.index()].is_namespace { &[] } else { self.children.of(Some(id)) }
    }

    fn targets(&self, id: ClassId) -> impl Iterator<Item = ClassId> {
        let first = self.table[id.index()].first.expect("a class with candidates has a node");
        self.graph.node(first).0.targets_of(first).map(|target| self.classes.of(target))
    }

    fn template_arguments(&self, id: ClassId) -> impl Iterator<Item = ClassId> {
        self.members(id).iter().copied().filter(|member| {
            let first = self.table[member.index()].first.expect("a child has a node");
            self.graph.node(first).1.kind == NodeKind::TemplateArgument
        })
    }

    fn strike_off(&mut self) {
        let has_candidates = |id: &ClassId| !self.candidates[id.index()].is_empty();
        let mut pending: Vec<_> =
            (0..self.table.len() as u32).map(ClassId).filter(has_candidates).collect();
        let uses = |&user: &ClassId| {
            self.targets(user).chain(self.template_arguments(user)).map(move |used| (used, user))
        };
        let mut users: Vec<_> = pending.iter().flat_map(uses).collect();
        users.sort_unstable();
        let mut is_pending = vec![false; self.table.len()];
        pending.iter().for_each(|id| is_pending[id.index()] = true);

        // A crowd waits for as long as something that it refers to may yet thin it out.
        let mut crowds = Vec::new();
        while let Some((id, may_wait)) =
            pending.pop().map(|id| (id, true)).or_else(|| Some((crowds.pop()?, false)))
        {
            is_pending[id.index()] = false;
            let mut left = match self.shortlist(id) {
                Some(few) => few,
                None if may_wait => {
                    crowds.push(id);
                    continue;
                }
                None => self.candidates[id.index()].to_vec(),
            };
            left.retain(|&listing| self.agrees(id, listing));
            if left.len() == self.candidates[id.index()].len() {
                continue;
            }
            self.candidates[id.index()] = left.into();
            let own = &users[users.partition_point(|&(used, _)| used < id)..];
            for &(_, user) in own.iter().take_while(|&&(used, _)| used == id) {
                if !std::mem::replace(&mut is_pending[user.index()], true) {
                    pending.push(user);
                }
            }
        }
    }

    /// The candidates that may still agree, if they are few or one of the class's targets makes them so.
    fn shortlist(&self, id: ClassId) -> Option<Vec<ClassId>> {
        let (catalogue, candidates) = (self.catalogue, &self.candidates[id.index()]);
        if candidates.len() <= FEW {
            return Some(candidates.to_vec());
        }
        // A declaration may stand for a definition, which has another key.
        let key = self.key(id).filter(|_| !self.table[id.index()].is_declaration)?;
        let targets = self.targets(id).map(|target| &self.candidates[target.index()]);
        let mut few = targets.filter(|theirs| theirs.len() <= FEW).find_map(|theirs| {
            let users = theirs.iter().filter_map(|&it| catalogue.by_target.get(&(key, it)));
            let users: Vec<_> = users.flatten().copied().take(FEW + 1).collect();
            (users.len() <= FEW).then_some(users)
        })?;
        few.retain(|&listing| self.is_candidate(id, listing));
        few.sort_by_key(|&listing| catalogue.place_of(listing));
        few.dedup();
        Some(few)
    }

    fn is_candidate(&self, id: ClassId, listing: ClassId) -> bool {
        let place_of = |&listing: &ClassId| self.catalogue.place_of(listing);
        self.candidates[id.index()].binary_search_by_key(&place_of(&listing), place_of).is_ok()
    }

    fn agrees(&self, id: ClassId, listing_id: ClassId) -> bool {
        let (class, listing) =
            (&self.table[id.index()], &self.catalogue.listings[listing_id.index()]);
        if self.has_other_members(id, listing_id) {
            return false;
        }
        if class.is_declaration && !listing.is_declaration {
            return match (class.parent, listing.parent) {
                (Some(ours), Some(theirs)) => self.is_candidate(ours, theirs),
                (ours, theirs) => ours == theirs,
            };
        }
        self.targets(id)
            .zip(&listing.targets)
            .all(|(ours, &theirs)| self.is_candidate(ours, theirs))
            && self.template_arguments(id).all(|it| self.candidate_in(it, listing_id).is_some())
    }

    fn candidate_in(&self, member: ClassId, aggregate: ClassId) -> Option<ClassId> {
        let is_inside =
            |it: &ClassId| self.catalogue.listings[it.index()].parent == Some(aggregate);
        self.candidates[member.index()].iter().copied().find(is_inside)
    }

    /// Adds a class and its members to `pairs`, unless the listing lacks one.
    fn pair_up(&self, id: ClassId, listing: ClassId, pairs: &mut Vec<(ClassId, ClassId)>) -> bool {
        let before = pairs.len();
        pairs.push((id, listing));
        let is_whole = self.members(id).iter().all(|&member| {
            let found = self.candidate_in(member, listing);
            found.is_some_and(|found| self.pair_up(member, found, pairs))
        });
        if !is_whole {
            pairs.truncate(before);
        }
        is_whole
    }

    /// For each unit of the supplementary file, whether it has a name that means something else here,
    /// or leads to a unit that gives such a name a meaning which it has nowhere in this file.
    fn barred_units(
        &self,
        dwarf: &Dwarf,
        dialects: &Dialects,
        findings: &[Findings],
    ) -> Result<Vec<bool>> {
        let mut is_barred = vec![false; self.catalogue.unit_count()];
        let mut is_misleading = is_barred.clone();
        let had: HashSet<_> = self.candidates.iter().flat_map(|it| it.iter().copied()).collect();
        let mut check = |own: DialectId, mut name: Name, id: Option<ClassId>| {
            // A function claims no name, but nothing may hide it.
            if name.space == NameSpace::Functions {
                name.space = NameSpace::Identifiers;
            }
            let is_in_reach =
                |&it: &DialectId| dialects.are_mixed || self.dialects[own] == Some(it);
            let slots =
                (0..self.catalogue.dialects.len()).filter(is_in_reach).map(|it| name.slot(it));
            let is_same = |&listing: &ClassId| id.is_some_and(|id| self.is_candidate(id, listing));
            let claims = slots.filter_map(|slot| self.catalogue.claims.get(&slot));
            for (unit, listings) in claims.flatten() {
                is_barred[*unit as usize] |= !listings.iter().all(is_same);
                is_misleading[*unit as usize] |= !listings.iter().all(|it| had.contains(it));
            }
        };
        let mut entry = Entry::default();
        for (class, id) in self.table.iter().zip(0..).filter(|(class, _)| !class.is_member) {
            let Some(first) = class.first else { continue };
            let unit = &dwarf.units[self.graph.unit_of(first)];
            names::for_each_name(unit, self.graph.node(first), &mut entry, |name| {
                check(class.dialect, name, Some(ClassId(id)));
            })?;
        }
        for (unit, &dialect) in dialects.of_unit.iter().enumerate() {
            let Some(dialect) = dialect else { continue };
            let graph = (self.graph, self.classes);
            names::outside_classes(dwarf, graph, unit, &findings[unit], |name, _| {
                check(dialect, name, None)
            })?;
        }
        let mut pending: Vec<_> = (0..is_barred.len()).filter(|&it| is_misleading[it]).collect();
        while let Some(unit) = pending.pop() {
            is_barred[unit] = true;
            let referrers = self.catalogue.referrers[unit].iter();
            pending
                .extend(referrers.filter(|&&it| !std::mem::replace(&mut is_misleading[it], true)));
        }
        Ok(is_barred)
    }
}
