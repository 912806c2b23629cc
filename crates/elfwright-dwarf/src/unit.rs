//! One unit, and the tables that are built from it on demand.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use elsa::sync::FrozenMap;
use gimli::{DebugInfoOffset, DebugLineOffset, DwLang, IncompleteLineProgram, UnitOffset, UnitRef};

use crate::code::Spans;
use crate::declaration::Declaration;
use crate::discarded::Discarded;
use crate::error::{Result, cached};
use crate::functions::Functions;
use crate::line_table::LineTable;
use crate::lines::{Lines, SequenceAtZero};
use crate::root::Root;
use crate::sections::Slice;
use crate::side_files::Skeleton;
use crate::source_path::source_path;
use crate::text::Text;

/// One unit. What may need another unit or another file is asked of the [`Dwarf`](crate::Dwarf).
pub struct Unit<'a> {
    pub(crate) tables: Arc<gimli::Dwarf<Slice<'a>>>,
    /// It has no line program.
    pub(crate) raw: gimli::Unit<Slice<'a>>,
    with_line_program: OnceLock<Box<gimli::Unit<Slice<'a>>>>,
    pub(crate) discarded: Discarded<'a>,
    language: Option<DwLang>,
    line_table: Option<Arc<LineTable<'a>>>,
    owns_line_table: bool,
    /// By index in the file table.
    paths: FrozenMap<u32, Box<Option<Text>>>,
    pub(crate) functions: OnceLock<Result<Functions>>,
    pub(crate) declarations: Mutex<foldhash::HashMap<UnitOffset, Arc<Declaration>>>,
    /// For a skeleton, the unit in the `.dwo` or `.dwp` file.
    pub(crate) split: OnceLock<Result<Box<Unit<'a>>>>,
    /// Where its memory is counted, if it is kept.
    pub(crate) kept_bytes: Option<&'a AtomicUsize>,
}

/// A file that a line table names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceFile {
    /// Its path, joined as in [`Unit::path`].
    pub path: Vec<u8>,
    /// The MD5 sum of its content, if the table gives one.
    pub md5: Option<[u8; 16]>,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(
        tables: Arc<gimli::Dwarf<Slice<'a>>>,
        root: Root<'a>,
        line_table: Option<Arc<LineTable<'a>>>,
        discarded: Discarded<'a>,
    ) -> Self {
        Self {
            tables,
            raw: root.unit,
            with_line_program: OnceLock::new(),
            discarded,
            language: root.language,
            line_table,
            owns_line_table: root.owns_line_table,
            paths: FrozenMap::new(),
            functions: OnceLock::new(),
            declarations: Mutex::default(),
            split: OnceLock::new(),
            kept_bytes: None,
        }
    }

    /// gimli's view of it, with its entries, strings, ranges and lines. For location lists, see
    /// [`Entry::locations`](crate::Entry::locations).
    pub fn gimli(&self) -> UnitRef<'_, Slice<'a>> {
        let unit = self.with_line_program.get_or_init(|| {
            Box::new(gimli::Unit {
                line_program: self.line_program().ok().flatten(),
                abbreviations: self.raw.abbreviations.clone(),
                ..self.raw
            })
        });
        unit.unit_ref(&self.tables)
    }

    /// The same without its lines, which costs nothing.
    pub fn entries(&self) -> UnitRef<'_, Slice<'a>> {
        self.raw.unit_ref(&self.tables)
    }

    /// Where its line table is. Other units may have the same one.
    pub fn line_table_offset(&self) -> Option<DebugLineOffset> {
        self.line_table.as_ref().map(|table| table.offset)
    }

    /// Its line table as gimli reads it. Each call parses the table's header.
    pub fn line_program(&self) -> Result<Option<IncompleteLineProgram<Slice<'a>>>> {
        let (raw, section) = (&self.raw, self.tables.debug_line);
        let parse = |offset| section.program(offset, raw.address_size(), raw.comp_dir, raw.name);
        Ok(self.line_table_offset().map(parse).transpose()?)
    }

    /// The same, parsed once for all the units that share it.
    fn shared_program(&self) -> Result<Option<&IncompleteLineProgram<Slice<'a>>>> {
        let table = self.line_table.as_ref();
        table.map(|table| table.program(&self.tables, self.raw.address_size())).transpose()
    }

    pub(crate) fn count_memory(&self, bytes: usize) {
        if let Some(kept_bytes) = self.kept_bytes {
            kept_bytes.fetch_add(bytes, Ordering::Relaxed);
        }
    }

    /// About what it takes before any table is built.
    pub(crate) fn memory_use(&self) -> usize {
        const TYPICAL_ABBREVIATIONS: usize = 24 << 10;
        let is_shared = Arc::strong_count(&self.raw.abbreviations) > 1;
        size_of::<Self>() + if is_shared { 0 } else { TYPICAL_ABBREVIATIONS }
    }

    /// Where it starts in its section.
    pub fn offset(&self) -> DebugInfoOffset {
        DebugInfoOffset(self.raw.header.offset().0)
    }

    /// The language of its source. A skeleton leaves that to its split unit.
    pub fn language(&self) -> Option<DwLang> {
        self.language
    }

    /// What it says about the rest of itself, if that is in a `.dwo` or `.dwp` file.
    pub fn skeleton(&self) -> Option<Skeleton<'a>> {
        Some(Skeleton {
            id: self.raw.dwo_id?,
            build_folder: self.raw.comp_dir.unwrap_or_default().slice(),
            // A package has no use for the name, so a damaged one is no reason to give up.
            dwo_name: self.dwo_name().unwrap_or_default(),
        })
    }

    pub(crate) fn dwo_name(&self) -> Result<&'a [u8]> {
        let Some(name) = self.raw.dwo_name()? else { return Ok(&[]) };
        Ok(self.entries().attr_string(name)?.slice())
    }

    /// Its line table.
    pub fn lines(&self) -> Result<&Lines<'a>> {
        let (Some(table), Some(program)) = (&self.line_table, self.shared_program()?) else {
            return Ok(Lines::NONE);
        };
        cached(&table.lines, || {
            let lines = Lines::read(program.header(), self.discarded)?;
            self.count_memory(lines.memory_use() + size_of_val(program.header().file_names()));
            Ok(lines)
        })
    }

    pub(crate) fn sequences_at_zero(&self) -> Result<Vec<SequenceAtZero>> {
        self.shared_program()?.map_or(Ok(Vec::new()), |it| SequenceAtZero::all_in(it.header()))
    }

    /// The code that it claims, of which [`Dwarf::real_ranges`](crate::Dwarf::real_ranges) may leave less. A
    /// unit that does not say is judged by its line table.
    pub fn ranges(&self) -> Result<Vec<Range<u64>>> {
        let mut ranges = self.stated_ranges()?;
        if ranges.is_empty() && self.owns_line_table {
            ranges.extend(self.lines()?.ranges());
        }
        let shadow = self.discarded.shadow(self.offset(), &ranges);
        ranges.retain(|range| !self.is_phantom(range, Spans::Several, shadow));
        let kept = |range| self.discarded.unit_range(self.offset(), range);
        Ok(ranges.into_iter().filter_map(kept).collect())
    }

    fn stated_ranges(&self) -> Result<Vec<Range<u64>>> {
        let ranges = self.entries().unit_ranges()?;
        ranges.map(|range| Ok(range.map(|range| range.begin..range.end)?)).collect()
    }

    pub(crate) fn shadow(&self) -> u64 {
        self.discarded.shadow(self.offset(), &self.stated_ranges().unwrap_or_default())
    }

    /// Whether `range` is of discarded code that lies over other code.
    pub(crate) fn is_phantom(&self, range: &Range<u64>, functions: Spans, shadow: u64) -> bool {
        let lacks_end = |lines: &Lines| lines.at(range.end.saturating_sub(1)).is_none();
        let lacks_lines = || self.line_table.is_some() && self.lines().is_ok_and(lacks_end);
        self.discarded.is_in_shadow(range.start, shadow)
            && (lacks_lines() || self.discarded.code.contradicts(range, functions))
    }

    /// The path of a file in its line table: the build folder, the file's folder and its name,
    /// joined without resolving `.` or `..`.
    pub fn path(&self, index: u32) -> Option<&Text> {
        let join = || {
            let header = self.shared_program().ok()??.header();
            let path = source_path(self.entries(), header, index.into())?;
            self.count_memory(path.len() + Text::OVERHEAD);
            Some(Text::from(&path[..]))
        };
        let known = self.paths.get(&index);
        known.unwrap_or_else(|| self.paths.insert(index, Box::new(join()))).as_ref()
    }

    /// The same, but only if the path has been asked for before. This costs nothing.
    pub fn known_path(&self, index: u32) -> Option<&Text> {
        self.paths.get(&index)?.as_ref()
    }

    /// Every file in its line table.
    pub fn source_files(&self) -> impl Iterator<Item = SourceFile> {
        let header = self.shared_program().ok().flatten().map(IncompleteLineProgram::header);
        // One more, because before version 5 the indices start at one.
        let count = header.map_or(0, |header| header.file_names().len() + 1);
        (0..count as u64).filter_map(move |index| {
            let path = source_path(self.entries(), header?, index)?;
            let md5 = *header?.file(index)?.md5();
            Some(SourceFile { path, md5: (md5 != [0; 16]).then_some(md5) })
        })
    }
}
