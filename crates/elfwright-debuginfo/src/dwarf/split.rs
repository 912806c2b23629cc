//! Split DWARF: from a skeleton unit to the rest of it, in a `.dwp` or a `.dwo` file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use elfwright_elf::Elf;
use gimli::{DwarfPackage, DwoId};

use super::{Dwarf, Outcome, Sections, Slice, Unit};
use crate::Reason;
use crate::locate::{Verdict, summarize};

impl<'a> Dwarf<'a> {
    /// The unit, and the `.dwo` file that it is in unless the package has it.
    pub(crate) fn split_unit(
        &self,
        skeleton: &Unit<'a>,
        id: DwoId,
    ) -> Outcome<(Unit<'a>, Option<Elf>)> {
        if let Some(package) = self.package.get_or_init(|| self.open_package())
            && let Some(tables) =
                package.as_ref().map_err(Reason::clone)?.find_cu(id, &skeleton.tables)?
            && let Some(unit) = unit_with_id(tables, skeleton, id)?
        {
            return Ok((unit, None));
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
                    Ok(Some(unit)) => Ok((unit, Some(elf.clone()))),
                    Ok(None) => Err(Verdict::OtherBuild("its unit has another ID".into())),
                    Err(reason) => Err(Verdict::Unusable(reason.to_string())),
                }
            });
        found.map_err(|attempts| {
            Reason::MissingPart(format!("no .dwo or .dwp file: {}", summarize(&attempts)).into())
        })
    }

    fn keep(&self, elf: &Elf) -> Outcome<&'a Sections> {
        Ok(self.storage.split.push_get(Box::new(Sections::split(elf)?)))
    }

    fn open_package(&self) -> Option<Outcome<DwarfPackage<Slice<'a>>>> {
        let open = |elf| {
            let sections = self.keep(elf)?;
            DwarfPackage::load(|id| sections.whole(id), Slice::new(&[], sections.endian))
        };
        self.storage.located.package().map(open)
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
