//! Writes a unit of the input, without what is shared or dead.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use foldhash::HashSet;
use gimli::constants::*;

use super::buffer::{Link, LinkAt, get_u32, set_u32};
use super::encoder::{Batch, Encoder, Source, Surroundings};
use super::residence::{Residence, Residents};
use super::targets::{Destination, Target, no_entry_at};
use super::{husk, root};
use crate::graph::{Home, NodeKind};
use crate::imports::Imports;
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{Abbreviation, Entries, Entry, Position, Unit, UnitKind, Value, is_type};

/// Each attempt follows one more step of references from dead entries to dead entries.
const MAX_ATTEMPTS: usize = 64;

/// An expression may turn out to need an entry that has been left out. Then the unit is written
/// again, with that entry pinned. The scan finds the usual cases, so this is rare.
pub(super) fn write<'a>(
    surroundings: Surroundings<'_, 'a>,
    index: usize,
    batch: &mut Batch<'a>,
) -> Result<()> {
    let plan = surroundings.plan;
    let unit = &plan.dwarf.units[index];
    let mut pinned: HashSet<_> = plan.units[index].pinned.iter().copied().collect();
    for _ in 0..MAX_ATTEMPTS {
        let writer = UnitWriter {
            plan,
            index,
            unit,
            encoder: Encoder::new(surroundings, batch, unit.encoding, unit.kind),
            residents: Residents::decide(plan, index, &pinned),
            pinned: &pinned,
            entries: unit.entries_from(unit.root_position()),
            entry: Entry::default(),
            parents: Vec::new(),
            written_parents: 0,
            next_node: 0,
            offsets: Vec::new(),
        };
        let missing = writer.run().map_err(|obstacle| obstacle.at(unit))?;
        if let Some(&position) = missing.iter().find(|position| pinned.contains(position)) {
            return Err(no_entry_at(position).at(unit));
        }
        if missing.is_empty() {
            return Ok(());
        }
        if missing.iter().any(|&position| !unit.contains(position)) {
            return Err(
                Obstacle::unknown("an operation on a shared entry of another unit").at(unit)
            );
        }
        pinned.extend(missing);
    }
    Err(Obstacle::past_limit("a chain of 64 references within dead code").at(unit))
}

/// What an entry is to its children.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The unit or a namespace.
    Scope,
    Live,
    /// Part of a discarded function.
    Discarded,
    /// Part of a function that an earlier unit describes.
    Repeated,
    /// A shared aggregate, or part of one.
    Shared,
}

struct UnitWriter<'w, 'a> {
    plan: &'w Plan<'w, 'a>,
    index: usize,
    unit: &'w Unit<'a>,
    encoder: Encoder<'w, 'a>,
    residents: Residents<'w, 'a>,
    pinned: &'w HashSet<Position>,
    entries: Entries<'w, 'a>,
    entry: Entry<'a>,
    /// The entries whose children are being read. One is written only when a child of it is.
    parents: Vec<(Position, Role)>,
    written_parents: usize,
    next_node: usize,
    offsets: Vec<(Position, u32)>,
}

impl<'w, 'a> UnitWriter<'w, 'a> {
    /// Adds the unit to the batch, or returns the entries that it refers to and lacks.
    fn run(mut self) -> Result<Vec<Position>> {
        if let UnitKind::Type { type_offset, .. } = self.unit.kind {
            self.encoder.end_type_unit_header(self.unit.position_of(type_offset.into())?);
        }
        let position = self.entries.position();
        let abbreviation = self.entries.next()?.expect("the first entry has been read before");
        self.entries.read(position, abbreviation, &mut self.entry)?;
        let offset = root::write(
            &mut self.encoder,
            self.plan,
            self.index,
            &self.entry,
            &mut self.residents,
        )?;
        self.offsets.push((position, offset));
        if abbreviation.has_children() {
            self.parents.push((position, Role::Scope));
            self.written_parents = 1;
            self.write_children()?;
            self.write_stand_ins()?;
            for declaration in self.residents.declarations_to_remind_of() {
                self.write_reminder(Target::Own(declaration));
            }
            // They come last, so that elfutils finds a function without walking them.
            self.write_imports();
            self.encoder.end_children();
        }
        let missing = self.resolve_own_links()?;
        if missing.is_empty() {
            // Only references from other units need the offsets, and they take much room.
            if !self.plan.has_foreign_references {
                self.offsets.clear();
            }
            self.offsets.shrink_to_fit();
            self.encoder.finish(Source::Input(self.index), self.offsets, Vec::new());
        }
        Ok(missing)
    }

    fn write_children(&mut self) -> Result<()> {
        let nodes = &self.plan.graph.units[self.index].nodes;
        loop {
            let position = self.entries.position();
            if nodes.get(self.next_node).is_some_and(|node| node.start == position) {
                self.visit_node()?;
            } else if let Some(abbreviation) = self.entries.next()? {
                self.visit_entry(position, abbreviation)?;
            } else if self.parents.len() == 1 {
                return Ok(());
            } else {
                self.parents.pop();
                if self.written_parents > self.parents.len() {
                    self.written_parents -= 1;
                    self.encoder.end_children();
                }
            }
        }
    }

    #[inline]
    fn visit_node(&mut self) -> Result<()> {
        let (graph, index) = (&self.plan.graph.units[self.index], self.next_node);
        let (node, residence) = (&graph.nodes[index], self.residents.of_node[index]);
        if let Residence::Away | Residence::Reminder = residence {
            if residence == Residence::Reminder {
                self.write_parents()?;
                let class = self.plan.class_of(self.index, index).expect("it is shared");
                self.write_reminder(Target::in_class(self.plan, class, 0));
            }
            self.next_node = graph.node_after(index);
            self.entries = self.unit.entries_from(node.end);
            return Ok(());
        }
        self.next_node += 1;
        let abbreviation = self.entries.next()?.expect("the scan has read it");
        let is_namespace = node.kind == NodeKind::Namespace;
        if residence == Residence::Shell {
            let role = if is_namespace { Role::Scope } else { Role::Shared };
            return self.pass_over(node.start, abbreviation, role);
        }
        self.entries.read(node.start, abbreviation, &mut self.entry)?;
        self.write_entry(if is_namespace { Role::Scope } else { Role::Live })
    }

    /// gdb takes a name through any of three attributes. With either of the other two, drgn would
    /// take the entry for the function's definition.
    fn write_reminder(&mut self, function: Target) {
        self.encoder.begin_entry(DW_TAG_subprogram, false);
        self.encoder.reference(DW_AT_extension, function);
        self.encoder.end_entry();
    }

    #[inline]
    fn visit_entry(&mut self, position: Position, abbreviation: &Abbreviation) -> Result<()> {
        let dead = &self.plan.units[self.index].dead;
        let (_, parent) = *self.parents.last().expect("the unit is there");
        let role = match parent {
            Role::Shared => return self.pass_over(position, abbreviation, parent),
            _ if abbreviation.is_concrete_function() && !dead.has_function(position) => Role::Live,
            _ if abbreviation.is_concrete_function() && dead.is_repeat(position) => Role::Repeated,
            _ if abbreviation.is_concrete_function() => Role::Discarded,
            Role::Discarded | Role::Repeated if !is_type(abbreviation.tag) => parent,
            _ => Role::Live,
        };
        let may_be_static = role == Role::Discarded && abbreviation.tag == DW_TAG_variable;
        let is_pinned = role != Role::Live && self.pinned.contains(&position);
        if role != Role::Live && !may_be_static && !is_pinned {
            return self.pass_over(position, abbreviation, role);
        }

        self.entries.read(position, abbreviation, &mut self.entry)?;
        if role == Role::Live
            && abbreviation.tag == DW_TAG_imported_unit
            && self.imports_nothing()?
        {
            return Ok(());
        }
        if role == Role::Live
            || (may_be_static && husk::is_live_static(self.plan, self.unit, &self.entry)?)
        {
            return self.write_entry(Role::Live);
        }
        if is_pinned {
            husk::take_code_from(self.plan, &mut self.entry)?;
            return self.write_entry(role);
        }
        self.parents.extend(abbreviation.has_children().then_some((position, role)));
        Ok(())
    }

    fn imports_nothing(&self) -> Result<bool> {
        Ok(match self.entry.get(DW_AT_import) {
            Some(Value::Reference(root)) if !self.entry.has_children => {
                self.plan.units[self.plan.dwarf.unit_at(root)?].is_emptied
            }
            _ => false,
        })
    }

    /// Leaves an entry out, unless one of its children is written.
    #[inline]
    fn pass_over(
        &mut self,
        position: Position,
        abbreviation: &Abbreviation,
        role: Role,
    ) -> Result<()> {
        self.parents.extend(abbreviation.has_children().then_some((position, role)));
        self.entries.skip(abbreviation)
    }

    /// Writes the entry that has just been read.
    #[inline]
    fn write_entry(&mut self, role: Role) -> Result<()> {
        let is_in_scope = matches!(self.parents.last(), Some((_, Role::Scope)));
        match self.entry.tag {
            DW_TAG_subprogram | DW_TAG_label => self.spell_out_file()?,
            DW_TAG_variable if is_in_scope => self.spell_out_file()?,
            _ => {}
        }
        self.write_parents()?;
        let offset = self.encoder.entry(self.unit, &self.entry, &mut self.residents)?;
        self.offsets.push((self.entry.position, offset));
        if self.entry.has_children {
            self.parents.push((self.entry.position, role));
            self.written_parents += 1;
        }
        Ok(())
    }

    /// gdb 13 looks an inherited file number up in the heir's line table, whatever unit it is from.
    fn spell_out_file(&mut self) -> Result<()> {
        if self.entry.get(DW_AT_decl_file).is_some() {
            return Ok(());
        }
        let mut inherited = None;
        self.plan.dwarf.for_each_origin(&self.entry, |_, origin| {
            inherited =
                inherited.or(origin.get(DW_AT_decl_file).map(|file| (origin.position, file)));
            Ok(())
        })?;
        if let Some((origin, file)) = inherited.filter(|&(origin, _)| self.unit.contains(origin))
            && self.residents.target(origin)? != Target::Own(origin)
        {
            self.entry.push(DW_AT_decl_file, file);
        }
        Ok(())
    }

    #[inline(always)]
    fn write_parents(&mut self) -> Result<()> {
        while self.written_parents < self.parents.len() {
            self.write_next_parent()?;
        }
        Ok(())
    }

    fn write_next_parent(&mut self) -> Result<()> {
        let (position, role) = self.parents[self.written_parents];
        let mut entry = self.unit.entry(position)?;
        match role {
            Role::Shared => husk::reduce_to_name(&mut entry),
            Role::Discarded | Role::Repeated => husk::take_code_from(self.plan, &mut entry)?,
            Role::Scope | Role::Live => {}
        }
        let offset = self.encoder.entry(self.unit, &entry, &mut self.residents)?;
        // A bare name must not stand in for the aggregate.
        if role != Role::Shared {
            self.offsets.push((position, offset));
        }
        self.written_parents += 1;
        Ok(())
    }

    /// Some operations can only name an entry of their own unit. A shared base type is copied for
    /// them, and a shared parameter gets an entry that stands for it.
    fn write_stand_ins(&mut self) -> Result<()> {
        let mut wanted = Vec::new();
        for buffer in self.encoder.buffers() {
            buffer.check_size()?;
            let is_operand =
                |link: &&LinkAt| matches!(link.link(), Link::OwnEntryAsLeb | Link::OwnOperand);
            let links = buffer.links.iter().filter(is_operand);
            wanted.extend(
                links.map(|link| get_u32(&buffer.bytes, link.offset(), buffer.is_big_endian)),
            );
        }
        wanted.sort_unstable();
        wanted.dedup();
        wanted.retain(|position| self.offsets.binary_search_by_key(position, |it| it.0).is_err());
        for position in wanted {
            self.unit.read_entry(position, &mut self.entry)?;
            match (self.entry.tag, self.residents.target(position)?) {
                (DW_TAG_base_type, _) if !self.entry.has_children => {
                    self.write_entry(Role::Live)?
                }
                (DW_TAG_formal_parameter, shared @ (Target::Shared(_) | Target::Supplement(_))) => {
                    self.encoder.begin_entry(DW_TAG_subprogram, true);
                    self.encoder.end_entry();
                    self.encoder.begin_entry(DW_TAG_formal_parameter, false);
                    self.encoder.reference(DW_AT_abstract_origin, shared);
                    self.offsets.push((position, self.encoder.end_entry()));
                    self.encoder.end_children();
                }
                _ => {}
            }
        }
        self.offsets.sort();
        Ok(())
    }

    /// gdb and elfutils find an import inside a block that has no code, but no index does.
    /// drgn would still walk the shared unit again, if it could not step over the block.
    fn write_imports(&mut self) {
        let Imports { indexed, others } = &self.plan.units[self.index].imports;
        indexed.iter().for_each(|&home| import(&mut self.encoder, self.plan, home));
        if !others.is_empty() {
            self.encoder.skippable_block(|encoder| {
                others.iter().for_each(|&home| import(encoder, self.plan, home));
            });
        }
    }

    /// Fills in the links to this unit's entries, and returns the entries that are not there.
    fn resolve_own_links(&mut self) -> Result<Vec<Position>> {
        let mut missing = Vec::new();
        for buffer in self.encoder.buffers() {
            buffer.check_size()?;
            let (bytes, is_big_endian) = (&mut buffer.bytes, buffer.is_big_endian);
            buffer.links.retain_mut(|link_at| {
                let (at, link) = (link_at.offset(), link_at.link());
                if !matches!(
                    link,
                    Link::OwnEntry
                        | Link::OwnOperand
                        | Link::OwnEntryAsLeb
                        | Link::OwnEntryInSection
                ) {
                    return true;
                }
                let position = get_u32(bytes, at, is_big_endian);
                match self.offsets.binary_search_by_key(&position, |&(position, _)| position) {
                    Ok(found) if link == Link::OwnEntryAsLeb => {
                        bytes[at as usize..][..4]
                            .copy_from_slice(&padded_leb(self.offsets[found].1));
                    }
                    Ok(found) => set_u32(bytes, at, self.offsets[found].1, is_big_endian),
                    Err(_) => missing.push(position),
                }
                *link_at = LinkAt::new(at, Link::IntoUnit);
                link == Link::OwnEntryInSection
            });
        }
        Ok(missing)
    }
}

fn import(encoder: &mut Encoder, plan: &Plan, home: Home) {
    encoder.begin_entry(DW_TAG_imported_unit, false);
    match home {
        Home::Here(unit) => encoder.section_reference(DW_AT_import, (Link::SharedUnit, unit)),
        Home::Supplement(unit) => {
            let root = plan.catalogue().expect("it has the unit").root(unit);
            encoder.reference(DW_AT_import, Target::Supplement(root));
        }
    }
    encoder.end_entry();
}

fn padded_leb(number: u32) -> [u8; 4] {
    const MORE: u8 = 0x80;
    let group = |index: u32| (number >> (7 * index)) as u8 & !MORE;
    [group(0) | MORE, group(1) | MORE, group(2) | MORE, group(3)]
}
