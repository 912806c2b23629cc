//! The edits that make a debug file.

use crate::model::{State, Storage, Trailer};
use crate::{Compression, Elf, Section};

impl Elf {
    /// Turns the file into a debug file. Every allocated section becomes a placeholder with the
    /// same address and size, except for notes and those that `keep` picks. Sections keep their
    /// indices, and segments their addresses. A payload or signature is dropped.
    pub fn hollow_out(&mut self, mut keep: impl FnMut(&Section) -> bool) {
        let mut changed = !self.is_debug_file();
        for section in self.sections.iter_mut().flatten() {
            if section.is_allocated()
                && section.has_bytes()
                && !section.is_always_kept()
                && !keep(section)
            {
                section.make_placeholder();
                changed = true;
            }
        }
        if changed {
            self.trailer = Trailer::default();
            self.state = State::Hollowed;
        }
    }

    /// Has the DWARF, and any other section that is compressed now, written with `compression` or
    /// inflated. Sections that are stored that way already are not touched.
    pub fn convert_debug_sections(&mut self, compression: Option<Compression>) {
        self.convert_sections(compression, |section| {
            section.is_dwarf() || section.content.format().is_some()
        });
    }

    /// The same for the sections that `pick` chooses.
    pub fn convert_sections(
        &mut self,
        compression: Option<Compression>,
        pick: impl Fn(&Section) -> bool,
    ) {
        self.convert_each(|section| pick(section).then_some(compression));
    }

    /// Converts each section for which `choose` has an answer.
    pub(crate) fn convert_each(
        &mut self,
        choose: impl Fn(&Section) -> Option<Option<Compression>>,
    ) {
        let mut changed = false;
        for section in self.sections.iter_mut().flatten() {
            let Some(compression) = choose(section) else { continue };
            section.convert(compression);
            changed |= section.storage != Storage::AsItIs;
        }
        if changed {
            self.mark_edited();
        }
    }
}
