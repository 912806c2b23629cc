//! From a build's files to its DWARF, and to the files that only the DWARF names.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

use elfwright_dwarf::may_have_skeletons;
use elfwright_dwarf::{DwarfFile, Rejection, SideFiles, Skeleton, SourceFile, SplitFile, Unit};
use elfwright_elf::{Elf, Printable};
use rayon::prelude::*;

use crate::attempt::{Attempt, Verdict, Wanted, summarize};
use crate::located::Located;

impl Located {
    /// The DWARF of the [`best`](Self::best) file, which takes its side files from here.
    pub fn dwarf_file(&self) -> DwarfFile {
        DwarfFile::new(self.best_with_sections().clone(), self.clone())
    }

    /// Whether some units have their entries in `.dwo` or `.dwp` files.
    pub fn has_split_units(&self) -> bool {
        may_have_skeletons(self.best())
            && self.dwarf_file().dwarf().is_ok_and(|dwarf| dwarf.skeletons().next().is_some())
    }

    /// Calls `visit` for each split unit with what its skeleton says and the file that holds it, or with why there
    /// is none. Damaged units are left out.
    pub fn for_each_split_unit(
        &self,
        mut visit: impl FnMut(Skeleton, elfwright_dwarf::Result<SplitFile>),
    ) {
        if !may_have_skeletons(self.best()) {
            return;
        }
        let file = self.dwarf_file();
        let Ok(dwarf) = file.dwarf() else { return };
        for (skeleton, unit) in dwarf.skeletons() {
            visit(skeleton, dwarf.split_file(&unit));
        }
    }

    /// Every source file that the line tables name, with the MD5 sums that they give for it. Damaged
    /// units are left out.
    pub fn source_files(&self) -> BTreeMap<Vec<u8>, BTreeSet<[u8; 16]>> {
        let file = self.dwarf_file();
        let Ok(dwarf) = file.dwarf() else { return BTreeMap::new() };
        let (offsets, _) = dwarf.unit_offsets();
        // Units may share a line table.
        let seen = Mutex::new(HashSet::new());
        let is_new = |unit: &Unit| {
            let table = unit.line_table_offset().map(|offset| offset.0);
            let folder = unit.entries().comp_dir.map(|folder| folder.to_vec());
            seen.lock().expect("nothing panics while it is held").insert((table, folder))
        };
        let distinct: BTreeSet<SourceFile> = offsets
            .into_par_iter()
            .filter_map(|offset| dwarf.read_unit(offset).ok().filter(is_new))
            .flat_map_iter(|unit| unit.source_files().collect::<Vec<_>>())
            .collect();
        let mut sums_by_path = BTreeMap::<_, BTreeSet<_>>::new();
        for SourceFile { path, md5 } in distinct {
            sums_by_path.entry(path).or_default().extend(md5);
        }
        sums_by_path
    }
}

impl SideFiles for Located {
    fn supplementary(&self) -> Option<&Elf> {
        Located::supplementary(self)
    }

    fn why_no_supplementary(&self) -> String {
        Located::why_no_supplementary(self)
    }

    fn find_split_unit(
        &self,
        skeleton: &Skeleton,
        offer: &mut dyn FnMut(SplitFile) -> Result<(), Rejection>,
    ) -> Result<(), String> {
        let mut attempts = Vec::new();
        for (number, elf) in self.packages().iter().enumerate() {
            let Err(rejection) = offer(SplitFile::Package { number, elf: elf.clone() }) else {
                return Ok(());
            };
            attempts.push(Attempt {
                wanted: Wanted::SplitDwarf,
                place: Printable::path(elf.path()).to_string(),
                verdict: verdict(rejection, "it has no unit with this ID"),
            });
        }
        let accept = |elf: Elf| {
            offer(SplitFile::Dwo(elf.into()))
                .map_err(|rejection| verdict(rejection, "its unit has another ID"))
        };
        match self.find_dwo(skeleton, accept) {
            Ok(()) => Ok(()),
            Err(more) => {
                attempts.extend(more);
                Err(format!("no .dwo or .dwp file: {}", summarize(&attempts)))
            }
        }
    }
}

fn verdict(rejection: Rejection, if_other_build: &str) -> Verdict {
    match rejection {
        Rejection::OtherBuild => Verdict::OtherBuild(if_other_build.into()),
        Rejection::Unusable(error) => Verdict::Unusable(error.to_string()),
    }
}
