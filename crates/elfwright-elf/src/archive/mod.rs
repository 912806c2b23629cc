//! Static archives.

mod store;
mod thin;
mod write;

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use foldhash::HashMap;
use object::read::archive::{ArchiveFile, ArchiveKind};
use object::read::{ReadCache, ReadCacheOps};
use rayon::prelude::*;
use store::EditedMembers;
pub use thin::ThinArchive;

use crate::{Context, Data, Elf, Error, ErrorKind, Input, Plan, Result};

/// Below this size, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 512 << 10;

/// Whether the members of a written archive keep their dates, owners and modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stamps {
    /// They are zero, and the mode is 644.
    #[default]
    Deterministic,
    /// They are as in the input.
    Kept,
}

/// A static archive's members and symbol index.
#[derive(Debug)]
pub struct Archive {
    path: PathBuf,
    members: Vec<Member>,
    has_index: bool,
    original: Data,
}

#[derive(Debug)]
struct Member {
    name: Vec<u8>,
    header: object::archive::Header,
    /// Whether `header` has the name in a form that GNU tools read.
    has_short_name: bool,
    data: Data,
    is_edited: bool,
    /// The names that the index lists for it, each with a NUL.
    symbols: Vec<u8>,
}

impl Archive {
    /// Reads the member headers and the index.
    pub fn read(input: &Input) -> Result<Self> {
        let archive = Self::parse(input.data()).in_file(input.path())?;
        Ok(Self { path: input.path().to_owned(), ..archive })
    }

    /// The same for an archive that is in memory, or is part of another file.
    pub fn parse(data: Data) -> Result<Self> {
        let cache = ReadCache::new(Cursor { whole: data.clone(), rest: data.clone() });
        let damaged = |cause| Error::malformed(format!("the archive is damaged: {cause}"));
        let file = ArchiveFile::parse(&cache).map_err(damaged)?;
        if file.is_thin() {
            return Err(Error::unsupported(
                "a thin archive only names its members; run this on those files",
            ));
        }
        let is_gnu = match file.kind() {
            ArchiveKind::Unknown | ArchiveKind::Gnu | ArchiveKind::Gnu64 => true,
            ArchiveKind::Bsd | ArchiveKind::Bsd64 => false,
            _ => {
                return Err(Error::unsupported(
                    "it is a COFF or AIX archive, not one of ELF files",
                ));
            }
        };

        let index = file.symbols().map_err(damaged)?;
        let has_index = index.is_some();
        let mut symbols: HashMap<u64, Vec<u8>> = HashMap::default();
        for symbol in index.into_iter().flatten() {
            let symbol = symbol.map_err(damaged)?;
            let names = symbols.entry(symbol.offset().0).or_default();
            names.extend_from_slice(symbol.name());
            names.push(0);
        }
        let mut members = Vec::new();
        for member in file.members() {
            let member = member.map_err(damaged)?;
            let header = *member.header().expect("only AIX archives have other headers");
            let (offset, size) = member.file_range();
            // A BSD name is counted in the header's size, and lies between it and the data.
            let counted = str::from_utf8(&header.size)
                .ok()
                .and_then(|size| size.trim().parse().ok())
                .unwrap_or(size);
            let header_at = (offset + size).wrapping_sub(counted + write::HEADER_SIZE);
            members.push(Member {
                name: member.name().to_owned(),
                header,
                has_short_name: is_gnu && counted == size && !header.name.starts_with(b"/"),
                data: data
                    .slice(offset, size)
                    .ok_or_else(|| Error::malformed("the archive is truncated"))?,
                is_edited: false,
                symbols: symbols.remove(&header_at).unwrap_or_default(),
            });
        }
        Ok(Self { path: PathBuf::new(), members, has_index, original: data })
    }

    /// The name and the bytes of each member.
    pub fn members(&self) -> impl Iterator<Item = (&[u8], &Data)> {
        self.members.iter().map(|member| (&member.name[..], &member.data))
    }

    /// The first answer that `ask` gives for a member of the archive in `data`. This reads no more
    /// than it must, and ends quietly where the archive is damaged.
    pub fn find_in_members<T>(data: &Data, mut ask: impl FnMut(Data) -> Option<T>) -> Option<T> {
        let cache = ReadCache::new(Cursor { whole: data.clone(), rest: data.clone() });
        let mut members = ArchiveFile::parse(&cache).ok()?.members().map_while(Result::ok);
        members.find_map(|member| {
            let (offset, size) = member.file_range();
            ask(data.slice(offset, size)?)
        })
    }

    /// Applies `edit` to each ELF member, in parallel. Other members stay as they are, and so do
    /// their entries in the index.
    pub fn edit(&mut self, edit: impl Fn(&mut Elf) -> Result<()> + Sync) -> Result<()> {
        let store = EditedMembers::default();
        let size: u64 = self.members.iter().map(|member| member.data.len()).sum();
        let edit_one = |member: &mut Member| {
            member.edit(&edit, &store).map_err(|error| {
                let label = [self.path.as_os_str().as_bytes(), b"(", &member.name, b")"].concat();
                error.in_file(std::ffi::OsStr::from_bytes(&label).as_ref())
            })
        };
        if size < PARALLEL_FROM {
            return self.members.iter_mut().try_for_each(edit_one);
        }
        let first_error =
            self.members.par_iter_mut().with_max_len(1).map(edit_one).find_first(Result::is_err);
        first_error.unwrap_or(Ok(()))
    }

    /// Whether any member is edited, or has other stamps than these.
    pub fn is_changed(&self, stamps: Stamps) -> bool {
        self.members.iter().any(|member| member.is_edited || !write::has_stamps(member, stamps))
    }

    /// Lays the archive out in GNU's format, with an index if it had one. With no changes, the plan
    /// is a copy of the input.
    pub fn into_plan(self, stamps: Stamps) -> Result<Plan> {
        let mut plan = Plan::new(&self.path);
        if self.is_changed(stamps) {
            write::lay_out(&self, stamps, &mut plan).in_file(&self.path)?;
        } else {
            plan.append(self.original);
        }
        Ok(plan)
    }
}

impl Member {
    fn edit(&mut self, edit: impl Fn(&mut Elf) -> Result<()>, store: &EditedMembers) -> Result<()> {
        let mut elf = match Elf::parse(self.data.clone()) {
            Err(error) if matches!(error.kind(), ErrorKind::NotElf(_)) => return Ok(()),
            other => other?,
        };
        edit(&mut elf)?;
        let exported = exported_symbols(&elf)?;
        // Only the compiler's plugin can list what GCC's intermediate code defines.
        if !(elf.has_gcc_lto() && memchr::memmem::find(&exported, b"__gnu_lto_slim\0").is_some()) {
            self.symbols = exported;
        }
        if elf.is_edited() {
            (self.data, self.is_edited) = (store.keep(elf.into_plan()?)?, true);
        }
        Ok(())
    }
}

fn exported_symbols(elf: &Elf) -> Result<Vec<u8>> {
    let table = elf.symbols()?;
    let mut names = Vec::new();
    for (_, symbol) in
        table.iter().filter(|(_, symbol)| !symbol.is_local() && !symbol.is_undefined())
    {
        if !elf.is_orphan(symbol) {
            names.extend_from_slice(table.name(symbol));
            names.push(0);
        }
    }
    Ok(names)
}

/// Lets `object` read the headers without the members between them.
struct Cursor {
    whole: Data,
    rest: Data,
}

impl ReadCacheOps for Cursor {
    fn len(&mut self) -> Result<u64, ()> {
        Ok(self.whole.len())
    }

    fn seek(&mut self, position: u64) -> Result<u64, ()> {
        self.rest = self.whole.skip(position);
        Ok(position)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ()> {
        Read::read(&mut self.rest, buffer).map_err(drop)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> Result<(), ()> {
        Read::read_exact(&mut self.rest, buffer).map_err(drop)
    }
}
