//! One unit, and the tables that are built from it on demand.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, DwLang, UnitOffset, UnitRef};

use crate::declaration::Declaration;
use crate::discarded::Discarded;
use crate::error::{Result, cached};
use crate::functions::Functions;
use crate::lines::Lines;
use crate::sections::Slice;
use crate::side_files::Skeleton;
use crate::source_path::source_path;
use crate::text::Text;

/// One unit. What may need another unit or another file is asked of the [`Dwarf`](crate::Dwarf).
pub struct Unit<'a> {
    pub(crate) tables: Arc<gimli::Dwarf<Slice<'a>>>,
    pub(crate) raw: gimli::Unit<Slice<'a>>,
    pub(crate) discarded: Discarded,
    language: Option<DwLang>,
    /// Partial units and type units borrow the line table of another, for its file names.
    owns_line_table: bool,
    /// By index in the file table.
    paths: Box<[OnceLock<Option<Text>>]>,
    pub(crate) lines: OnceLock<Result<Lines>>,
    pub(crate) functions: OnceLock<Result<Functions>>,
    pub(crate) declarations: Mutex<foldhash::HashMap<UnitOffset, Arc<Declaration>>>,
    /// For a skeleton, the unit in the `.dwo` or `.dwp` file.
    pub(crate) split: OnceLock<Result<Box<Unit<'a>>>>,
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
        raw: gimli::Unit<Slice<'a>>,
        discarded: Discarded,
    ) -> Result<Self> {
        let root = raw.entry(raw.root_offset())?;
        let language = match root.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => Some(language),
            _ => None,
        };
        // One more, because before version 5 the indices start at one.
        let path_count =
            raw.line_program.as_ref().map_or(0, |program| program.header().file_names().len() + 1);
        Ok(Self {
            tables,
            raw,
            discarded,
            language,
            owns_line_table: !matches!(
                root.tag(),
                gimli::DW_TAG_partial_unit | gimli::DW_TAG_type_unit
            ),
            paths: (0..path_count).map(|_| OnceLock::new()).collect(),
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            declarations: Mutex::default(),
            split: OnceLock::new(),
        })
    }

    /// gimli's view of it, with its entries, strings, ranges and lines. For location lists, see
    /// [`Entry::locations`](crate::Entry::locations).
    pub fn gimli(&self) -> UnitRef<'_, Slice<'a>> {
        self.raw.unit_ref(&self.tables)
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
        Ok(self.gimli().attr_string(name)?.slice())
    }

    /// Its line table.
    pub fn lines(&self) -> Result<&Lines> {
        cached(&self.lines, || Lines::read(&self.raw, self.discarded))
    }

    /// The code that it describes. A unit that does not say is judged by its line table.
    pub fn ranges(&self) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        for range in self.gimli().unit_ranges()? {
            let range = range?;
            ranges.push(range.begin..range.end);
        }
        if ranges.is_empty() && self.owns_line_table {
            ranges.extend(self.lines()?.ranges());
        }
        ranges.retain(|range| !range.is_empty() && !self.discarded.starts_at(range.start));
        Ok(ranges)
    }

    /// The path of a file in its line table: the build folder, the file's folder and its name,
    /// joined without resolving `.` or `..`.
    pub fn path(&self, index: u32) -> Option<&Text> {
        let join = || Some(Text::from(&source_path(self.gimli(), index.into())?[..]));
        self.paths.get(index as usize)?.get_or_init(join).as_ref()
    }

    /// The same, but only if the path has been asked for before. This costs nothing.
    pub fn known_path(&self, index: u32) -> Option<&Text> {
        self.paths.get(index as usize)?.get()?.as_ref()
    }

    /// Every file in its line table.
    pub fn source_files(&self) -> impl Iterator<Item = SourceFile> {
        (0..self.paths.len() as u64).filter_map(|index| {
            let path = source_path(self.gimli(), index)?;
            let md5 = *self.raw.line_program.as_ref()?.header().file(index)?.md5();
            Some(SourceFile { path, md5: (md5 != [0; 16]).then_some(md5) })
        })
    }
}
