//! One compilation unit, and the tables that are built from it on demand.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{AttributeValue, DwLang, UnitOffset, UnitRef};

use super::entry::Entry;
use super::functions::Functions;
use super::lines::{Lines, Position};
use super::{Dwarf, Names, Outcome, Slice};
use crate::{Frame, Reason};

/// For a smaller unit, starting a thread costs more than it saves.
const TWO_THREADS_FROM: usize = 256 << 10;

pub(crate) struct Unit<'a> {
    pub(super) tables: Arc<gimli::Dwarf<Slice<'a>>>,
    pub(super) raw: gimli::Unit<Slice<'a>>,
    pub(crate) language: Option<DwLang>,
    /// Partial units and type units borrow the line table of another, for its file names.
    has_code: bool,
    paths: Box<[OnceLock<Option<Arc<str>>>]>,
    lines: OnceLock<Outcome<Lines>>,
    functions: OnceLock<Outcome<Functions>>,
    names: Mutex<foldhash::HashMap<UnitOffset, Arc<Names>>>,
    /// For a skeleton, the unit in the `.dwo` or `.dwp` file.
    split: OnceLock<Outcome<Box<Unit<'a>>>>,
}

impl<'a> Unit<'a> {
    pub(super) fn new(
        tables: Arc<gimli::Dwarf<Slice<'a>>>,
        raw: gimli::Unit<Slice<'a>>,
    ) -> Outcome<Self> {
        let root = raw.entry(raw.root_offset())?;
        let has_code = !matches!(root.tag(), gimli::DW_TAG_partial_unit | gimli::DW_TAG_type_unit);
        let language = match root.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => Some(language),
            _ => None,
        };
        let files =
            raw.line_program.as_ref().map_or(0, |program| program.header().file_names().len() + 1);
        let paths = (0..files).map(|_| OnceLock::new()).collect();
        let (lines, functions, names, split) = Default::default();
        Ok(Self { tables, raw, language, has_code, paths, lines, functions, names, split })
    }

    pub(crate) fn reader(&self) -> UnitRef<'_, Slice<'a>> {
        self.raw.unit_ref(&self.tables)
    }

    pub(crate) fn offset(&self) -> usize {
        self.raw.header.offset().0
    }

    pub(super) fn is_cpp(&self) -> bool {
        let language = self
            .split
            .get()
            .and_then(|split| split.as_ref().ok())
            .map_or(self.language, |split| split.language);
        matches!(
            language,
            Some(
                gimli::DW_LANG_C_plus_plus
                    | gimli::DW_LANG_C_plus_plus_03
                    | gimli::DW_LANG_C_plus_plus_11
                    | gimli::DW_LANG_C_plus_plus_14
            )
        )
    }

    /// The unit that has the entries: this one, unless it is a skeleton.
    pub(crate) fn with_entries(&self, dwarf: &Dwarf<'a>) -> Outcome<&Self> {
        let Some(id) = self.raw.dwo_id else { return Ok(self) };
        self.split
            .get_or_init(|| dwarf.split_unit(self, id).map(|(unit, _)| Box::new(unit)))
            .as_deref()
            .map_err(Reason::clone)
    }

    /// Has a large unit's lines decoded on a second thread while its functions are listed.
    pub(crate) fn warm_up(&self, dwarf: &Dwarf<'a>) {
        if self.lines.get().is_none() && self.raw.header.unit_length() >= TWO_THREADS_FROM {
            std::thread::scope(|scope| {
                scope.spawn(|| self.lines(dwarf).is_ok());
                let _ = self.functions(dwarf);
            });
        }
    }

    pub(super) fn lines(&self, dwarf: &Dwarf) -> Outcome<&Lines> {
        self.lines.get_or_init(|| Lines::read(dwarf, self)).as_ref().map_err(Reason::clone)
    }

    pub(crate) fn functions(&self, dwarf: &Dwarf<'a>) -> Outcome<&Functions> {
        self.functions
            .get_or_init(|| Functions::scan(dwarf, self.with_entries(dwarf)?))
            .as_ref()
            .map_err(Reason::clone)
    }

    pub(super) fn names(&self, dwarf: &Dwarf<'a>, entry: UnitOffset) -> Outcome<Arc<Names>> {
        let known = || self.names.lock().expect("nothing panics while it is held");
        if let Some(names) = known().get(&entry) {
            return Ok(names.clone());
        }
        let names = Arc::new(Names::read(Entry::new(dwarf, self, entry))?);
        known().insert(entry, names.clone());
        Ok(names)
    }

    /// The code that the unit describes. One that does not say is judged by its line table.
    pub(crate) fn ranges(&self, dwarf: &Dwarf) -> Outcome<Vec<Range<u64>>> {
        let ranges =
            self.reader().unit_ranges()?.map(|range| range.map(|range| range.begin..range.end));
        let mut ranges: Vec<_> = ranges.collect::<Result<_, _>>()?;
        if ranges.is_empty() && self.has_code {
            ranges.extend(self.lines(dwarf)?.ranges());
        }
        ranges.retain(|range| !range.is_empty() && !dwarf.is_discarded(range.start));
        Ok(ranges)
    }

    pub(super) fn frame_at(
        &self,
        Position { file, line, column, discriminator }: Position,
    ) -> Frame {
        Frame { file: self.path(file).cloned(), line, column, discriminator, ..Frame::default() }
    }

    /// The paths of all its files, each with its MD5 sum if the table gives one.
    pub(crate) fn files(&self) -> impl Iterator<Item = (Vec<u8>, Option<[u8; 16]>)> {
        let md5 = |index| {
            let header = self.raw.line_program.as_ref()?.header();
            Some(*header.file(index)?.md5()).filter(|sum| *sum != [0; 16])
        };
        (0..self.paths.len() as u64).filter_map(move |it| Some((self.join_path(it)?, md5(it))))
    }

    /// A path that has been asked for before.
    pub(crate) fn known_path(&self, index: usize) -> Option<&str> {
        self.paths.get(index)?.get()?.as_deref()
    }

    pub(super) fn path(&self, index: u32) -> Option<&Arc<str>> {
        let text = || Some(String::from_utf8_lossy(&self.join_path(index.into())?).into());
        self.paths.get(index as usize)?.get_or_init(text).as_ref()
    }

    /// Joins the parts as LLVM does, and like it does not resolve `.` or `..`.
    fn join_path(&self, index: u64) -> Option<Vec<u8>> {
        let header = self.raw.line_program.as_ref()?.header();
        let is_version_5 = header.version() >= 5;
        let file = header.file(index).filter(|_| index > 0 || is_version_5)?;
        let text = |value| self.reader().attr_string(value).ok();
        let is_in_own_folder = file.directory_index() == 0;
        let folder =
            file.directory(header).and_then(text).filter(|_| is_version_5 || !is_in_own_folder);
        let base = self.raw.comp_dir.filter(|_| !(is_version_5 && is_in_own_folder));

        let mut path = Vec::new();
        for part in [base, folder, Some(text(file.path_name())?)].into_iter().flatten() {
            if part.starts_with(b"/") {
                path.clear();
            } else if !path.is_empty() && !path.ends_with(b"/") {
                path.push(b'/');
            }
            path.extend_from_slice(&part);
        }
        Some(path)
    }
}
