//! Split DWARF: from a skeleton unit to the rest of it, in a `.dwp` or a `.dwo` file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use elfwright_elf::{Elf, Printable};
use gimli::{DwarfPackage, DwoId};

use super::{Dwarf, Outcome, Sections, Slice, Unit};
use crate::Reason;
use crate::locate::{Attempt, Verdict, Wanted, summarize};

/// The file that holds a split unit.
pub(crate) enum SplitFile {
    /// An index in [`Located::packages`](crate::Located::packages).
    Package(usize),
    Dwo(DwoId, Box<Elf>),
}

impl<'a> Dwarf<'a> {
    pub(crate) fn split_unit(
        &self,
        skeleton: &Unit<'a>,
        id: DwoId,
    ) -> Outcome<(Unit<'a>, SplitFile)> {
        let mut tried = Vec::new();
        for (index, file) in self.storage.located.packages().iter().enumerate() {
            let verdict = match self.in_package(index, skeleton, id) {
                Ok(Some(unit)) => return Ok((unit, SplitFile::Package(index))),
                Ok(None) => Verdict::OtherBuild("it has no unit with this ID".into()),
                Err(reason) => Verdict::Unusable(reason.to_string()),
            };
            let place = Printable::path(file.path()).to_string();
            tried.push(Attempt { wanted: Wanted::SplitDwarf, place, verdict });
        }

        let name =
            skeleton.raw.dwo_name()?.map(|name| skeleton.reader().attr_string(name)).transpose()?;
        let path = |text: Option<Slice<'a>>| {
            Path::new(OsStr::from_bytes(text.map_or(&[], |text| text.slice())))
        };
        let open = |elf: &Elf| {
            let sections = self.keep(elf)?;
            let mut tables = gimli::Dwarf::load(|id| sections.whole(id))?;
            tables.make_dwo(&skeleton.tables);
            unit_with_id(tables, skeleton, id)
        };
        let found =
            self.storage.located.find_dwo(path(skeleton.raw.comp_dir), path(name), id.0, |elf| {
                match open(elf) {
                    Ok(Some(unit)) => Ok((unit, SplitFile::Dwo(id, elf.clone().into()))),
                    Ok(None) => Err(Verdict::OtherBuild("its unit has another ID".into())),
                    Err(reason) => Err(Verdict::Unusable(reason.to_string())),
                }
            });
        found.map_err(|attempts| {
            let places = summarize(tried.iter().chain(&attempts));
            Reason::MissingPart(format!("no .dwo or .dwp file: {places}").into())
        })
    }

    fn keep(&self, elf: &Elf) -> Outcome<&'a Sections> {
        Ok(self.storage.split.push_get(Box::new(Sections::split(elf)?)))
    }

    fn in_package(
        &self,
        index: usize,
        skeleton: &Unit<'a>,
        id: DwoId,
    ) -> Outcome<Option<Unit<'a>>> {
        let package = self.packages[index].get_or_init(|| {
            let sections = self.keep(&self.storage.located.packages()[index])?;
            DwarfPackage::load(|id| sections.whole(id), Slice::new(&[], sections.endian))
        });
        let tables = package.as_ref().map_err(Reason::clone)?.find_cu(id, &skeleton.tables)?;
        tables.map_or(Ok(None), |tables| unit_with_id(tables, skeleton, id))
    }
}

fn unit_with_id<'a>(
    tables: gimli::Dwarf<Slice<'a>>,
    skeleton: &Unit<'a>,
    id: DwoId,
) -> Outcome<Option<Unit<'a>>> {
    let mut headers = tables.units();
    while let Some(header) = headers.next()? {
        let mut unit = tables.unit(header)?;
        if unit.dwo_id == Some(id) {
            unit.copy_relocated_attributes(&skeleton.raw);
            return Unit::new(Arc::new(tables), unit).map(Some);
        }
    }
    Ok(None)
}
