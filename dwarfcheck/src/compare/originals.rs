//! What old files had, from which a new entry may have taken a position, a member or a definition.

use foldhash::{HashMap, HashSet};

use crate::model::{EntryId, Place, Program};
use crate::shape::{Shapes, hash};

#[derive(Default)]
pub(super) struct Originals {
    /// Each shape, with each place that it has.
    places: HashSet<(u64, Place)>,
    /// The shape of each entry that stands alone, with the label of its class if it has one.
    entries: HashSet<u64>,
}

impl Originals {
    pub(super) fn add(&mut self, program: &Program, shapes: &Shapes) {
        for id in program.ids() {
            self.places.insert((shapes.shape(id), program.inherited_place(id)));
            if program.stands_alone(id) {
                self.entries.insert(shape_in_class(program, shapes, id));
            }
        }
    }

    pub(super) fn has_place(&self, shape: u64, place: Place) -> bool {
        self.places.contains(&(shape, place))
    }

    pub(super) fn has_one_like(&self, program: &Program, shapes: &Shapes, id: EntryId) -> bool {
        self.entries.contains(&shape_in_class(program, shapes, id))
    }
}

fn shape_in_class(program: &Program, shapes: &Shapes, id: EntryId) -> u64 {
    let class = Some(program[id].parent)
        .filter(|&parent| program.is_aggregate(parent) && !program.is_unscoped_type(id));
    hash((shapes.shape(id), class.map(|class| shapes.label(program, class))))
}

/// All the old files that were rewritten together. Only an entry of the supplementary file may have
/// taken something from them.
#[derive(Default)]
pub(crate) struct Siblings {
    pub(super) originals: Originals,
    /// The outline of the definitions of each label, or None if they disagree.
    outlines: HashMap<u64, Option<u64>>,
}

impl Siblings {
    pub(crate) fn add(&mut self, program: &Program) {
        let shapes = Shapes::new(program);
        self.originals.add(program, &shapes);
        for id in program.ids().filter(|&id| program.is_definition_of_aggregate(id)) {
            let outline = Some(shapes.outline(program, id));
            let known = self.outlines.entry(shapes.label(program, id)).or_insert(outline);
            if *known != outline {
                *known = None;
            }
        }
    }

    /// Whether some file defines this type, and all that do agree with it as far as the names of
    /// its members' types. What lies behind those is compared when each of those files is.
    pub(super) fn agree_with(&self, program: &Program, shapes: &Shapes, id: EntryId) -> bool {
        self.outlines.get(&shapes.label(program, id)) == Some(&Some(shapes.outline(program, id)))
    }
}
