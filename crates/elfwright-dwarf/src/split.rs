//! Split DWARF: from a skeleton unit to the rest of it, in a `.dwp` or a `.dwo` file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use elfwright_elf::Elf;
use gimli::{DwarfPackage, DwoId};

use crate::error::{Error, Result, cached};
use crate::file::DwarfFile;
use crate::line_table::LineTable;
use crate::root::Root;
use crate::sections::{Sections, Slice};
use crate::side_files::{Rejection, SplitFile};
use crate::unit::Unit;
use crate::unit_list::lock;

type PackageSlot<'a> = Arc<OnceLock<Result<DwarfPackage<Slice<'a>>>>>;

pub(crate) struct SplitUnits<'a> {
    file: &'a DwarfFile,
    /// By the number that the caller gave each.
    packages: Mutex<HashMap<usize, PackageSlot<'a>>>,
}

impl<'a> SplitUnits<'a> {
    pub(crate) fn new(file: &'a DwarfFile) -> Self {
        Self { file, packages: Mutex::default() }
    }

    /// The rest of `skeleton`, and the file that holds it.
    pub(crate) fn find(&self, skeleton: &Unit<'a>) -> Result<(Unit<'a>, SplitFile)> {
        let wanted = skeleton.skeleton().ok_or_else(|| Error::damaged("the unit is not split"))?;
        let id = wanted.id;
        let mut found = None;
        let outcome = self.file.side_files.find_split_unit(&wanted, &mut |file| {
            let unit = match &file {
                SplitFile::Package { number, elf } => self.in_package(*number, elf, skeleton, id),
                SplitFile::Dwo(elf) => self.in_dwo(elf, skeleton, id),
            };
            let unit = unit.map_err(Rejection::Unusable)?.ok_or(Rejection::OtherBuild)?;
            found = Some((unit, file));
            Ok(())
        });
        found.ok_or_else(|| match skeleton.dwo_name() {
            Ok(_) => Error::MissingPart(outcome.err().unwrap_or_default().into()),
            Err(damage) => damage,
        })
    }

    fn in_dwo(&self, elf: &Elf, skeleton: &Unit<'a>, id: DwoId) -> Result<Option<Unit<'a>>> {
        let sections = self.file.keep(Sections::open_split(elf)?);
        let mut tables = gimli::Dwarf::load(|id| sections.whole(id))?;
        tables.make_dwo(&skeleton.tables);
        unit_with_id(tables, skeleton, id)
    }

    fn in_package(
        &self,
        number: usize,
        elf: &Elf,
        skeleton: &Unit<'a>,
        id: DwoId,
    ) -> Result<Option<Unit<'a>>> {
        let slot = lock(&self.packages).entry(number).or_default().clone();
        let package = cached(&slot, || {
            let sections = self.file.keep(Sections::open_split(elf)?);
            DwarfPackage::load(|id| sections.whole(id), Slice::new(&[], sections.endian))
        })?;
        match package.find_cu(id, &skeleton.tables)? {
            Some(tables) => unit_with_id(tables, skeleton, id),
            None => Ok(None),
        }
    }
}

fn unit_with_id<'a>(
    tables: gimli::Dwarf<Slice<'a>>,
    skeleton: &Unit<'a>,
    id: DwoId,
) -> Result<Option<Unit<'a>>> {
    let mut headers = tables.units();
    while let Some(header) = headers.next()? {
        let mut root = Root::read(&tables, header, tables.abbreviations(&header)?)?;
        if root.unit.dwo_id == Some(id) {
            root.unit.copy_relocated_attributes(&skeleton.raw);
            let line_table = root.line_table.map(LineTable::new);
            return Ok(Some(Unit::new(Arc::new(tables), root, line_table, skeleton.discarded)));
        }
    }
    Ok(None)
}
