//! What one input puts into a store.

use elfwright_debuginfo::{
    ExtractOptions, Keep, Outcome, Skip, drop_link_reproducer, extract, is_link_reproducer,
};
use elfwright_elf::{Elf, Input, Strip};

use super::content::{debug_fingerprint, executable_fingerprint, rank_of};
use super::entry::{Entry, Recipe};
use super::survey::build_id_of;
use super::{Added, Published, Publisher};
use crate::runtime::block_on;
use crate::{BuildId, Rank, Refusal, Result, Slot};

impl Publisher<'_> {
    pub(super) fn publish_file(&self, input: &Input) -> Result<Outcome<Published>> {
        let elf = Elf::read(input)?;
        let id = build_id_of(&elf)?;
        let rank = rank_of(&elf).map(|rank| rank.min(self.options.extract.keep.into()));
        let debug_file = match rank {
            Some(rank) => self.debug_file(&id, rank, input, &elf)?,
            None => Added::default(),
        };
        let is_executable = self.options.executables && !elf.is_debug_file();
        let executable =
            if is_executable { self.executable(&id, input, &elf)? } else { Added::default() };
        Ok(match debug_file.files + executable.files {
            0 if rank.is_none() && !is_executable => Outcome::Skipped(Skip::Stripped),
            0 => Outcome::Skipped(Skip::AlreadyPublished),
            _ => Outcome::Done(Published {
                id,
                rank,
                debug_file,
                executable,
                dwz_file: Added::default(),
                sources: Added::default(),
                sources_left_out: 0,
            }),
        })
    }

    fn debug_file(&self, id: &BuildId, rank: Rank, input: &Input, elf: &Elf) -> Result<Added> {
        if rank < Rank::All {
            let served = block_on(self.writer.store.find_debug_file(id))?;
            if served.is_some_and(|(served, _)| served > rank) {
                return Ok(Added::default());
            }
        }
        let recipe = || {
            let debug = extract(elf, &ExtractOptions { ..self.options.extract })?;
            let fingerprint = (rank == Rank::Lines).then(|| debug_fingerprint(&debug, rank));
            Ok(Recipe { fingerprint: fingerprint.transpose()?, plan: debug.into_plan()? })
        };
        let has_reproducer = self.stores_reproducer_of(elf);
        let entry = Entry { id, slot: Slot::Debug(rank), input, has_reproducer };
        let size = entry.publish(&self.writer, || debug_fingerprint(elf, rank), recipe)?;
        Ok(size.into_iter().collect())
    }

    /// It is stored as it is, less what the user has not asked to share.
    fn executable(&self, id: &BuildId, input: &Input, elf: &Elf) -> Result<Added> {
        let recipe = || {
            let mut elf = elf.clone();
            if !self.options.extract.keep_reproducer {
                if elf.section_by_name(".lld_repro").is_some_and(|(_, it)| it.is_allocated()) {
                    return Err(Refusal::LoadedReproducer.at(elf.path()));
                }
                drop_link_reproducer(&mut elf)?;
            }
            let has_dwarf = elf.sections().any(|(_, section)| section.is_debug_info());
            if self.options.extract.keep != Keep::All && has_dwarf {
                elf.strip(Strip::Debug)?;
            }
            if elf.is_edited() {
                elf.drop_signature();
            }
            Ok(elf.into_plan()?.into())
        };
        let has_reproducer = self.stores_reproducer_of(elf);
        let entry = Entry { id, slot: Slot::Executable, input, has_reproducer };
        let size = entry.publish(&self.writer, || executable_fingerprint(elf), recipe)?;
        Ok(size.into_iter().collect())
    }

    fn stores_reproducer_of(&self, elf: &Elf) -> bool {
        self.options.extract.keep_reproducer
            && elf.sections().any(|(_, section)| is_link_reproducer(section))
    }
}

impl From<Keep> for Rank {
    fn from(keep: Keep) -> Self {
        match keep {
            Keep::All => Self::All,
            Keep::Symbols => Self::Symbols,
        }
    }
}
