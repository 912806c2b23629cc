//! Hashes that no permitted change alters. They find the candidates for an entry's counterpart,
//! and decide nothing.

use std::hash::{BuildHasher, Hash, Hasher};
use std::iter::successors;

use foldhash::quality::FixedState;
use gimli::constants as dw;

use crate::model::{EntryId, LONGEST_CHAIN, Program, Value};

pub(crate) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub(crate) struct Shapes {
    paths: Vec<u64>,
    shapes: Vec<u64>,
}

impl Shapes {
    pub(crate) fn new(program: &Program) -> Self {
        let mut this = Self { paths: Vec::new(), shapes: Vec::new() };
        for id in program.ids() {
            this.paths.push(this.find_path(program, id, 0));
        }
        this.shapes = program.ids().map(|id| this.find_shape(program, id)).collect();
        this
    }

    /// The qualified name.
    pub(crate) fn path(&self, id: EntryId) -> u64 {
        self.paths[id as usize]
    }

    /// The qualified name, the plain attributes and the names of the types that it mentions.
    pub(crate) fn shape(&self, id: EntryId) -> u64 {
        self.shapes[id as usize]
    }

    /// The qualified name and the kind.
    pub(crate) fn label(&self, program: &Program, id: EntryId) -> u64 {
        hash((program.kind(id), self.path(id)))
    }

    fn find_path(&self, program: &Program, id: EntryId, links: usize) -> u64 {
        if let Some(&known) = self.paths.get(id as usize) {
            return known;
        }
        // The bare declaration of a dead function need not be in the function's class.
        if program.is_function(id) || program.is_unscoped_type(id) {
            return hash(program.inherited_name(id));
        }
        let elsewhere = program.target(id, dw::DW_AT_signature).or_else(|| program.origin(id));
        match (elsewhere, program.owner(id)) {
            (Some(target), _) if links < LONGEST_CHAIN => {
                self.find_path(program, target, links + 1)
            }
            (_, Some(owner)) => hash((self.find_path(program, owner, links), program[id].name)),
            (_, None) => 0,
        }
    }

    fn find_shape(&self, program: &Program, id: EntryId) -> u64 {
        let id = program.target(id, dw::DW_AT_signature).unwrap_or(id);
        if program.is_aggregate(id) && !program.inherited_name(id).is_empty() {
            return self.label(program, id);
        }
        self.outline(program, id)
    }

    /// What the entry and its members or parameters say, as far as the names of their types.
    pub(crate) fn outline(&self, program: &Program, id: EntryId) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        self.hash_entry(program, id, &mut hasher);
        if !program.is_scope(id) {
            for child in program.children(id).filter(|&child| !program.stands_alone(child)) {
                self.label(program, child).hash(&mut hasher);
                if !program.is_aggregate(child) {
                    self.hash_entry(program, child, &mut hasher);
                }
            }
        }
        hasher.finish()
    }

    fn hash_entry(&self, program: &Program, id: EntryId, hasher: &mut impl Hasher) {
        self.label(program, id).hash(hasher);
        for attribute in program.attributes(id) {
            match attribute.value {
                Value::Entry(target) => {
                    let inner = |&id: &EntryId| {
                        program.target(id, dw::DW_AT_type).filter(|_| program.is_unscoped_type(id))
                    };
                    for link in successors(Some(target), inner).take(LONGEST_CHAIN) {
                        self.label(program, link).hash(hasher);
                    }
                }
                Value::Position(_) | Value::Signature(_) => {}
                _ => attribute.hash(hasher),
            }
        }
    }
}
