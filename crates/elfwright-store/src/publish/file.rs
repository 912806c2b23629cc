//! What one input puts into a store.

use std::path::Path;

use elfwright_debuginfo::{
    DebugFile, ExtractOptions, Keep, Outcome, Shrinkage, Skip, drop_link_reproducer,
    extract_and_report, is_link_reproducer,
};
use elfwright_elf::{Elf, Strip};
use elfwright_locate::{Located, Locator, supplementary_id};
use elfwright_symbolize::Reason;

use super::candidate::{Candidate, Recipe};
use super::content::{debug_fingerprint, executable_fingerprint, is_dwz_file, rank_of};
use super::other_form::is_other_form;
use super::ranks::Ranks;
use super::survey::required_id;
use super::{Added, NotPublished, Published, Publisher};
use crate::layout::Record;
use crate::store::Scrutiny;
use crate::{BuildId, Error, Indexing, Refusal, Result, Slot};

/// What a debug file for the store is made from.
enum Source {
    /// DWARF that has no split units.
    Whole,
    /// Split units, of which the lines are folded in.
    SplitUnits,
    /// Split units that shrinking has folded in whole.
    Folded(Box<DebugFile>),
}

impl Publisher<'_> {
    pub(super) fn publish_file(
        &self,
        path: &Path,
        located: Located,
    ) -> Result<Outcome<Published, NotPublished>> {
        let (program, best) = (located.program(), located.best());
        let id = required_id(program, path)?;
        // A dwz file stays for as long as it is needed, whatever its age.
        if !is_dwz_file(best) {
            self.writer.renew(&id)?;
        }
        let rank = rank_of(best).map(|rank| rank.min(self.options.extract.keep));
        let mut ranks = Ranks::of(&self.writer, &id);
        let is_split = rank == Some(Keep::All) && ranks.must_fold(&located)?;
        let (source, shrinkage) =
            if is_split { self.fold(&located)? } else { (Source::Whole, None) };
        let rank = if matches!(source, Source::SplitUnits) { Some(Keep::Lines) } else { rank };
        let mut published = Published { shrinkage, ..Published::nothing(id.clone(), rank) };
        let (mut missing_dwz_file, mut names) = (None, None);
        match rank {
            // Lines need no dwz file, and it has no symbols.
            Some(Keep::Lines | Keep::Symbols) if is_dwz_file(best) => published.rank = None,
            Some(Keep::All) if is_dwz_file(best) => {
                self.writer.retain(&id)?;
                published.dwz_file = self.dwz_file(&id, best)?
            }
            Some(rank) => {
                // It goes first, as the debug file is of little use without it.
                let needed = supplementary_id(best).filter(|_| rank == Keep::All);
                let needed = needed.and_then(|id| BuildId::new(&id));
                needed.iter().try_for_each(|id| self.writer.retain(id))?;
                match (needed, located.supplementary()) {
                    (Some(id), Some(shared)) => published.dwz_file = self.dwz_file(&id, shared)?,
                    (Some(id), None)
                        if self.writer.record(&id, &Slot::Debug(Keep::All))?.is_none() =>
                    {
                        missing_dwz_file = Some(located.why_no_supplementary());
                    }
                    _ => {}
                }
                published.debug_file =
                    self.debug_file(ranks, rank, source, &located, &mut published)?;
                published.index = self.index(&id)?;
            }
            None => names = self.names(ranks, path, &located)?,
        }
        published.names = names.unwrap_or(Added::NOTHING);
        let is_executable = self.options.executables && !program.is_debug_file();
        if is_executable {
            published.executable = self.executable(&id, path, program)?;
        }
        if !self.options.sources.is_empty() && rank >= Some(Keep::Lines) && !is_dwz_file(best) {
            self.sources(located, &mut published)?;
        }
        if let Some(why) = missing_dwz_file {
            return Err(Refusal::NoDwzFile(why).at(path));
        }
        Ok(if published.has_news() {
            Outcome::Done(published)
        } else if published.rank.is_none() && names.is_none() && !is_executable {
            Outcome::Skipped(Skip::NothingToExtract.into())
        } else {
            Outcome::Skipped(NotPublished::AlreadyPublished)
        })
    }

    /// No client can ask for a `.dwo` file, so what it holds must be folded in. Only shrinking
    /// does that for more than the lines.
    fn fold(&self, located: &Located) -> Result<(Source, Option<Shrinkage>)> {
        let options = ExtractOptions { shrink: true, ..self.options.extract };
        let debug = extract_and_report(located, &options)?;
        Ok(match debug.shrinkage.clone() {
            shrunk @ Some(Ok(_)) => (Source::Folded(debug.into()), shrunk),
            unshrunk => (Source::SplitUnits, unshrunk),
        })
    }

    fn debug_file(
        &self,
        mut ranks: Ranks,
        rank: Keep,
        source: Source,
        located: &Located,
        published: &mut Published,
    ) -> Result<Added> {
        if ranks.has_higher_than(rank)? {
            return Ok(Added::NOTHING);
        }
        let elf = located.best();
        // A file that is slim already is not slimmed again.
        let is_slimmed = rank == Keep::Lines && Keep::of(elf) == Keep::All;
        let keep = if rank == Keep::Lines && !is_slimmed { Keep::All } else { rank };
        let recipe = || {
            let is_from_split_dwarf = matches!(source, Source::SplitUnits);
            let DebugFile { elf: debug, losses, shrinkage } = match source {
                Source::Folded(debug) => *debug,
                _ => extract_and_report(located, &ExtractOptions { keep, ..self.options.extract })?,
            };
            // The first file stays for good, so it must not lack what can still be supplied.
            if let Some(part) = losses.iter().find(|loss| matches!(loss, Reason::MissingPart(_))) {
                return Err(Refusal::Incomplete(part.clone()).at(elf.path()));
            }
            let is_rewritten = is_slimmed || matches!(shrinkage, Some(Ok(_)));
            published.losses = losses;
            // If split DWARF could not be folded in whole, the reason for that comes first.
            published.shrinkage = published.shrinkage.take().or(shrinkage);
            let fingerprint = is_rewritten.then(|| debug_fingerprint(&debug, rank)).transpose()?;
            Ok(Recipe { fingerprint, plan: debug.into_plan()?, is_from_split_dwarf })
        };
        let first = ranks.at(rank)?.cloned();
        let candidate = Candidate {
            is_other_form_of: &|first| is_other_form(self.writer.store, first, located, rank),
            ..self.candidate(ranks.id, Slot::Debug(rank), first, elf.path(), elf)
        };
        candidate.publish(&self.writer, || debug_fingerprint(elf, rank), recipe)
    }

    /// A server makes its own, as it could not trust ours.
    fn index(&self, id: &BuildId) -> Result<Added> {
        if self.options.no_index || self.writer.is_remote() {
            return Ok(Added::NOTHING);
        }
        match self.writer.add_index(id, Scrutiny::Size) {
            Ok(Indexing::Made(bytes)) => Ok(Added::file(bytes)),
            Err(error @ Error::Store { .. }) if !error.is_damage() => Err(error),
            // The build is served all the same, as when its stored file is for others' eyes only.
            Ok(_) | Err(_) => Ok(Added::NOTHING),
        }
    }

    /// Many inputs share one, and those that come while it is being stored wait for that.
    fn dwz_file(&self, id: &BuildId, elf: &Elf) -> Result<Added> {
        let mut stored = self.stored_dwz_files.lock().expect("nothing panics while it is held");
        if stored.contains(id) {
            return Ok(Added::NOTHING);
        }
        let located = Locator::default().locate(elf.clone());
        let ranks = Ranks::of(&self.writer, id);
        let mut unreported = Published::nothing(id.clone(), None);
        let added = self.debug_file(ranks, Keep::All, Source::Whole, &located, &mut unreported)?;
        stored.insert(id.clone());
        Ok(added)
    }

    /// It is stored as it is, less what the user has not asked to share.
    fn executable(&self, id: &BuildId, path: &Path, elf: &Elf) -> Result<Added> {
        let recipe = || {
            let mut elf = elf.clone();
            if !self.options.extract.keep_reproducer {
                drop_link_reproducer(&mut elf)?;
                if elf.section_by_name(".lld_repro").is_some() {
                    return Err(Refusal::LoadedReproducer.at(path));
                }
            }
            if Keep::of(&elf) > self.options.extract.keep {
                elf.strip(Strip::Debug)?;
            }
            if elf.is_edited() {
                elf.drop_signature();
            }
            Ok(elf.into_plan()?.into())
        };
        let first = self.writer.record(id, &Slot::Executable)?;
        let candidate = self.candidate(id, Slot::Executable, first, path, elf);
        candidate.publish(&self.writer, || executable_fingerprint(elf), recipe)
    }

    pub(super) fn candidate<'a>(
        &self,
        id: &'a BuildId,
        slot: Slot,
        first: Option<Record>,
        path: &'a Path,
        elf: &'a Elf,
    ) -> Candidate<'a> {
        let has_reproducer = self.options.extract.keep_reproducer
            && elf.sections().any(|(_, section)| is_link_reproducer(section));
        Candidate {
            id,
            slot,
            path,
            input: elf.input(),
            has_reproducer,
            first,
            is_other_form_of: &|_| Ok(false),
        }
    }
}
