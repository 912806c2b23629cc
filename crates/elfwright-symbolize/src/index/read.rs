//! Answers from an index.

use std::sync::{Arc, OnceLock};

use elfwright_elf::{Data, Elf};
use elfwright_locate::Located;
use rayon::prelude::*;

use super::block::{Decoder, Found, Origin, RawFrame};
use super::bytes::{Cursor, Result, Unanswered};
use super::container::{Container, SymbolsIn, Table};
use super::entries::{FunctionEntry, SymbolEntry};
use super::extents;
use super::groups::Groups;
use crate::address::FileAddress;
use crate::answer::{Answer, Frame};
use crate::symbols::NamedSymbol;

/// The addresses that one thread takes at a time. For fewer, no thread is started.
const TASK_SIZE: usize = 256;
const RECENT_PATHS: usize = 128;

pub(crate) struct Index {
    file: Container,
    pub(crate) symbols_in: SymbolsIn,
    pub(crate) has_go_table: bool,
    base: u64,
    functions: Groups,
    symbols: Groups,
    paths: Groups,
    /// The numbers of the symbols.
    by_name: OnceLock<Result<Vec<u32>>>,
    plt: OnceLock<Result<Option<Located>>>,
}

/// Whether `data` is an index that this version reads, is that of the build `id`, and is free of
/// damage. This reads all of it, which nothing else does or needs.
pub fn is_sound_index(data: &Data, id: &[u8]) -> bool {
    let Ok((Index { file, .. }, _)) = Index::open(data, id) else { return false };
    let mut buffer = Vec::new();
    let is_sound = |table| {
        (0..file.count(table)).all(|number| file.record(table, number, &mut buffer).is_ok())
    };
    Table::ALL.into_iter().all(is_sound)
}

/// Room that is used again for each address.
#[derive(Default)]
struct Scratch {
    record: Vec<u8>,
    decoder: Decoder,
}

/// The paths that one task has made, by the low bits of their numbers.
struct RecentPaths([Option<(u32, Arc<str>)>; RECENT_PATHS]);

impl Index {
    /// Also returns the outline of the debug file.
    pub(crate) fn open(data: &Data, id: &[u8]) -> Result<(Self, Elf)> {
        let (file, head) = Container::open(data)?;
        let outline = Elf::parse(head.outline.into()).map_err(|_| Unanswered)?;
        if outline.build_id().ok().flatten().as_deref() != Some(id) {
            return Err(Unanswered);
        }
        let index = Self {
            file,
            symbols_in: head.symbols,
            has_go_table: head.has_go_table,
            base: head.base,
            functions: Groups::new(Table::Functions),
            symbols: Groups::new(Table::Symbols),
            paths: Groups::new(Table::Paths),
            by_name: OnceLock::new(),
            plt: OnceLock::new(),
        };
        Ok((index, outline))
    }

    pub(crate) fn memory_use(&self) -> usize {
        let groups = [&self.functions, &self.symbols, &self.paths].map(Groups::memory_use);
        self.file.memory_use() + groups.into_iter().sum::<usize>()
    }

    /// Fills in the answer that comes with each address, as the DWARF would. Then the same thread
    /// hands it to `finish`.
    pub(crate) fn answer_all(
        &self,
        asked: &mut [(FileAddress, &mut Answer)],
        finish: impl Fn(FileAddress, &mut Answer) -> Result<()> + Sync,
    ) -> Result<()> {
        // Neighbours share their pages, their groups and their paths.
        asked.sort_unstable_by_key(|(address, _)| *address);
        let run = |task: &mut [(FileAddress, &mut Answer)]| {
            let (mut scratch, mut paths) =
                (Scratch::default(), RecentPaths([const { None }; RECENT_PATHS]));
            task.iter_mut().try_for_each(|(address, answer)| {
                **answer = self.answer(&self.find(*address, &mut scratch)?, &mut paths)?;
                finish(*address, answer)
            })
        };
        if asked.len() <= TASK_SIZE {
            run(asked)
        } else {
            asked.par_chunks_mut(TASK_SIZE).try_for_each(run)
        }
    }

    pub(crate) fn build_folder_at(&self, address: FileAddress) -> Result<Option<Arc<str>>> {
        self.path(self.find(address, &mut Scratch::default())?.folder)
    }

    pub(crate) fn symbol_at(
        &self,
        FileAddress(address): FileAddress,
    ) -> Result<Option<NamedSymbol<'_>>> {
        let mut buffer = Vec::new();
        let (start, record) = self.file.record_at(Table::Extents, address, &mut buffer)?;
        let number = extents::find(Cursor(record), address.wrapping_sub(start))?;
        number.map(|number| self.symbol(number)).transpose()
    }

    /// In the order of their addresses.
    pub(crate) fn symbols_called(&self, name: &[u8]) -> Result<Vec<NamedSymbol<'_>>> {
        let by_name = self.by_name.get_or_init(|| {
            let entries = self.symbols.all(&self.file)?.into_iter().map(SymbolEntry::read);
            let mut names: Vec<_> = entries
                .zip(0..)
                .map(|(entry, number)| Ok((entry?.name, number)))
                .collect::<Result<_>>()?;
            names.sort_unstable();
            Ok(names.into_iter().map(|(_, number)| number).collect())
        });
        let by_name = by_name.as_ref().map_err(|_| Unanswered)?;
        // Each of these entries has been read before, so this does not fail.
        let name_of = |&number: &u32| self.symbol_entry(number).map_or(&[][..], |it| it.name);
        let first = by_name.partition_point(|number| name_of(number) < name);
        let found = by_name[first..].iter().take_while(|number| name_of(number) == name);
        found.map(|&number| self.symbol(number)).collect()
    }

    /// The debug file's copy of the PLT and of its tables, if it has one.
    pub(crate) fn plt(&self) -> Result<Option<&Located>> {
        let read = || {
            let groups = Groups::new(Table::Plt);
            let parse =
                |entry: &Cursor| Elf::parse(entry.0.to_vec().into()).map_err(|_| Unanswered);
            Ok(groups.all(&self.file)?.first().map(parse).transpose()?.map(Located::alone))
        };
        self.plt.get_or_init(read).as_ref().map(Option::as_ref).map_err(|_| Unanswered)
    }

    fn find<'s>(
        &self,
        FileAddress(address): FileAddress,
        scratch: &'s mut Scratch,
    ) -> Result<Found<'s>> {
        let (start, block) = self.file.record_at(Table::Blocks, address, &mut scratch.record)?;
        scratch.decoder.find(Cursor(block), start, address)
    }

    fn answer(&self, found: &Found, paths: &mut RecentPaths) -> Result<Answer> {
        let frames = found.frames();
        let mut answer =
            Answer { frames: Vec::with_capacity(frames.clone().count()), ..Answer::default() };
        for RawFrame { function, start, place } in frames {
            let mut frame = Frame { start_address: start.map(FileAddress), ..Frame::default() };
            let mut origin = Origin::default();
            if let Some(function) = function {
                let entry = FunctionEntry::read(self.functions.entry(&self.file, function)?)?;
                origin = Origin { file: entry.file, line: entry.line };
                frame.short_name = entry.name.map(text);
                frame.function = entry.linkage_name.map(text).or_else(|| frame.short_name.clone());
                (frame.start_file, frame.start_line) =
                    (self.recent_path(entry.file, paths)?, entry.line);
                answer.has_bare_name = entry.has_bare_name;
            }
            frame.file = match place.file(origin) {
                same if same == origin.file => frame.start_file.clone(),
                other => self.recent_path(other, paths)?,
            };
            frame.line = place.line(origin);
            (frame.column, frame.discriminator) = (place.column, place.discriminator);
            answer.frames.push(frame);
        }
        Ok(answer)
    }

    fn path_bytes(&self, number: Option<u32>) -> Result<Option<&[u8]>> {
        number.map(|number| Ok(self.paths.entry(&self.file, number)?.0)).transpose()
    }

    fn path(&self, number: Option<u32>) -> Result<Option<Arc<str>>> {
        Ok(self.path_bytes(number)?.map(text))
    }

    fn recent_path(
        &self,
        number: Option<u32>,
        RecentPaths(recent): &mut RecentPaths,
    ) -> Result<Option<Arc<str>>> {
        let Some(number) = number else { return Ok(None) };
        let slot = &mut recent[number as usize % RECENT_PATHS];
        if slot.as_ref().is_none_or(|(known, _)| *known != number) {
            *slot = self.path(Some(number))?.map(|path| (number, path));
        }
        Ok(slot.as_ref().map(|(_, path)| path.clone()))
    }

    fn symbol_entry(&self, number: u32) -> Result<SymbolEntry<'_>> {
        SymbolEntry::read(self.symbols.entry(&self.file, number)?)
    }

    fn symbol(&self, number: u32) -> Result<NamedSymbol<'_>> {
        let SymbolEntry { name, offset, size, file } = self.symbol_entry(number)?;
        let start = FileAddress(self.base.wrapping_add(offset));
        Ok(NamedSymbol { name, start, size, file: self.path_bytes(file)? })
    }
}

fn text(bytes: &[u8]) -> Arc<str> {
    // The strict check is several times as fast as the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), Arc::from)
}
