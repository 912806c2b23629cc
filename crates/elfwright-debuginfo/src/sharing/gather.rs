//! The first pass, which chooses the files that share and reads them into a pool.

use std::os::unix::fs::MetadataExt;

use elfwright_elf::{Elf, Encoding, Input};
use elfwright_locate::{SharedLink, Ties, has_dwarf};
use elfwright_shrink::Pool;
use rayon::prelude::*;

use crate::Progress;
use crate::batch::{Found, Job, Workers};
use crate::build::Build;
use crate::carry::is_side_file;
use crate::shrunk_dwarf::contribution;

/// Files are read side by side, until they come to this many bytes.
const READ_AHEAD: u64 = 32 << 20;

/// Gives the model that is going to be shrunk, if the file may share.
pub(crate) type DwarfOf<'a> = &'a (dyn Fn(&Job) -> Option<Elf> + Sync);

/// What the files of a group agree in.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    encoding: Encoding,
    readers: Readers,
}

/// The shared file must be open to all who can read a member, and show nothing to anyone else.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    Everyone,
    Owner { user: u32, group: Option<u32> },
}

impl Readers {
    /// `None` if an access list decides that.
    fn of(input: &Input) -> Option<Self> {
        const GROUP: u32 = 0o040;
        const OTHERS: u32 = 0o004;
        let file = input.metadata();
        let may_read = |who| file.mode() & who == who;
        if may_read(GROUP | OTHERS) {
            return Some(Self::Everyone);
        }
        let group = may_read(GROUP).then(|| file.gid());
        (!input.has_access_list()).then(|| Self::Owner { user: file.uid(), group })
    }
}

/// The most files that can have one shared file, in their order. A file that fails here is left
/// out, and is reported when its turn comes to be shrunk.
pub(super) fn largest_group<'f>(files: &'f [Found], dwarf_of: DwarfOf) -> Vec<&'f Found> {
    let kind_of = |file| {
        let job = Job::for_reading(file).ok()?;
        let elf = dwarf_of(&job)?;
        let kind = Kind { encoding: elf.header().encoding, readers: Readers::of(&job.input)? };
        (has_dwarf(&elf) && !is_side_file(&elf) && SharedLink::read(&elf).is_none())
            .then_some((kind, file))
    };
    let mut groups: Vec<(Kind, Vec<_>)> = Vec::new();
    for (kind, file) in files.par_iter().filter_map(kind_of).collect::<Vec<_>>() {
        match groups.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, members)) => members.push(file),
            None => groups.push((kind, vec![file])),
        }
    }
    groups.into_iter().map(|(_, members)| members).max_by_key(Vec::len).unwrap_or_default()
}

/// The pool depends on the order in which it gets the files, so that is the order of `members`.
pub(super) fn pool_of(
    members: &[&Found],
    dwarf_of: DwarfOf,
    ties: &Ties,
    progress: &(dyn Fn(Progress) + Sync),
) -> Pool {
    let read = |file: &&Found| {
        let job = Job::for_reading(file).ok()?;
        let elf = dwarf_of(&job)?;
        contribution(&elf, &Build::of(&elf).also_named(job.other_names(&elf, ties)))
    };
    let size = |files: &[&Found]| files.iter().map(|file| file.metadata.len()).sum();
    let workers = Workers::for_bytes(size(members), progress);
    let mut pool = Pool::new(members.len());
    let mut rest = members;
    while !rest.is_empty() {
        let mut total = 0;
        let fits = |file: &&&Found| {
            total += file.metadata.len();
            total <= READ_AHEAD
        };
        let (next, later) = rest.split_at(rest.iter().take_while(fits).count().max(1));
        for file in next.par_iter().filter_map(read).collect::<Vec<_>>() {
            pool.add(file);
        }
        workers.advance(size(next));
        rest = later;
    }
    pool
}
