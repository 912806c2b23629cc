//! Builds the nodes of one unit, as the scan meets their entries.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use gimli::constants::*;
use twox_hash::XxHash3_64;

use super::shape::{Coordinates, Name, Noticed, Reading, Speller};
use super::{Hash96, Marks, NO_PARENT, Node, NodeKind, UnitGraph, mix};
use crate::obstacle::{Obstacle, Result};
use crate::read::{
    Abbreviation, Entries, Position, Traits, Unit, default_access, is_aggregate, is_type,
};

/// Namespaces and classes are written by recursion.
const MAX_NESTING: usize = 256;

/// `parent` is the innermost open node, if the entry is not at the top of its unit.
#[inline]
fn node_kind(abbreviation: &Abbreviation, parent: Option<&Open>) -> Option<NodeKind> {
    let is_in_aggregate = parent.is_some_and(|parent| parent.tag != DW_TAG_namespace);
    match abbreviation.tag {
        DW_TAG_template_type_parameter
        | DW_TAG_template_value_parameter
        | DW_TAG_GNU_template_template_param
        | DW_TAG_GNU_template_parameter_pack => {
            let is_optional = |parent: &Open| parent.names_its_arguments && !parent.is_declaration;
            parent.is_some_and(is_optional).then_some(NodeKind::TemplateArgument)
        }
        _ if abbreviation.has(Traits::IS_PLACED) => None,
        DW_TAG_member if is_in_aggregate && abbreviation.has(Traits::HAS_DECLARATION) => {
            Some(NodeKind::Variable)
        }
        DW_TAG_subprogram => Some(NodeKind::Function),
        DW_TAG_variable => Some(NodeKind::Variable),
        DW_TAG_namespace if !is_in_aggregate => Some(NodeKind::Namespace),
        // Anywhere else it says what this very unit sees.
        DW_TAG_imported_declaration if is_in_aggregate => Some(NodeKind::Derived),
        tag if is_aggregate(tag) => Some(NodeKind::Aggregate),
        tag => is_type(tag).then_some(NodeKind::Derived),
    }
}

/// A node whose last child has not been met yet.
struct Open {
    index: u32,
    tag: DwTag,
    spelling_start: usize,
    references_start: usize,
    coordinates: Coordinates,
    /// A hash of its name and those of its scopes, if each of them has one.
    full_name: Option<u64>,
    names_its_arguments: bool,
    is_declaration: bool,
    template_arguments: u64,
    line_and_column: [u64; 2],
}

/// An entry that is a node or is inside one.
#[derive(Clone, Copy)]
struct Listed {
    node: u32,
    /// How many of the node's entries come before it.
    ordinal: u32,
}

/// An edge that leads to another unit.
pub(super) struct ForeignEdge {
    pub(super) node: u32,
    pub(super) edge: u32,
    pub(super) target: Position,
}

pub(super) struct NodeBuilder<'u, 'a> {
    unit: &'u Unit<'a>,
    /// Whether nothing of this unit may be shared.
    is_private: bool,
    graph: UnitGraph,
    speller: Speller<'a>,
    open: Vec<Open>,
    /// Those of the closed nodes, and for each node which they are. They become its edges.
    references: Vec<Position>,
    references_of: Vec<Range<u32>>,
    listed: Vec<Listed>,
    /// A bit for each byte of the unit, set where one of `listed` starts.
    starts: Vec<u64>,
    /// How many bits are set before each word of `starts`.
    ranks: Vec<u32>,
    /// Each node that has a specification or an abstract origin, with that.
    origins: Vec<(u32, Position)>,
}

impl<'u, 'a> NodeBuilder<'u, 'a> {
    pub(super) fn new(unit: &'u Unit<'a>, speller: Speller<'a>, is_private: bool) -> Self {
        Self {
            unit,
            is_private,
            graph: UnitGraph::default(),
            speller,
            open: Vec::new(),
            references: Vec::new(),
            references_of: Vec::new(),
            listed: Vec::with_capacity(unit.bytes.len() / 8),
            starts: vec![0; unit.bytes.len().div_ceil(64)],
            ranks: Vec::new(),
            origins: Vec::new(),
        }
    }

    #[inline(always)]
    fn list(&mut self, position: Position, listed: Listed) {
        let offset = (position - self.unit.start) as usize;
        self.starts[offset / 64] |= 1 << (offset % 64);
        self.listed.push(listed);
    }

    /// The kind of node that an entry in the unit, a namespace or an aggregate is, if any.
    #[inline]
    pub(super) fn kind_of(&self, abbreviation: &Abbreviation) -> Option<NodeKind> {
        node_kind(abbreviation, self.open.last())
    }

    /// Reads a node's own entry.
    #[inline]
    pub(super) fn open(
        &mut self,
        entries: &mut Entries<'_, 'a>,
        position: Position,
        abbreviation: &Abbreviation,
        kind: NodeKind,
    ) -> Result<()> {
        if self.open.len() == MAX_NESTING {
            return Err(Obstacle::past_limit("a scope that is nested 256 deep"));
        }
        let index = self.graph.nodes.len() as u32;
        let coordinates = match kind {
            NodeKind::Function | NodeKind::Variable => Coordinates::Count,
            _ => Coordinates::DoNotCount,
        };
        let (spelling_start, references_start) =
            (self.speller.bytes.len(), self.speller.references.len());
        // gcc calls a type a class or a struct after whichever declaration a unit saw last.
        let tag = if abbreviation.tag == DW_TAG_class_type {
            DW_TAG_structure_type
        } else {
            abbreviation.tag
        };
        let reading = Reading { tag, coordinates, access: self.default_access(abbreviation) };
        let noticed = self.speller.add_entry(self.unit, entries, abbreviation, reading)?;
        let is_scope =
            matches!(kind, NodeKind::Namespace | NodeKind::Aggregate) && noticed.origin.is_none();
        // An aggregate whose name is in dwz's file might be a closure type, so it counts as nameless.
        let is_known = |name: &Name| kind == NodeKind::Namespace || matches!(name, Name::Text(_));
        let scope_name =
            noticed.name.filter(|name| is_scope && is_known(name)).map(Name::bytes).transpose()?;
        let full_name = scope_name.and_then(|name| self.full_name(tag, name));

        if let Some(parent) = self.open.last_mut().filter(|_| kind == NodeKind::TemplateArgument) {
            // Readers find an argument by its place in the list.
            parent.template_arguments += 1;
            self.speller.add_coordinates([0, parent.template_arguments]);
        }

        let mut marks = Marks::empty();
        marks.set(Marks::PRIVATE, self.is_private || is_private(kind, abbreviation, &noticed));
        marks.set(Marks::DECLARATION, noticed.is_declaration);
        marks.set(Marks::EXPORTS_NAMES, noticed.exports_names);
        // A definition of its name might have another size.
        let is_more_than_declared = noticed.is_declaration && noticed.has_size;
        let is_local = noticed.is_declaration && scope_name.is_some_and(has_local_argument);
        let is_named = kind == NodeKind::Aggregate
            && full_name.is_some()
            && !is_more_than_declared
            && !is_local;
        marks.set(Marks::NAMED, is_named);
        self.graph.nodes.push(Node {
            start: position,
            end: position,
            parent: self.open.last().map_or(NO_PARENT, |parent| parent.index),
            first_edge: 0,
            entry_count: 1,
            kind,
            marks,
        });
        self.graph.shapes.push(Hash96::default());
        self.references_of.push(0..0);
        self.graph.summaries.push(AtomicU64::new(0));
        self.list(position, Listed { node: index, ordinal: 0 });
        self.origins.extend(noticed.origin.map(|origin| (index, origin)));
        self.open.push(Open {
            index,
            tag: abbreviation.tag,
            spelling_start,
            references_start,
            coordinates,
            full_name,
            names_its_arguments: full_name.is_some()
                && scope_name.is_some_and(|name| name.ends_with(b">")),
            is_declaration: noticed.is_declaration,
            template_arguments: 0,
            line_and_column: noticed.line_and_column,
        });
        Ok(())
    }

    /// The index of the innermost open node.
    pub(super) fn innermost(&self) -> Option<usize> {
        self.open.last().map(|open| open.index as usize)
    }

    /// For a child of the innermost open node.
    #[inline]
    fn default_access(&self, child: &Abbreviation) -> Option<DwAccess> {
        let parent = self.open.last().filter(|parent| is_aggregate(parent.tag))?;
        default_access(child.tag, parent.tag, self.unit.encoding.version)
    }

    fn full_name(&self, tag: DwTag, name: &[u8]) -> Option<u64> {
        let scope = self.open.last().map_or(Some(0), |parent| parent.full_name)?;
        // gcc calls each closure type `<lambda(…)>`.
        let is_closure = tag != DW_TAG_namespace && name.starts_with(b"<");
        (!is_closure).then(|| XxHash3_64::oneshot_with_seed(mix(scope, tag.0.into()), name))
    }

    /// Reads an entry that is inside the innermost open node: a child of it, or further down.
    #[inline]
    pub(super) fn add_inside(
        &mut self,
        entries: &mut Entries<'_, 'a>,
        position: Position,
        abbreviation: &Abbreviation,
        is_child: bool,
    ) -> Result<()> {
        let &Open { index, coordinates, .. } = self.open.last().expect("a node is open");
        let access = self.default_access(abbreviation).filter(|_| is_child);
        let reading = Reading { tag: abbreviation.tag, coordinates, access };
        let noticed = self.speller.add_entry(self.unit, entries, abbreviation, reading)?;
        let node = &mut self.graph.nodes[index as usize];
        if noticed.is_tied_to_unit {
            node.marks |= Marks::PRIVATE;
        }
        if node.kind == NodeKind::Function && is_type(abbreviation.tag) {
            node.marks |= Marks::HOLDS_TYPES;
        }
        let ordinal = node.entry_count;
        node.entry_count += 1;
        self.list(position, Listed { node: index, ordinal });
        if !abbreviation.has_children() {
            self.speller.end_children();
        }
        Ok(())
    }

    pub(super) fn end_children_inside(&mut self) {
        self.speller.end_children();
    }

    /// Notes that the innermost open node has code inside it.
    pub(super) fn holds_code(&mut self) {
        let index = self.open.last().expect("a node is open").index;
        self.graph.nodes[index as usize].marks |= Marks::PRIVATE | Marks::HOLDS_TYPES;
    }

    #[inline]
    pub(super) fn close(&mut self, end: Position) {
        let open = self.open.pop().expect("a node is open");
        let node = &mut self.graph.nodes[open.index as usize];
        if node.kind == NodeKind::Aggregate && open.full_name.is_none() && node.entry_count == 1 {
            // Nothing but its place tells one empty closure type from the next.
            self.speller.add_coordinates(open.line_and_column);
        }
        if node.has(Marks::DECLARATION) && node.entry_count > 1 && !open.names_its_arguments {
            // With `-gsimple-template-names`, all instances of a template have one name.
            node.marks -= Marks::NAMED;
        }
        let Speller { bytes, references, .. } = &mut self.speller;
        let shape = Hash96::of(&bytes[open.spelling_start..]);
        bytes.truncate(open.spelling_start);
        node.end = end;
        let start = self.references.len();
        self.references.extend_from_slice(&references[open.references_start..]);
        self.references_of[open.index as usize] = start as u32..self.references.len() as u32;
        references.truncate(open.references_start);

        let is_nameless = |parent: &Open| is_aggregate(parent.tag) && parent.full_name.is_none();
        if node.kind == NodeKind::Function && self.open.last().is_some_and(is_nameless) {
            // With no name to say that two classes are one, other functions make another class.
            self.speller.add_shape(shape);
        }
        self.graph.shapes[open.index as usize] = shape;
        if node.kind != NodeKind::Derived {
            let summary = open.full_name.unwrap_or(shape.low);
            *self.graph.summaries[open.index as usize].get_mut() = summary.max(1);
        }
    }

    /// Must be called once all nodes are closed, and before any is looked up.
    pub(super) fn index_entries(&mut self) {
        let mut count = 0;
        self.ranks.extend(self.starts.iter().map(|word| {
            count += word.count_ones();
            count - word.count_ones()
        }));
    }

    #[inline]
    fn listed_at(&self, position: Position) -> Option<Listed> {
        let offset = position.checked_sub(self.unit.start)? as usize;
        let (word, bit) = (*self.starts.get(offset / 64)?, 1u64 << (offset % 64));
        let rank = self.ranks[offset / 64] + (word & (bit - 1)).count_ones();
        (word & bit != 0).then(|| self.listed[rank as usize])
    }

    /// Marks the node that holds `position`, and returns whether there is one.
    pub(super) fn mark(&mut self, position: Position, marks: Marks) -> bool {
        let Some(listed) = self.listed_at(position) else { return false };
        self.graph.nodes[listed.node as usize].marks |= marks;
        true
    }

    /// Makes the edges within the unit indices of nodes. The others are for the caller to fill in.
    pub(super) fn finish(mut self) -> (UnitGraph, Vec<ForeignEdge>) {
        self.mark_names_of_code();
        let mut foreign = Vec::new();
        self.graph.edges.reserve_exact(self.references.len());
        for index in 0..self.graph.nodes.len() {
            self.graph.nodes[index].first_edge = self.graph.edges.len() as u32;
            for reference in self.references_of[index].clone() {
                self.add_edge(index, self.references[reference as usize], &mut foreign);
            }
            let nodes = &mut self.graph.nodes;
            if let Some(parent) = nodes[index].parent()
                && nodes[parent].has(Marks::PRIVATE)
            {
                nodes[index].marks |= Marks::PRIVATE;
            }
        }
        self.graph.index_stretches();
        self.graph.nodes.shrink_to_fit();
        self.graph.shapes.shrink_to_fit();
        self.graph.summaries.shrink_to_fit();
        (self.graph, foreign)
    }

    #[inline]
    fn add_edge(&mut self, index: usize, target: Position, foreign: &mut Vec<ForeignEdge>) {
        let edge = self.graph.edges.len() as u32;
        // Until more is known, it leads back to the node.
        self.graph.edges.push(index as u32);
        match self.listed_at(target) {
            Some(Listed { node, ordinal: 0 }) => self.graph.edges[edge as usize] = node,
            // A declaration that joins a definition has other entries inside it afterwards.
            Some(Listed { node, .. }) if self.graph.nodes[node as usize].is_named_declaration() => {
                self.graph.nodes[index].marks |= Marks::PRIVATE;
            }
            Some(Listed { node, ordinal }) => {
                self.graph.edges[edge as usize] = node;
                let nth = edge - self.graph.nodes[index].first_edge;
                self.graph.shapes[index] =
                    self.graph.shapes[index].and(mix(mix(0, nth.into()), ordinal.into()));
            }
            None if self.unit.contains(target) => self.graph.nodes[index].marks |= Marks::PRIVATE,
            None => foreign.push(ForeignEdge { node: index as u32, edge, target }),
        }
    }

    /// Hands [`Marks::NAMES_CODE`] from each abstract function on to the end of its chain of
    /// origins, which is the entry that stands in the function's scope.
    fn mark_names_of_code(&mut self) {
        for &(index, origin) in &self.origins {
            if !self.graph.nodes[index as usize].is_dead()
                && let Some(origin) = self.listed_at(origin)
            {
                self.graph.nodes[origin.node as usize].marks |= Marks::USED_BY_LIVE_CODE;
            }
        }
        for node in &mut self.graph.nodes {
            if node.is_abstract_function() && !node.is_dead() {
                node.marks |= Marks::NAMES_CODE;
            }
        }
        for &(index, origin) in &self.origins {
            let Some(Listed { node: origin, .. }) = self.listed_at(origin) else { continue };
            let nodes = &mut self.graph.nodes;
            if nodes[index as usize].kind == NodeKind::Aggregate {
                // Its definition is not listed under its name, so that name could mislead.
                nodes[origin as usize].marks |= Marks::PRIVATE;
            } else if nodes[index as usize].has(Marks::NAMES_CODE) {
                nodes[origin as usize].marks |= Marks::NAMES_CODE;
            }
        }
        for &(index, origin) in &self.origins {
            if self.unit.contains(origin) {
                self.graph.nodes[index as usize].marks -= Marks::NAMES_CODE;
            }
        }
    }
}

/// Whether a template's name mentions an anonymous namespace, a closure or a function's own type.
/// Another unit may give that name to another type, and gcc does not always list the arguments.
fn has_local_argument(name: &[u8]) -> bool {
    let is_local_from = |at: usize| match name[at] {
        b'(' => name[..at].ends_with(b"<lambda"),
        b')' => name[at..].starts_with(b")::") || name[at..].starts_with(b") const::"),
        _ => false,
    };
    name.contains(&b'(') && (0..name.len()).any(is_local_from)
}

fn is_private(kind: NodeKind, abbreviation: &Abbreviation, noticed: &Noticed) -> bool {
    let is_bare = noticed.name.is_none() && !abbreviation.has_children();
    noticed.is_tied_to_unit
        || match kind {
            NodeKind::Namespace => noticed.name.is_none(),
            NodeKind::Aggregate => noticed.origin.is_some(),
            // It only says that this unit has the function, as the reminders that we write do.
            NodeKind::Function => is_bare && abbreviation.attribute_count() == 1,
            _ => false,
        }
}
