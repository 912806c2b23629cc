//! What a file's DWARF says, without how it is encoded.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::{Index, Range};

use foldhash::{HashMap, HashSet};
use gimli::{DwAt, DwTag, constants as dw};

use crate::text::Text;

/// An entry's index. An entry's descendants follow it.
pub(crate) type EntryId = u32;
pub(crate) type UnitId = usize;
pub(crate) type Addresses = Range<u64>;

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) units: Vec<Unit>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) attributes: Vec<Attribute>,
    /// The name of each section that holds entries, by [`Position::section`].
    pub(crate) sections: Vec<String>,
    pub(crate) image: Image,
    /// The code of each function that has an address, dead or not.
    pub(crate) function_ranges: BTreeMap<EntryId, Vec<Addresses>>,
    /// The variables that have a fixed place in the program's memory, or in each thread's.
    pub(crate) static_variables: Vec<EntryId>,
    /// The type of each type unit, by its signature.
    pub(crate) unit_types: HashMap<u64, EntryId>,
    pub(crate) aranges: HashMap<UnitKey, Vec<Addresses>>,
    pub(crate) gdb_index: Option<GdbIndex>,
    /// Debug sections that a rewrite has no reason to change.
    pub(crate) other_sections: BTreeMap<String, Vec<u8>>,
    /// References and tables that lead nowhere.
    pub(crate) defects: Vec<String>,
}

/// What the ELF file says about addresses.
#[derive(Default, Clone)]
pub(crate) struct Image {
    pub(crate) code: Vec<Addresses>,
    /// The sections that can be written to.
    pub(crate) data: Vec<Addresses>,
    /// All sections that are in memory.
    pub(crate) loaded: Vec<Addresses>,
    pub(crate) has_thread_data: bool,
    pub(crate) lowest_symbols: LowestSymbols,
}

/// What the symbols say of a section of code that starts at address 0.
#[derive(Default, Clone)]
pub(crate) struct LowestSymbols {
    /// The name and the size of each function at 0.
    pub(crate) functions: Vec<(Vec<u8>, u64)>,
    /// Something else is at 0, such as a table of interrupt vectors.
    pub(crate) has_table: bool,
    /// Where the first function after that starts.
    pub(crate) next_function: Option<u64>,
}

impl Image {
    /// An empty function may lie at the very end of its section.
    pub(crate) fn is_code(&self, address: u64) -> bool {
        self.code.iter().any(|code| (code.start..=code.end).contains(&address))
    }
}

/// What makes a unit of one file the counterpart of a unit of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum UnitKey {
    /// By its place among the compile units.
    Compile(usize),
    /// By its signature.
    Type(u64),
    /// A partial unit has no counterpart.
    Partial,
}

pub(crate) struct Unit {
    pub(crate) key: UnitKey,
    pub(crate) entries: Range<EntryId>,
    /// It is in a file that several programs share.
    pub(crate) is_supplementary: bool,
    pub(crate) ranges: Vec<Addresses>,
    pub(crate) sequences: Vec<Vec<Row>>,
    /// Each record of its macro table, with imports expanded.
    pub(crate) macros: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub(crate) address: u64,
    /// The path, with any checksum and embedded source.
    pub(crate) file: Text,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) discriminator: u32,
    pub(crate) isa: u8,
    pub(crate) op_index: u8,
    pub(crate) is_statement: bool,
    pub(crate) starts_block: bool,
    pub(crate) ends_prologue: bool,
    pub(crate) starts_epilogue: bool,
}

#[derive(Default)]
pub(crate) struct GdbIndex {
    pub(crate) ranges: HashMap<UnitKey, Vec<Addresses>>,
    /// For each name, the units that it leads to, each with the index's byte for the kind of symbol.
    pub(crate) symbols: HashMap<Text, HashSet<(UnitKey, u8)>>,
}

/// An offset in one of [`Program::sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) section: u32,
    pub(crate) offset: u32,
}

pub(crate) struct Entry {
    pub(crate) position: Position,
    pub(crate) tag: DwTag,
    pub(crate) name: Text,
    pub(crate) place: Place,
    pub(crate) unit: u32,
    /// A unit's root is its own parent.
    pub(crate) parent: EntryId,
    /// The first entry that is not a descendant.
    pub(crate) end: EntryId,
    pub(crate) first_attribute: u32,
}

/// Where something is declared. A part that is not given is empty or 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) file: Text,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// Each entry that an expression mentions follows it, as a further attribute of the same name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Attribute {
    pub(crate) name: DwAt,
    pub(crate) value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Number(u64),
    Negative(i64),
    /// A constant whose top bit is set, in a form that does not say whether it is negative.
    Signless {
        unsigned: u64,
        size: u8,
    },
    Address(u64),
    String(Text),
    /// A block, an expression or a list, spelled out.
    Spelled(Text),
    Entry(EntryId),
    /// These two remain only where a reference leads to no entry.
    Position(Position),
    Signature(u64),
}

impl Value {
    /// Whether the two are the same, or are one constant in two forms.
    pub(crate) fn has_bits_of(self, other: Self) -> bool {
        match (self, other) {
            (Self::Signless { unsigned, .. }, Self::Number(number)) => unsigned == number,
            (Self::Signless { unsigned, size }, Self::Negative(number)) => {
                i128::from(unsigned) - (1 << (8 * size)) == i128::from(number)
            }
            (Self::Number(_) | Self::Negative(_), Self::Signless { .. }) => other.has_bits_of(self),
            _ => self == other,
        }
    }
}

impl Index<EntryId> for Program {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id as usize]
    }
}

pub(crate) fn is_template_parameter(tag: DwTag) -> bool {
    matches!(
        tag,
        dw::DW_TAG_template_type_parameter
            | dw::DW_TAG_template_value_parameter
            | dw::DW_TAG_GNU_template_parameter_pack
            | dw::DW_TAG_GNU_template_template_param
    )
}

/// Bounds a chain of references, which bad input may close into a cycle.
pub(crate) const LONGEST_CHAIN: usize = 16;

impl Program {
    pub(crate) fn ids(&self) -> Range<EntryId> {
        0..self.entries.len() as EntryId
    }

    pub(crate) fn unit_of(&self, id: EntryId) -> &Unit {
        &self.units[self[id].unit as usize]
    }

    pub(crate) fn is_in_c_unit(&self, id: EntryId) -> bool {
        let dialects =
            [dw::DW_LANG_C, dw::DW_LANG_C89, dw::DW_LANG_C99, dw::DW_LANG_C11, dw::DW_LANG_C17];
        let language = self.value(self.unit_of(id).entries.start, dw::DW_AT_language);
        dialects.iter().any(|dialect| language == Some(Value::Number(dialect.0.into())))
    }

    pub(crate) fn is_supplementary(&self, id: EntryId) -> bool {
        self.unit_of(id).is_supplementary
    }

    /// All but the name and the place, sorted by name.
    pub(crate) fn attributes(&self, id: EntryId) -> &[Attribute] {
        let next = self.entries.get(id as usize + 1);
        let end = next.map_or(self.attributes.len(), |next| next.first_attribute as usize);
        &self.attributes[self[id].first_attribute as usize..end]
    }

    pub(crate) fn value(&self, id: EntryId, name: DwAt) -> Option<Value> {
        self.attributes(id).iter().find(|found| found.name == name).map(|found| found.value)
    }

    pub(crate) fn has(&self, id: EntryId, name: DwAt) -> bool {
        self.value(id, name).is_some_and(|value| value != Value::Number(0))
    }

    pub(crate) fn target(&self, id: EntryId, name: DwAt) -> Option<EntryId> {
        match self.value(id, name)? {
            Value::Entry(target) => Some(target),
            _ => None,
        }
    }

    pub(crate) fn children(&self, id: EntryId) -> impl Iterator<Item = EntryId> + Clone {
        let inside = move |child: &EntryId| *child < self[id].end;
        successors(Some(id + 1).filter(inside), move |&child| Some(self[child].end).filter(inside))
    }

    /// From the parent up to the unit's root.
    pub(crate) fn ancestors(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        successors(Some(id), |&id| Some(self[id].parent).filter(|&parent| parent != id)).skip(1)
    }

    /// The nearest ancestor that is not a lexical block.
    pub(crate) fn owner(&self, id: EntryId) -> Option<EntryId> {
        self.ancestors(id).find(|&id| self[id].tag != dw::DW_TAG_lexical_block)
    }

    /// The entry from which this one inherits attributes.
    pub(crate) fn origin(&self, id: EntryId) -> Option<EntryId> {
        self.target(id, dw::DW_AT_abstract_origin)
            .or_else(|| self.target(id, dw::DW_AT_specification))
    }

    /// The entry, and those from which it inherits.
    pub(crate) fn lineage(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        successors(Some(id), |&id| self.origin(id)).take(LONGEST_CHAIN)
    }

    pub(crate) fn inherited_name(&self, id: EntryId) -> Text {
        self.lineage(id).map(|id| self[id].name).find(|name| !name.is_empty()).unwrap_or_default()
    }

    pub(crate) fn linkage_name(&self, id: EntryId) -> Option<Text> {
        let names = [dw::DW_AT_linkage_name, dw::DW_AT_MIPS_linkage_name];
        let mut values = self.lineage(id).flat_map(|id| names.map(|name| self.value(id, name)));
        values.find_map(|value| match value {
            Some(Value::String(name)) => Some(name),
            _ => None,
        })
    }

    pub(crate) fn inherited_place(&self, id: EntryId) -> Place {
        // Its origin is the function that it calls.
        if self[id].tag == dw::DW_TAG_GNU_call_site {
            return self[id].place;
        }
        let places = self.lineage(id).map(|id| self[id].place);
        places.fold(Place::default(), |near, far| Place {
            file: if near.file.is_empty() { far.file } else { near.file },
            line: if near.line == 0 { far.line } else { near.line },
            column: if near.column == 0 { far.column } else { near.column },
        })
    }

    pub(crate) fn is_root(&self, id: EntryId) -> bool {
        self[id].parent == id
    }

    /// A unit or a namespace, whose children stand each on its own.
    pub(crate) fn is_scope(&self, id: EntryId) -> bool {
        self.is_root(id) || self[id].tag == dw::DW_TAG_namespace
    }

    /// A struct, class, union or enumeration.
    pub(crate) fn is_aggregate(&self, id: EntryId) -> bool {
        matches!(
            self[id].tag,
            dw::DW_TAG_structure_type
                | dw::DW_TAG_class_type
                | dw::DW_TAG_union_type
                | dw::DW_TAG_enumeration_type
        )
    }

    pub(crate) fn is_definition_of_aggregate(&self, id: EntryId) -> bool {
        self.is_aggregate(id) && !self.is_declaration(id)
    }

    /// The tag, where `struct` and `class` are one. The reader has made each member's access explicit.
    pub(crate) fn kind(&self, id: EntryId) -> DwTag {
        match self[id].tag {
            dw::DW_TAG_class_type => dw::DW_TAG_structure_type,
            tag => tag,
        }
    }

    pub(crate) fn is_function(&self, id: EntryId) -> bool {
        self[id].tag == dw::DW_TAG_subprogram
    }

    pub(crate) fn is_declaration(&self, id: EntryId) -> bool {
        self.has(id, dw::DW_AT_declaration) || self.has(id, dw::DW_AT_signature)
    }

    /// A base type, or a type such as `const T *`, which means the same in any scope.
    pub(crate) fn is_unscoped_type(&self, id: EntryId) -> bool {
        match self[id].tag {
            dw::DW_TAG_base_type => true,
            dw::DW_TAG_array_type
            | dw::DW_TAG_atomic_type
            | dw::DW_TAG_const_type
            | dw::DW_TAG_pointer_type
            | dw::DW_TAG_ptr_to_member_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_rvalue_reference_type
            | dw::DW_TAG_subroutine_type
            | dw::DW_TAG_volatile_type => self[id].name.is_empty(),
            _ => false,
        }
    }

    /// It has an address or is a `using`, and so belongs to its unit.
    pub(crate) fn is_pinned(&self, id: EntryId) -> bool {
        match self[id].tag {
            dw::DW_TAG_imported_declaration | dw::DW_TAG_imported_module => {
                self.is_scope(self[id].parent)
            }
            dw::DW_TAG_imported_unit => self.imported_partial_unit(id).is_none(),
            dw::DW_TAG_variable => self.has(id, dw::DW_AT_location),
            _ => self.has(id, dw::DW_AT_low_pc) || self.has(id, dw::DW_AT_ranges),
        }
    }

    /// Its place among its siblings means nothing, unlike a data member's or a parameter's.
    pub(crate) fn is_unordered(&self, id: EntryId) -> bool {
        let parent = self[id].parent;
        if self.is_scope(parent) || self.is_function(id) || self.is_unscoped_type(id) {
            return true;
        }
        self.is_aggregate(parent)
            && match self[id].tag {
                // Before DWARF 5, this is how a static member is written.
                dw::DW_TAG_member => self.is_declaration(id),
                dw::DW_TAG_imported_declaration
                | dw::DW_TAG_template_alias
                | dw::DW_TAG_typedef
                | dw::DW_TAG_variable => true,
                _ => self.is_aggregate(id),
            }
    }

    /// It need not be in every copy of its parent, so it is also looked for by itself.
    pub(crate) fn stands_alone(&self, id: EntryId) -> bool {
        self.is_unordered(id)
            || (self.is_template_parameter(id) && self.is_aggregate(self[id].parent))
    }

    pub(crate) fn is_template_parameter(&self, id: EntryId) -> bool {
        is_template_parameter(self[id].tag)
    }

    /// A function with no attributes, which holds stand-ins for parameters that have left the unit.
    pub(crate) fn holds_stand_ins(&self, id: EntryId) -> bool {
        self.is_function(id) && self[id].name.is_empty() && self.attributes(id).is_empty()
    }

    /// An entry that only tells a unit's readers of a function that has moved.
    pub(crate) fn is_signpost(&self, id: EntryId) -> bool {
        self.is_function(id)
            && self[id].end == id + 1
            && self.target(id, dw::DW_AT_extension).is_some()
    }

    /// A block at the top of a unit that holds nothing but imports.
    pub(crate) fn is_import_block(&self, id: EntryId) -> bool {
        self[id].tag == dw::DW_TAG_lexical_block
            && self.is_root(self[id].parent)
            && self.attributes(id).is_empty()
            && self.children(id).all(|child| self.imported_partial_unit(child).is_some())
    }

    pub(crate) fn imported_partial_unit(&self, id: EntryId) -> Option<UnitId> {
        if self[id].tag != dw::DW_TAG_imported_unit {
            return None;
        }
        let root = self.target(id, dw::DW_AT_import).filter(|&root| self.is_root(root))?;
        (self.unit_of(root).key == UnitKey::Partial).then_some(self[root].unit as UnitId)
    }

    pub(crate) fn show_position(&self, position: Position) -> String {
        format!("{}+{:#x}", self.sections[position.section as usize], position.offset)
    }
}
