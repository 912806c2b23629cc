//! Writes a partial unit of shared classes, each from its first node.

use foldhash::HashSet;
use gimli::constants::*;

use super::buffer::Link;
use super::encoder::{Batch, Encoder, Source, Surroundings};
use super::shared_files::SharedFiles;
use super::targets::{Destination, SharedEntries, Target, no_entry_at};
use crate::graph::{Class, ClassId, DialectId, Home, NodeKind, NodeWalk, Step};
use crate::obstacle::Result;
use crate::plan::Plan;
use crate::read::{Entry, Position, Unit, UnitKind, Value, default_access};

pub(super) fn write<'a>(
    surroundings: Surroundings<'_, 'a>,
    index: usize,
    batch: &mut Batch<'a>,
) -> Result<()> {
    let plan = surroundings.plan;
    let shared = &plan.placement.units[index];
    let model = &plan.dwarf.units[plan.dialects.first_units[shared.group.dialect]];
    let mut encoder = Encoder::new(surroundings, batch, model.encoding, UnitKind::Partial);
    // Unlike dwz's, it has a language and a producer: lldb needs the first, and gdb both.
    encoder.begin_entry(DW_TAG_partial_unit, true);
    encoder.text(DW_AT_producer, model.root.producer);
    encoder.number(DW_AT_language, model.root.language.expect("a dialect has one").0.into());
    let base = base_folder(plan, shared.group.dialect, model.root.folder);
    if !base.is_empty() {
        encoder.text(DW_AT_comp_dir, base);
    }
    encoder.section_offset(DW_AT_stmt_list, Some(Link::IntoLineTable), 0);
    encoder.end_entry();

    let files = SharedFiles::new(base);
    let destination = SharedDestination {
        plan,
        home: Home::Here(index as u32),
        unit: 0,
        entries: SharedEntries::default(),
        files,
    };
    let mut writer =
        SharedWriter { plan, encoder, destination, entry: Entry::default(), offsets: Vec::new() };
    writer.write_classes(&shared.classes)?;
    let line_table = writer.destination.files.line_table(model.encoding);
    writer.encoder.finish(Source::Shared(index), writer.offsets, line_table);
    Ok(())
}

/// The folder of the dialect's first unit, unless readers would put it before the relative folder of another.
fn base_folder<'a>(plan: &Plan, dialect: DialectId, first: &'a [u8]) -> &'a [u8] {
    let units = plan.dwarf.units.iter().zip(&plan.dialects.of_unit);
    let mut folders =
        units.filter(|(_, own)| **own == Some(dialect)).map(|(unit, _)| unit.root.folder);
    if folders.all(|folder| folder == first || folder.starts_with(b"/")) { first } else { &[] }
}

struct SharedWriter<'w, 'a> {
    plan: &'w Plan<'w, 'a>,
    encoder: Encoder<'w, 'a>,
    destination: SharedDestination<'w, 'a>,
    entry: Entry<'a>,
    offsets: Vec<(u32, u32)>,
}

impl<'w, 'a> SharedWriter<'w, 'a> {
    fn class(&self, id: ClassId) -> &'w Class {
        self.plan.placement.class(id).expect("it is shared")
    }

    /// The indices of the unit and the node that a class is written from.
    fn first_node(&self, id: ClassId) -> (usize, usize) {
        let first = self.class(id).first.expect("a shared class has a node");
        let unit = self.plan.graph.unit_of(first);
        (unit, (first - self.plan.graph.units[unit].base) as usize)
    }

    /// Writes the unit's classes, each inside its namespaces.
    fn write_classes(&mut self, classes: &[ClassId]) -> Result<()> {
        let (mut open, mut wanted) = (Vec::new(), Vec::new());
        for &id in classes {
            let class = self.class(id);
            let innermost = if class.is_namespace { Some(id) } else { class.parent };
            wanted.clear();
            wanted.extend(std::iter::successors(innermost, |&scope| self.class(scope).parent));
            wanted.reverse();
            let kept = open.iter().zip(&wanted).take_while(|(open, wanted)| open == wanted).count();
            open.drain(kept..).for_each(|_| self.encoder.end_children());
            for &namespace in &wanted[kept..] {
                self.open_namespace(namespace)?;
                open.push(namespace);
            }
            if !class.is_namespace {
                let unit = &self.plan.dwarf.units[self.first_node(id).0];
                self.write_class(id, None).map_err(|it| it.at(unit))?;
            }
        }
        // The last is for the unit's first entry.
        (0..=open.len()).for_each(|_| self.encoder.end_children());
        Ok(())
    }

    /// A namespace may be in several units. References lead to the one in its home.
    fn open_namespace(&mut self, id: ClassId) -> Result<()> {
        let (unit, node) = self.first_node(id);
        let start = self.plan.graph.units[unit].nodes[node].start;
        self.plan.dwarf.units[unit].read_entry(start, &mut self.entry)?;
        self.entry.has_children = true;
        let offset = self.write_entry(unit)?;
        if self.class(id).home == Some(self.destination.home) {
            self.offsets.push((self.class(id).first_entry, offset));
        }
        Ok(())
    }

    fn write_entry(&mut self, unit: usize) -> Result<u32> {
        self.destination.unit = unit;
        self.encoder.entry(&self.plan.dwarf.units[unit], &self.entry, &mut self.destination)
    }

    /// In their order, whichever nodes they come from.
    fn template_arguments(&self, members: &[ClassId]) -> Vec<ClassId> {
        let with_place = |&member: &ClassId| {
            let (unit, node) = self.first_node(member);
            let graph = &self.plan.graph.units[unit];
            (graph.nodes[node].kind == NodeKind::TemplateArgument)
                .then(|| (graph.place_of_argument(node), member))
        };
        let mut arguments: Vec<_> = members.iter().filter_map(with_place).collect();
        arguments.sort_by_key(|&(place, _)| place);
        arguments.into_iter().map(|(_, member)| member).collect()
    }

    fn tag_of(&self, unit: usize, node: usize) -> Result<DwTag> {
        let start = self.plan.graph.units[unit].nodes[node].start;
        Ok(self.plan.dwarf.units[unit]
            .entries_from(start)
            .next()?
            .expect("the scan has read it")
            .tag)
    }

    /// A member that moves between a struct and a class can no longer leave its access unsaid.
    fn keep_access(&mut self, unit: usize, from: DwTag, to: DwTag) {
        let access_in = |aggregate| {
            default_access(self.entry.tag, aggregate, self.plan.dwarf.units[unit].encoding.version)
        };
        if let Some(access) = access_in(from).filter(|&access| Some(access) != access_in(to))
            && self.entry.get(DW_AT_accessibility).is_none()
        {
            self.entry.push(DW_AT_accessibility, Value::Constant(DW_FORM_data1, access.0.into()));
        }
    }

    /// `aggregate` is the tag of what it is written into, if it is a member.
    ///
    /// The members that the first node has keep their order. Those of other nodes follow.
    fn write_class(&mut self, id: ClassId, aggregate: Option<DwTag>) -> Result<()> {
        let plan = self.plan;
        let (unit, node) = self.first_node(id);
        let graph = &plan.graph.units[unit];
        let is_aggregate = graph.nodes[node].kind == NodeKind::Aggregate;
        let members = if is_aggregate { plan.placement.members(id).collect() } else { Vec::new() };
        let mut arguments = self.template_arguments(&members);
        let mut written: HashSet<_> = arguments.iter().copied().collect();
        let tag = self.tag_of(unit, node)?;
        let mut has_children = !members.is_empty();

        self.destination.entries.clear();
        let mut walk = NodeWalk::new(&plan.dwarf.units[unit], graph, node);
        while let Some(step) = walk.next()? {
            match step {
                Step::Entry { position, abbreviation, ordinal } => {
                    walk.entries.read(position, abbreviation, &mut self.entry)?;
                    if ordinal == 0 {
                        has_children |= self.entry.has_children;
                        self.entry.has_children = has_children;
                        if let (Some(aggregate), Some(parent)) =
                            (aggregate, graph.nodes[node].parent())
                        {
                            self.keep_access(unit, self.tag_of(unit, parent)?, aggregate);
                        }
                    }
                    let offset = self.write_entry(unit)?;
                    self.offsets.push((self.class(id).first_entry + ordinal, offset));
                }
                Step::Child(child) if graph.nodes[child].kind == NodeKind::TemplateArgument => {
                    arguments
                        .drain(..)
                        .try_for_each(|argument| self.write_class(argument, Some(tag)))?;
                }
                Step::Child(child) => {
                    let member = plan.classes.of(graph.base + child as u32);
                    let class = plan.placement.class(member);
                    if class.is_some_and(|it| it.home.is_some() && !it.is_outvoted())
                        && written.insert(member)
                    {
                        self.write_class(member, Some(tag))?;
                    }
                }
                Step::EndOfChildren => self.encoder.end_children(),
            }
        }
        for member in
            members.into_iter().filter(|member| !written.contains(member)).chain(arguments)
        {
            self.write_class(member, Some(tag))?;
        }
        if has_children {
            self.encoder.end_children();
        }
        Ok(())
    }
}

struct SharedDestination<'w, 'a> {
    plan: &'w Plan<'w, 'a>,
    home: Home,
    /// The unit that the entry which is being written comes from.
    unit: usize,
    entries: SharedEntries,
    files: SharedFiles<'a>,
}

impl<'a> Destination<'a> for SharedDestination<'_, 'a> {
    #[inline]
    fn target(&mut self, position: Position) -> Result<Target> {
        let plan = self.plan;
        let is_near = plan.dwarf.units[self.unit].contains(position);
        let unit = if is_near { self.unit } else { plan.dwarf.unit_at(position)? };
        let node =
            plan.graph.units[unit].node_holding(position).ok_or_else(|| no_entry_at(position))?;
        let class = plan.class_of(unit, node).expect("what a shared class refers to is shared");
        Ok(match self.entries.target(plan, (unit, node), class, position)? {
            Target::Shared(number) if class.home == Some(self.home) => Target::SharedHere(number),
            target => target,
        })
    }

    #[inline]
    fn file(&mut self, unit: &Unit<'a>, number: u64) -> Result<u64> {
        self.files.number(unit, number)
    }
}
