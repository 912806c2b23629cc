//! The side files of one build, as paths.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_dwarf::gimli::{self, Reader};
use elfwright_dwarf::{SplitFile, may_have_skeletons};
use elfwright_elf::Elf;

use crate::located::Located;
use crate::paths::real_path;
use crate::shared_link::SharedLink;

/// The files that hold what a build's DWARF only refers to. Their paths are [real](real_path).
#[derive(Clone, Debug, Default)]
pub struct Parts {
    /// The dwz file.
    pub shared: Option<SharedFile>,
    /// The `.dwp` file. gdb reads only one.
    pub package: Option<PathBuf>,
    /// The `.dwo` files of the units that are in no package.
    pub dwo_files: Vec<DwoFile>,
    /// Why each of the other parts was not found.
    pub missing: Vec<String>,
}

/// A dwz file.
#[derive(Clone, Debug)]
pub struct SharedFile {
    /// The path that the DWARF gives for it.
    pub link: PathBuf,
    /// Its ID.
    pub id: Vec<u8>,
    /// Where it is.
    pub path: PathBuf,
}

/// A `.dwo` file.
#[derive(Clone, Debug)]
pub struct DwoFile {
    /// The ID of its unit.
    pub id: u64,
    /// The folder that its skeleton says it was compiled in.
    pub build_folder: PathBuf,
    /// The path that its skeleton gives, which may be relative to that folder.
    pub name: PathBuf,
    /// Where it is.
    pub path: PathBuf,
}

impl Parts {
    /// Whether `elf` may refer to any. This looks at section names only.
    pub fn may_exist_for(elf: &Elf) -> bool {
        may_have_skeletons(elf)
            || elf.sections().any(|(_, section)| SharedLink::is_section(section))
    }

    /// Those that `rewritten` still refers to, once the build's DWARF has been rewritten into it.
    pub fn needed_by(&self, rewritten: &Elf) -> Self {
        let shared = self.shared.clone().zip(SharedLink::read(rewritten));
        let shared = shared.filter(|(file, link)| file.id == link.id);
        let shared = shared.map(|(file, link)| SharedFile { link: link.path, ..file });
        if self.has_split_files() && has_skeletons(rewritten) {
            Self { shared, ..self.clone() }
        } else {
            Self { shared, ..Self::default() }
        }
    }

    /// Whether there is a `.dwp` or `.dwo` file.
    pub fn has_split_files(&self) -> bool {
        self.package.is_some() || !self.dwo_files.is_empty()
    }
}

impl Located {
    /// Looks for every side file. Each split unit is read, to be sure that it is of this build.
    pub fn parts(&self) -> Parts {
        let mut parts = Parts::default();
        let link = SharedLink::read(self.best()).filter(|link| link.path != Path::new(""));
        match (link, self.supplementary()) {
            (Some(SharedLink { path: link, id }), Some(file)) => {
                parts.shared = Some(SharedFile { link, id, path: real_path(file.path()) });
            }
            (Some(_), None) => parts.missing.push(self.why_no_supplementary()),
            (None, _) => {}
        }
        if has_skeletons(self.best()) {
            self.add_split_files(&mut parts);
        }
        parts
    }

    fn add_split_files(&self, parts: &mut Parts) {
        let mut packages = BTreeSet::new();
        self.for_each_split_unit(|skeleton, found| match found {
            Ok(SplitFile::Package { number, .. }) => _ = packages.insert(number),
            Ok(SplitFile::Dwo(file)) => parts.dwo_files.push(DwoFile {
                id: skeleton.id.0,
                build_folder: path_from(skeleton.build_folder),
                name: path_from(skeleton.dwo_name),
                path: real_path(file.path()),
            }),
            Err(why) => parts.missing.push(why.to_string()),
        });
        // Packages are tried in order. If a later one was needed, the earlier is of an older build.
        parts.package = packages.last().map(|&number| real_path(self.packages()[number].path()));
    }
}

fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Whether some unit of `elf` names a `.dwo` file.
///
/// All of clang's DWARF 5 looks as if it might, and to ask the units would mean inflating them all.
/// The abbreviations, which are a hundredth of the size, tell as well.
pub fn has_skeletons(elf: &Elf) -> bool {
    if !may_have_skeletons(elf) {
        return false;
    }
    let tables = elf.sections().filter(|(_, section)| *section.plain_name() == *b".debug_abbrev");
    tables.filter_map(|(_, section)| section.read().ok()).any(|bytes| {
        // Where the table cannot be read, the units have to be asked.
        declares_dwo_name(gimli::EndianSlice::new(&bytes, gimli::LittleEndian)).unwrap_or(true)
    })
}

/// gimli parses one unit's table at a time, from an offset that only the unit knows.
fn declares_dwo_name(mut tables: impl Reader) -> gimli::Result<bool> {
    const NAMES: [gimli::DwAt; 2] = [gimli::DW_AT_dwo_name, gimli::DW_AT_GNU_dwo_name];
    while !tables.is_empty() {
        let is_end_of_table = tables.read_uleb128()? == 0;
        if is_end_of_table {
            continue;
        }
        let (_tag, _has_children) = (tables.read_uleb128()?, tables.read_u8()?);
        loop {
            let name = gimli::DwAt(tables.read_uleb128_u16()?);
            let form = gimli::DwForm(tables.read_uleb128_u16()?);
            if NAMES.contains(&name) {
                return Ok(true);
            } else if form == gimli::DW_FORM_implicit_const {
                tables.read_sleb128()?;
            } else if name == gimli::DW_AT_null {
                break;
            }
        }
    }
    Ok(false)
}
