//! Whether a new entry *covers* an old one: it says all that the old one said, to the leaves.
//!
//! Types form cycles, so a pair is assumed to hold while it is being compared. If it fails, all that
//! was concluded since is taken back. A failure itself is final, since assumptions only help.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;
use gimli::{DwAt, constants as dw};

use super::files::Files;
use super::members::{has_other_copy, has_private_name, is_private, mentions_private};
use super::pairs::Pairs;
use crate::Rules;
use crate::liveness::Fate;
use crate::model::{Attribute, EntryId, Place, Program, UnitKey, Value};

/// The error describes the innermost difference, and on further lines how it was reached.
pub(super) type Verdict = Result<(), Rc<str>>;

/// What an entry inside a dead function may lose, if it stays because a type refers to it.
const PLACES_CODE: &[DwAt] =
    &[dw::DW_AT_high_pc, dw::DW_AT_location, dw::DW_AT_low_pc, dw::DW_AT_ranges];

/// A name that was only declared, and the new definition that stands for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Completion {
    pub(super) label: u64,
    /// The unit, if the name is private to one.
    pub(super) unit: Option<u32>,
    pub(super) definition: EntryId,
}

pub(super) struct Cover<'a> {
    pub(super) files: &'a Files<'a>,
    pub(super) pairs: Pairs,
    refuted: HashMap<(EntryId, EntryId), Rc<str>>,
    /// Taken on trust, since to check one at once would recurse through every unit.
    pub(super) completions: Vec<Completion>,
    wrong_completions: &'a HashMap<Completion, Rc<str>>,
}

impl<'a> Cover<'a> {
    pub(super) fn new(
        files: &'a Files<'a>,
        wrong_completions: &'a HashMap<Completion, Rc<str>>,
    ) -> Self {
        let pairs = Pairs::new(files.old.entries.len());
        Self {
            files,
            pairs,
            refuted: HashMap::default(),
            completions: Vec::new(),
            wrong_completions,
        }
    }

    pub(super) fn covers(&mut self, old: EntryId, new: EntryId) -> Verdict {
        if self.pairs.contains(old, new) {
            return Ok(());
        }
        if let Some(difference) = self.refuted.get(&(old, new)) {
            return Err(difference.clone());
        }
        let (mark, completions) = (self.pairs.add(old, new), self.completions.len());
        self.compare(old, new).map_err(|difference| {
            let difference = self.with_route(difference, old, new);
            self.pairs.take_back(mark);
            self.completions.truncate(completions);
            self.refuted.insert((old, new), difference.clone());
            difference
        })
    }

    /// Adds one of the pairs through which a difference was reached.
    #[cold]
    fn with_route(&self, difference: Rc<str>, old: EntryId, new: EntryId) -> Rc<str> {
        const LONGEST_ROUTE: usize = 8;
        let pair = self.describe(old, new);
        if difference.starts_with(&pair) {
            return difference;
        }
        // The last line always tells where the comparison began.
        let route: Vec<_> = difference.lines().take(LONGEST_ROUTE).collect();
        format!("{}\n    from {pair}", route.join("\n")).into()
    }

    fn describe(&self, old: EntryId, new: EntryId) -> String {
        let Files { old: before, new: after, texts, .. } = self.files;
        format!("{} -> {}", before.describe(old, texts), after.describe(new, texts))
    }

    /// Fails as the first candidate does, or with `missing` if there is none.
    pub(super) fn any_covers(
        &mut self,
        old: EntryId,
        candidates: impl IntoIterator<Item = EntryId>,
        missing: &str,
    ) -> Verdict {
        let mut first_difference = None;
        for new in candidates {
            match self.covers(old, new) {
                Ok(()) => return Ok(()),
                Err(difference) => _ = first_difference.get_or_insert(difference),
            }
        }
        let Files { old: before, texts, .. } = self.files;
        Err(first_difference
            .unwrap_or_else(|| format!("{}: {missing}", before.describe(old, texts)).into()))
    }

    #[cold]
    fn differ(&self, old: EntryId, new: EntryId, what: &str) -> Verdict {
        Err(format!("{}: {what}", self.describe(old, new)).into())
    }

    fn compare(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, .. } = self.files;
        if before.is_scope(old) || after.is_scope(new) {
            return self.compare_scopes(old, new);
        }
        if before.holds_stand_ins(before[old].parent)
            && let Some(origin) = before.origin(old)
        {
            return self.covers(origin, new);
        }
        if after.holds_stand_ins(after[new].parent)
            && let Some(origin) = after.origin(new)
        {
            return self.covers(old, origin);
        }
        if before.is_function(old) && self.stands_for_dead_function(old, new) {
            return Ok(());
        }
        if before.is_aggregate(old) && after.is_aggregate(new) {
            match (before.is_declaration(old), after.is_declaration(new)) {
                (true, false) => return self.compare_completed(old, new),
                (false, true) => return self.differ(old, new, "the definition is lost"),
                _ => {}
            }
        }
        if (before.kind(old), before[old].name) != (after.kind(new), after[new].name) {
            return self.differ(old, new, "the tags or names differ");
        }
        self.compare_units(old, new)?;
        self.compare_places(old, new)?;
        self.compare_attributes(old, new)?;
        self.compare_ordered_children(old, new)?;
        self.find_unordered_children(old, new)?;
        self.count_functions_of_nameless(old, new)?;
        self.compare_owners(old, new)
    }

    /// With no name to say that two classes are one, other functions make another class.
    fn count_functions_of_nameless(&self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, texts, .. } = self.files;
        let is_nameless = || {
            let name = texts.show(before.inherited_name(old));
            name.is_empty() || name.starts_with("<lambda")
        };
        let count = |program: &Program, class| {
            let functions = program.children(class).filter(|&id| program.is_function(id));
            functions.filter(|&id| !program.is_signpost(id)).count()
        };
        let is_class = before.is_definition_of_aggregate(old);
        if is_class && is_nameless() && count(after, new) > count(before, old) {
            return self.differ(old, new, "a class without a name has gained a function");
        }
        Ok(())
    }

    fn compare_owners(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, .. } = self.files;
        let (Some(old_owner), Some(new_owner)) = (before.owner(old), after.owner(new)) else {
            return Ok(());
        };
        // A unit may keep a member inside a declaration of its class. The class is checked by itself.
        let is_in_declaration = after.is_aggregate(new_owner)
            && after.is_declaration(new_owner)
            && before.shapes.label(before, old_owner) == after.shapes.label(after, new_owner);
        match is_in_declaration || before.is_unscoped_type(old) {
            true => Ok(()),
            false => self.covers(old_owner, new_owner),
        }
    }

    /// Only the scopes themselves, and not what is in them.
    fn compare_scopes(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, originals, rules, .. } = self.files;
        if !before.is_scope(old)
            || !after.is_scope(new)
            || before.shapes.path(old) != after.shapes.path(new)
        {
            return self.differ(old, new, "the scopes differ");
        }
        let has_lost_inline =
            before.has(old, dw::DW_AT_export_symbols) && !after.has(new, dw::DW_AT_export_symbols);
        // No namespace is inline in the partial units of dwz, which may have been over the old file.
        if has_lost_inline
            && *rules != Rules::Dwz
            && !originals.has_one_like(after, &after.shapes, new)
        {
            return self.differ(old, new, "the namespace is no longer inline");
        }
        match before.is_root(old) {
            true => Ok(()),
            false => self.covers(before[old].parent, after[new].parent),
        }
    }

    fn stands_for_dead_function(&mut self, old: EntryId, new: EntryId) -> bool {
        let Files { old: before, new: after, liveness, .. } = self.files;
        let is_bare = || {
            after.is_function(new)
                && !after.is_pinned(new)
                && before.inherited_name(old) == after.inherited_name(new)
                && before.linkage_name(old) == after.linkage_name(new)
        };
        match liveness.fate(old) {
            Fate::Live => false,
            Fate::Discarded => is_bare(),
            Fate::Repeats(first) => is_bare() || self.covers(first, new).is_ok(),
        }
    }

    fn compare_completed(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, texts, .. } = self.files;
        let label = before.shapes.label(before, old);
        if let Some(definition) = before.target(old, dw::DW_AT_signature) {
            self.covers(definition, new)?;
        } else if label != after.shapes.label(after, new) || before[old].name.is_empty() {
            return self.differ(old, new, "a declaration became another type");
        } else {
            let is_own = is_private(before, old) || has_private_name(before, old, texts);
            let unit = is_own.then_some(before[old].unit);
            let completion = Completion { label, unit, definition: new };
            if let Some(reason) = self.wrong_completions.get(&completion) {
                return self.differ(
                    old,
                    new,
                    &format!("not every definition of the name agrees: {reason}"),
                );
            }
            self.completions.push(completion);
        }
        self.find_unordered_children(old, new)
    }

    fn compare_units(&self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, rules, .. } = self.files;
        let (old_unit, new_unit) = (before.unit_of(old).key, after.unit_of(new).key);
        let may_move = old_unit == UnitKey::Partial || *rules == Rules::Dwz;
        if old_unit != new_unit && !may_move && before.is_pinned(old) {
            return self.differ(old, new, "it has left its unit");
        }
        Ok(())
    }

    fn compare_places(&self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, originals, siblings, texts, .. } = self.files;
        let (old_place, new_place) = (before.inherited_place(old), after.inherited_place(new));
        if old_place == new_place {
            return Ok(());
        }
        let is_function_or_variable = matches!(
            before[old].tag,
            dw::DW_TAG_subprogram
                | dw::DW_TAG_inlined_subroutine
                | dw::DW_TAG_variable
                | dw::DW_TAG_formal_parameter
                | dw::DW_TAG_label
        );
        let is_member = before.is_aggregate(before[old].parent) && !before.is_pinned(old);
        let shape = before.shapes.shape(old);
        let is_of_other_copy = originals.has_place(shape, new_place)
            || (after.is_supplementary(new) && siblings.originals.has_place(shape, new_place));
        if (!is_function_or_variable || is_member) && is_of_other_copy {
            return Ok(());
        }
        let show =
            |place: Place| format!("{}:{}:{}", texts.show(place.file), place.line, place.column);
        self.differ(
            old,
            new,
            &format!("declared at {}, and now at {}", show(old_place), show(new_place)),
        )
    }

    pub(super) fn compare_attributes(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let (olds, news) = (self.attributes_to_keep(old, new), self.files.new.attributes(new));
        let agree = |index: usize| match (olds.get(index), news.get(index)) {
            (Some(old), Some(new)) if old.name == new.name => match (old.value, new.value) {
                // A reference that led nowhere has nothing to lose.
                (Value::Entry(_), Value::Entry(_))
                | (Value::Position(_) | Value::Signature(_), _) => true,
                (old, new) => old == new,
            },
            _ => false,
        };
        if let Some(index) = (0..olds.len().max(news.len())).find(|&index| !agree(index)) {
            return self.differ(
                old,
                new,
                &format!("{} became {}", self.show(olds.get(index)), self.show(news.get(index))),
            );
        }
        for (old, new) in olds.iter().zip(news) {
            if let (Value::Entry(old), Value::Entry(new)) = (old.value, new.value) {
                self.covers(old, new)?;
            }
        }
        Ok(())
    }

    fn attributes_to_keep(&self, old: EntryId, new: EntryId) -> Cow<'a, [Attribute]> {
        let Files { old: before, new: after, liveness, .. } = self.files;
        let olds = before.attributes(old);
        let has_lost_code = olds.len() > after.attributes(new).len()
            && liveness.fate_around(old) != Fate::Live
            && !before.is_function(old)
            && before.static_variables.binary_search(&old).is_err();
        match has_lost_code {
            true => olds.iter().filter(|it| !PLACES_CODE.contains(&it.name)).copied().collect(),
            false => olds.into(),
        }
    }

    fn show(&self, attribute: Option<&Attribute>) -> String {
        let Some(Attribute { name, value }) = attribute else { return "nothing".into() };
        match value {
            Value::String(text) | Value::Spelled(text) => {
                format!("{name} `{}`", self.files.texts.show(*text))
            }
            Value::Address(address) => format!("{name} {address:#x}"),
            Value::Entry(_) => name.to_string(),
            other => format!("{name} {other:?}"),
        }
    }

    fn compare_ordered_children(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, .. } = self.files;
        // gcc leaves a class's template parameters out in some units.
        let may_gain_parameters = before.is_aggregate(old)
            && !before.children(old).any(|child| before.is_template_parameter(child));
        let is_gained = |child| may_gain_parameters && after.is_template_parameter(child);
        let olds = before.children(old).filter(|&child| !before.is_unordered(child));
        let news =
            after.children(new).filter(|&child| !after.is_unordered(child) && !is_gained(child));
        let (old_count, new_count) = (olds.clone().count(), news.clone().count());
        if old_count != new_count {
            return self.differ(old, new, &format!("{old_count} children became {new_count}"));
        }
        olds.zip(news).try_for_each(|(old, new)| self.covers(old, new))
    }

    fn find_unordered_children(&mut self, old: EntryId, new: EntryId) -> Verdict {
        let Files { old: before, new: after, by_shape, liveness, texts, .. } = self.files;
        for child in before.children(old).filter(|&child| before.is_unordered(child)) {
            if before.is_unscoped_type(child) || liveness.may_go(child) {
                continue;
            }
            let candidates = by_shape.within(before.shapes.shape(child), &(new..after[new].end));
            let candidates =
                candidates.iter().copied().filter(|&candidate| after[candidate].parent == new);
            let is_absent = candidates.clone().next().is_none();
            // What a class passes over here is later looked for in its own unit.
            let is_class = before.is_aggregate(old);
            if !is_absent {
                let verdict = self.any_covers(child, candidates, "");
                if !is_class {
                    verdict?;
                }
            } else if !(is_class
                && (has_other_copy(before, child, after, new) || mentions_private(before, child)))
            {
                return self.differ(
                    old,
                    new,
                    &format!("it has nothing like {}", before.describe(child, texts)),
                );
            }
        }
        Ok(())
    }
}
