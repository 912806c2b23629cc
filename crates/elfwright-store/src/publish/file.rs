//! What one input puts into a store.

use std::path::Path;

use elfwright_debuginfo::batch::largest_first;
use elfwright_debuginfo::{
    ExtractOptions, Keep, Located, Locator, Outcome, Reason, Skip, Symbolizer,
    drop_link_reproducer, extract_located, is_link_reproducer, supplementary_id,
};
use elfwright_elf::{Elf, Plan, Strip};

use super::content::{debug_fingerprint, executable_fingerprint, is_dwz_file, rank_of};
use super::entry::{Entry, Recipe};
use super::survey::required_id;
use super::{Added, Published, Publisher};
use crate::runtime::block_on;
use crate::store::Writer;
use crate::{BuildId, Refusal, Result, Slot};

impl Publisher<'_> {
    pub(super) fn publish_file(&self, path: &Path, located: Located) -> Result<Outcome<Published>> {
        let (program, best) = (located.program(), located.best());
        let id = required_id(program, path)?;
        let rank = rank_of(best).map(|rank| rank.min(self.options.extract.keep));
        // No client can ask for a .dwo file, so what it holds must be folded in.
        let is_split = rank == Some(Keep::All)
            && self.served_rank(&id)? != rank
            && Symbolizer::new(located.clone()).has_split_units();
        let rank = if is_split { Some(Keep::Lines) } else { rank };
        let mut published = Published::nothing(id.clone(), rank);
        let mut missing_dwz_file = None;
        match rank {
            // Lines need no dwz file, and it has no symbols.
            Some(Keep::Lines | Keep::Symbols) if is_dwz_file(best) => published.rank = None,
            Some(Keep::All) if is_dwz_file(best) => {
                published.dwz_file = self.dwz_file(&id, best)?
            }
            Some(rank) => {
                // It goes first, as the debug file is of little use without it.
                let needed = supplementary_id(best).filter(|_| rank == Keep::All);
                match (needed.and_then(|id| BuildId::new(&id)), located.supplementary()) {
                    (Some(id), Some(shared)) => published.dwz_file = self.dwz_file(&id, shared)?,
                    (Some(id), None) if self.served_rank(&id)?.is_none() => {
                        missing_dwz_file = Some(located.why_no_supplementary());
                    }
                    _ => {}
                }
                published.debug_file =
                    self.debug_file(&id, rank, &located, &mut published.losses)?;
            }
            None => {}
        }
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
        Ok(match published.has_news() {
            true => Outcome::Done(published),
            false if published.rank.is_none() && !is_executable => {
                Outcome::Skipped(Skip::NothingToExtract)
            }
            false => Outcome::Skipped(Skip::AlreadyPublished),
        })
    }

    fn served_rank(&self, id: &BuildId) -> Result<Option<Keep>> {
        Ok(block_on(self.writer.store.find_debug_file(id))?.map(|(rank, _)| rank))
    }

    fn debug_file(
        &self,
        id: &BuildId,
        rank: Keep,
        located: &Located,
        losses: &mut Vec<Reason>,
    ) -> Result<Added> {
        if rank < Keep::All && self.served_rank(id)? > Some(rank) {
            return Ok(Added::NOTHING);
        }
        let elf = located.best();
        // A file that is slim already is not slimmed again.
        let is_slimmed = rank == Keep::Lines && Keep::of(elf) == Keep::All;
        let keep = if rank == Keep::Lines && !is_slimmed { Keep::All } else { rank };
        let recipe = || {
            let debug;
            (debug, *losses) =
                extract_located(located, &ExtractOptions { keep, ..self.options.extract })?;
            // The first file stays for good, so it must not lack what can still be supplied.
            if let Some(part) = losses.iter().find(|loss| matches!(loss, Reason::MissingPart(_))) {
                return Err(Refusal::Incomplete(part.clone()).at(elf.path()));
            }
            let fingerprint = is_slimmed.then(|| debug_fingerprint(&debug, rank)).transpose()?;
            Ok(Recipe { fingerprint, plan: debug.into_plan()? })
        };
        let entry = self.entry(id, Slot::Debug(rank), elf.path(), elf);
        entry.publish(&self.writer, || debug_fingerprint(elf, rank), recipe)
    }

    /// Many inputs share one, and those that come while it is being stored wait for that.
    fn dwz_file(&self, id: &BuildId, elf: &Elf) -> Result<Added> {
        let mut stored = self.stored_dwz_files.lock().expect("nothing panics while it is held");
        if stored.contains(id) {
            return Ok(Added::NOTHING);
        }
        let located = Locator::default().locate(elf.clone());
        let added = self.debug_file(id, Keep::All, &located, &mut Vec::new())?;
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
        let entry = self.entry(id, Slot::Executable, path, elf);
        entry.publish(&self.writer, || executable_fingerprint(elf), recipe)
    }

    fn entry<'a>(&self, id: &'a BuildId, slot: Slot, path: &'a Path, elf: &'a Elf) -> Entry<'a> {
        let has_reproducer = self.options.extract.keep_reproducer
            && elf.sections().any(|(_, section)| is_link_reproducer(section));
        Entry { id, slot, path, input: elf.input(), has_reproducer }
    }

    /// One source that fails does not keep out the others.
    fn sources(&self, located: Located, published: &mut Published) -> Result<()> {
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let built = modified(located.best().path());
        let publish = |named: &str| {
            let Some(input) = self.options.sources.open(named.as_ref())? else { return Ok(None) };
            let recipe = || {
                let mut plan = Plan::new(input.path());
                plan.append(input.data());
                Ok(plan.into())
            };
            let entry = Entry {
                id: &published.id,
                slot: Slot::source(named.as_bytes()),
                path: input.path(),
                input: Some(&input),
                has_reproducer: false,
            };
            let fingerprint = || Ok(Writer::name_of(&input.data())?.blake3);
            let is_newer = built.is_some() && modified(input.path()) > built;
            entry.publish(&self.writer, fingerprint, recipe).map(|added| Some((added, is_newer)))
        };
        let named = Symbolizer::new(located).source_files();
        let outcomes = largest_first(named.iter().map(|name| &**name).collect(), |_| 0, publish);
        for outcome in outcomes.into_iter().collect::<Result<Vec<_>>>()? {
            match outcome {
                Some((added, is_newer)) => {
                    published.sources += added;
                    published.newer_sources += if is_newer { added.files } else { 0 };
                }
                None => published.sources_left_out += 1,
            }
        }
        published.lacks_all_sources = published.sources_left_out == named.len();
        Ok(())
    }
}
