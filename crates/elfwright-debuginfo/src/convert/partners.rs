//! Finds the stripped files that link to a debug file.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use elfwright_elf::{Data, DebugLink, Elf, Input};

use crate::Result;
use crate::batch::{Found, find_beside, inode};

/// Whether a debug link may name `elf`. An unstripped copy can serve as a debug file, too.
pub(super) fn is_link_target(elf: &Elf) -> bool {
    let is_half = elf.is_debug_file() && elf.sections().any(|(_, section)| section.is_allocated());
    is_half
        || elf
            .path()
            .extension()
            .is_some_and(|extension| extension == "debug" || extension == "dbg")
}

/// The stripped files in reach, by the name in their link.
#[derive(Default)]
pub(super) struct PartnerIndex(HashMap<Vec<u8>, Mutex<HashMap<Wanted, Vec<Found>>>>);

/// Tells apart the debug files of one name, of which a tree may have thousands.
#[derive(PartialEq, Eq, Hash)]
struct Wanted {
    crc: u32,
    /// The inode of that name beside the stripped file, which gdb would find first.
    beside: Option<(u64, u64)>,
}

impl PartnerIndex {
    /// Looks at `inputs`, and at the folders from which gdb would find one of `debug_files`.
    pub(super) fn new(inputs: &[&Found], debug_files: &[&Found]) -> Self {
        let mut index = Self::default();
        if debug_files.is_empty() {
            return index;
        }
        let folders: BTreeSet<_> = debug_files
            .iter()
            .flat_map(|file| file.names())
            .flat_map(|path| folders_of(path))
            .collect();
        let inputs = inputs.iter().flat_map(|file| file.names()).map(PathBuf::as_path);
        for file in find_beside(inputs, folders.into_iter()) {
            let elf = Elf::open(&file.path).ok().filter(|elf| !is_link_target(elf));
            if let Some(link) = elf.and_then(|elf| elf.debug_link().ok().flatten()) {
                let beside = fs::metadata(file.path.with_file_name(OsStr::from_bytes(&link.name)));
                let wanted = Wanted { crc: link.crc, beside: beside.ok().as_ref().map(inode) };
                let partners = index.0.entry(link.name).or_default();
                let partners = partners.get_mut().expect("it is not shared yet");
                partners.entry(wanted).or_default().push(file);
            }
        }
        index
    }

    /// Takes the partners of the debug file `old`, each with the link that leads to `new`.
    pub(super) fn claim(
        &self,
        found: &Found,
        old: &Input,
        new: &Data,
    ) -> Result<Vec<(Found, DebugLink)>> {
        let names: BTreeSet<_> = found.names().filter_map(|path| path.file_name()).collect();
        let candidates: Vec<_> = names
            .into_iter()
            .filter_map(|name| Some((name, self.0.get(name.as_bytes())?)))
            .collect();
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let (old_crc, crc) = (old.data().checksum()?.crc, new.checksum()?.crc);
        let mut claimed = Vec::new();
        for (name, partners) in candidates {
            let mut partners = partners.lock().expect("nothing panics while it is held");
            let link = DebugLink { name: name.as_bytes().to_owned(), crc };
            for beside in [Some(inode(old.metadata())), None] {
                let ours = partners.remove(&Wanted { crc: old_crc, beside }).unwrap_or_default();
                claimed.extend(ours.into_iter().map(|partner| (partner, link.clone())));
            }
        }
        Ok(claimed)
    }
}

/// The debug file's folder and, if that is `.debug`, the one above.
fn folders_of(path: &Path) -> impl Iterator<Item = &Path> {
    let folder = path.parent();
    let above = folder.filter(|folder| folder.ends_with(".debug")).and_then(Path::parent);
    folder.into_iter().chain(above).map(|folder| if folder == "" { Path::new(".") } else { folder })
}
