//! Gathers the facts about one file, and turns the decision on them into work.

use std::path::{Path, PathBuf};

use elfwright_elf::{Checksum, Elf, Input, Section, folder_of};
use elfwright_locate::{
    Destination, Inode, Parts, SharedLink, build_id_tree_of, has_dwarf, real_path,
};
use elfwright_symbolize::Reason;

use super::decide::{Choice, Comparison, Occupant, Situation, decide};
use super::hard_links::further_names;
use super::linked::Linked;
use super::options::SplitOptions;
use super::place::{DebugPlace, Site};
use super::select::Selected;
use super::write::{DebugHalf, NewDebugFile};
use crate::batch::Job;
use crate::build::{Build, copies_served_by, dwarf_of_any};
use crate::carry::{Carry, HardLink, destination};
use crate::compare::first_missing;
use crate::contents::{Compress, Keep};
use crate::debug_half::{DebugFile, debug_half, keep_go_table};
use crate::existing::{Existing, Shipped, Users};
use crate::merge::graft;
use crate::record::{self, Record};
use crate::sharing::Sharing;
use crate::shrunk_dwarf::Share;
use crate::{Problem, Result, Shrinkage};

/// All that is to be done for one file.
pub(super) struct Plan {
    pub(super) debug: DebugHalf,
    pub(super) debug_file: PathBuf,
    pub(super) link_name: Vec<u8>,
    pub(super) carry: Carry,
    pub(super) losses: Vec<Reason>,
    pub(super) shrinkage: Option<Shrinkage>,
}

/// Reads files, and changes none.
pub(super) struct Planner<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) options: &'a SplitOptions,
    pub(super) selected: &'a Selected,
    pub(super) checksum: Checksum,
    pub(super) other_names: Vec<PathBuf>,
    pub(super) users: Users<'a>,
    pub(super) rival: Option<&'a Path>,
    pub(super) sharing: Option<&'a Sharing>,
}

/// The model of the new debug file.
struct Model {
    elf: Elf,
    losses: Vec<Reason>,
    shrinkage: Option<Shrinkage>,
    /// It has a merge record that gives back the input.
    is_exact: bool,
    inherited: Option<Input>,
}

impl Planner<'_> {
    pub(super) fn plan(&self, mut site: Site, mut build: Build, linked: Linked) -> Result<Plan> {
        if let Some(plan) = self.keep_the_link(&linked)? {
            return Ok(plan);
        }
        let existing = Existing::open(&site.target)?;
        // If the link leads to the target, it is dealt with as any other file that is there.
        let is_target = |file: &Elf| file.input().is_some_and(|input| site.target.is(input));
        let of_copy = self.dwarf_of_a_copy(&site, &linked);
        let inherited = of_copy.as_ref().or(linked.file()).filter(|file| !is_target(file));
        if let Some(file) = inherited {
            build = Build::of_pair(&self.selected.original, file);
        }
        // Finding the copies takes a look at every neighbour.
        if !has_dwarf(&self.selected.original) || Parts::may_exist_for(&self.selected.original) {
            build = build.borrowing_parts_from(&self.copies_served_by(&site));
        }
        let share = self.sharing.and_then(|it| it.share(&self.job.found.path, site.target.path()));
        let mut model = self.model(&build, inherited, existing.as_ref(), share)?;
        if matches!(linked, Linked::OutOfReach) {
            model.losses.extend(build.located().why_no_dwarf().map(Reason::NoDebugInfo));
        }

        let (mut carry, shipped) = self.carry(&mut site, &build, &mut model.elf)?;
        if let Some(existing) = &existing {
            existing.lend_shared_link(&mut model.elf, &build)?;
        }
        carry.add_names(self.make_way_for_stripped_half(&build)?);
        carry.note_shared(self.sharing.and_then(|sharing| sharing.file_for(&model.elf)));
        let occupant = self.occupant(existing.as_ref(), &model.elf, &build, shipped)?;
        let is_in_tree = build_id_tree_of(&site.named).is_some();
        let situation = Situation { keep: self.options.debug.keep, is_in_tree, rival: self.rival };
        let choice = decide(occupant, situation);
        let (losses, shrinkage) = (std::mem::take(&mut model.losses), model.shrinkage.take());
        let debug = self.debug_half(choice, existing, &site, model, &mut carry)?;
        let Site { named: debug_file, link_name, .. } = site;
        let shrinkage = shrinkage.filter(|_| matches!(debug, DebugHalf::New(_)));
        Ok(Plan { debug, debug_file, link_name, carry, losses, shrinkage })
    }

    fn copies_served_by(&self, site: &Site) -> Vec<&Path> {
        copies_served_by(&site.named, &self.selected.original, self.users.ties)
    }

    /// If the input leads to no DWARF, that of another copy must go into the new file.
    fn dwarf_of_a_copy(&self, site: &Site, linked: &Linked) -> Option<Elf> {
        if has_dwarf(&self.selected.original) || linked.has_dwarf() {
            return None;
        }
        dwarf_of_any(&self.copies_served_by(site))
    }

    /// Unless the user asks for a place, a link that leads to everything is best left as it is.
    fn keep_the_link(&self, linked: &Linked) -> Result<Option<Plan>> {
        let original = &self.selected.original;
        let Linked::Nearby(file) = linked else { return Ok(None) };
        let Some(link) = original.debug_link()? else { return Ok(None) };
        let has_free_hand =
            self.job.is_in_place() && self.options.debug_place == DebugPlace::Beside;
        if !has_free_hand || first_missing(original, file)?.is_some() {
            return Ok(None);
        }
        Ok(Existing::of(file.clone()).map(|existing| Plan {
            debug: DebugHalf::Kept(existing.into()),
            debug_file: file.path().to_owned(),
            link_name: link.name,
            carry: Carry::default(),
            losses: Vec::new(),
            shrinkage: None,
        }))
    }

    /// `inherited` is the debug file that the input links to now, whose content must go along.
    fn model(
        &self,
        build: &Build,
        inherited: Option<&Elf>,
        old: Option<&Existing>,
        share: Option<Share>,
    ) -> Result<Model> {
        let Selected { original, stripped } = self.selected;
        let source = match inherited {
            None => original.clone(),
            // Its merge record still gives back the program as it was first.
            Some(file) if first_missing(original, file)?.is_none() => file.clone(),
            Some(file) => {
                let (mut both, mut file) = (original.clone(), file.clone());
                file.remove_sections(|_, section| section.name == record::SECTION)?;
                graft(&mut both, file)?;
                both
            }
        };
        // `extract` keeps the PLT, for those who have only the debug file.
        let has_plt = |elf: &Elf| elf.sections().any(|(_, it)| it.is_plt_table() && it.has_bytes());
        let keeps_plt = match old {
            Some(old) if has_plt(&old.elf) => old.is_same_build(original)?,
            _ => source.is_debug_file(),
        };
        let keep_loaded = |it: &Section| it.is_go_table() || (keeps_plt && it.is_plt_table());
        let options = &self.options.debug;
        let DebugFile { mut elf, mut losses, shrinkage } =
            debug_half(&source, build, options, share, keep_loaded)?;
        losses.extend(keep_go_table(original, build, &mut elf));

        let is_rewritten = options.keep != Keep::All || matches!(shrinkage, Some(Ok(_)));
        let has_record = !is_rewritten && inherited.is_none();
        if has_record {
            elf.add_section(Record::of(original, stripped, self.checksum)?.to_section());
            options.compress.apply(&mut elf, |section| section.name == record::SECTION);
        }
        let converts = options.compress != Compress::IfPlain
            && original.sections().any(|(_, section)| section.content.format().is_some());
        let inherited = inherited.and_then(Elf::input).cloned();
        Ok(Model { elf, losses, shrinkage, is_exact: has_record && !converts, inherited })
    }

    /// Plans for the side files of `debug`. That may change its link to them, and its site.
    fn carry(&self, site: &mut Site, build: &Build, debug: &mut Elf) -> Result<(Carry, Shipped)> {
        if !Parts::may_exist_for(debug) {
            return Ok((Carry::default(), Shipped::Alone));
        }
        let mut has_moved = false;
        if let DebugPlace::Dir(tree) = &self.options.debug_place
            && site.by_path.is_none()
            && build.parts().needed_by(debug).has_split_files()
        {
            has_moved = site.move_to_own_folder(tree, &self.selected.original)?;
        }
        let to = self.destination(site);
        let mut carry = Carry::plan(build, debug, to.as_ref());
        if self.job.is_in_place() {
            carry.require_all_parts()?;
        }
        if let Some(to) = to.as_ref().filter(|_| has_moved) {
            carry.add_symlink(&site.named, &to.holder);
        }
        carry.relink(debug)?;
        Ok((carry, Shipped::to(to.as_ref())))
    }

    fn destination(&self, site: &Site) -> Option<Destination> {
        let job = self.job;
        let mut names =
            vec![if job.target.is_stream() { &job.found.path } else { job.target.path() }];
        if job.is_in_place() {
            // A hard link in another folder has a debug file there, if the first name has one here.
            let is_served_here = |name: &&PathBuf| {
                self.options.debug_place != DebugPlace::Beside
                    || name.is_symlink()
                    || folder_of(name) == folder_of(&job.found.path)
            };
            names.extend(self.other_names.iter().filter(is_served_here).map(PathBuf::as_path));
        }
        for copy in self.copies_served_by(site) {
            let symlinks = Inode::at(copy).map_or(&[][..], |it| self.users.ties.symlinks_to(it));
            names.push(copy);
            names.extend(symlinks.iter().map(PathBuf::as_path));
        }
        let mut names: Vec<_> =
            names.iter().filter_map(|name| Some(name.file_name()?.to_owned())).collect();
        names.dedup();
        let to = destination(&site.named, &site.target, names)?;
        let tree = site.by_path.as_ref().map(|mirror| real_path(&mirror.tree)).or(to.tree);
        Some(Destination { tree, ..to })
    }

    /// `-o` may name a file that has debug info for another. Returns the names that it is to get.
    fn make_way_for_stripped_half(&self, build: &Build) -> Result<Vec<HardLink>> {
        if self.job.is_in_place() {
            return Ok(Vec::new());
        }
        let Some(old) = Existing::behind_output(&self.job.target, self.users.ties)? else {
            return Ok(Vec::new());
        };
        Ok(old.hand_over_to(&self.selected.stripped, build, Shipped::Alone, self.users)?.set_aside)
    }

    fn occupant(
        &self,
        existing: Option<&Existing>,
        new: &Elf,
        build: &Build,
        shipped: Shipped,
    ) -> Result<Occupant> {
        let Some(old) = existing else { return Ok(Occupant::Nothing) };
        let original = &self.selected.original;
        let made_from = Record::read(&old.elf)?.map(|record| record.original());
        if self.options.debug.keep == Keep::All && made_from == Some(self.checksum) {
            return Ok(Occupant::MadeFromInput);
        } else if !old.is_same_build(original)? {
            return Ok(Occupant::OtherBuild);
        }
        let is_linked = old.is_linked_from(original)?;
        let has_ids = original.build_id()?.is_some() && old.elf.build_id()?.is_some();
        let mut only_in_new = first_missing(new, &old.elf)?;
        // objcopy keeps the path that was right for the program's folder. In a tree, the ID serves.
        if shipped == Shipped::Alone
            && SharedLink::read(new).is_some_and(|link| Some(link) != SharedLink::read(&old.elf))
        {
            only_in_new.get_or_insert_with(|| "the right path to its dwz file".into());
        }
        Ok(Occupant::SameBuild(Comparison {
            is_certain: is_linked || has_ids,
            is_linked,
            has_record: made_from.is_some(),
            only_in_old: old.first_missing_from(new, build, shipped)?,
            only_in_new,
        }))
    }

    /// Turns `choice` into work. `existing` is there for every choice but [`Choice::Create`].
    fn debug_half(
        &self,
        choice: Choice,
        existing: Option<Existing>,
        site: &Site,
        model: Model,
        carry: &mut Carry,
    ) -> Result<DebugHalf> {
        let Model { elf, is_exact, inherited, .. } = model;
        let further_names = further_names(self.job, site, &elf, self.users)?;
        let takes_crc_of = match (choice, existing) {
            (Choice::RefuseToLose(what), _) => {
                return Err(Problem::HoldsMore(what).at(site.target.path()));
            }
            (Choice::RefuseForRival(rival), _) => {
                let (target, rival) = (site.named.clone(), rival.to_owned());
                return Err(Problem::TargetTaken { target, rival }.at(&self.job.found.path));
            }
            (Choice::Reuse, Some(old)) => {
                let link = |name| HardLink { original: old.input.path().to_owned(), name };
                carry.add_names(further_names.into_iter().map(link).collect());
                return Ok(DebugHalf::Kept(old.into()));
            }
            (Choice::ReplaceSameBuild, old) => old,
            (Choice::ReplaceOtherBuild, Some(old)) => {
                let handover = old.hand_over_to_other_build(&elf, self.users)?;
                carry.add_names(handover.set_aside);
                handover.crc_to_keep.map(|_| old)
            }
            (Choice::Create, _) | (_, None) => None,
        };
        let target = site.target.clone();
        let new = NewDebugFile { elf, target, takes_crc_of, further_names, inherited, is_exact };
        Ok(DebugHalf::New(new.into()))
    }
}
