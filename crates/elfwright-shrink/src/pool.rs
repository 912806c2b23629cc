//! Finds what several files have in common, in memory that follows their distinct types.
//!
//! Files are read in batches. Each batch goes through the same steps as the units of one file,
//! together with a *digest* of the batches before it: DWARF that has each of their classes once.
//! The last round keeps only the classes that several files have.
//!
//! A round cannot take back what an earlier one has joined, so the result may have a class that
//! fits no file. That wastes a little room, and no more: each file is matched against it afresh.

use elfwright_elf::{Elf, Header, Platform};
use foldhash::HashSet;

use crate::dead::{CodeMap, Repeats};
use crate::graph::{Definitions, FullName, Group, Owner, Sharers, Worth, seat};
use crate::input::{Input, has_supplement, require_compile_units};
use crate::obstacle::{Result, try_each};
use crate::plan::{Plan, Task};
use crate::read::{Dwarf, Position, Sections};
use crate::sections::find;
use crate::shared::{Shared, file_of};
use crate::write::{LinkStyle, write_supplement};

/// The bytes of DWARF that make a batch, unless the digest is larger.
const BATCH_SIZE: u64 = 96 << 20;

/// The first pass over files that are to share a supplementary file.
pub struct Pool {
    file_count: usize,
    batch_size: u64,
    /// That of the first file.
    platform: Option<Platform>,
    has_gdb_index: bool,
    added: usize,
    waiting: Vec<Member>,
    waiting_size: u64,
    digest: Option<Digest>,
    /// The names of the types that have had several definitions.
    ambiguous: HashSet<FullName>,
}

/// The DWARF of a file, read for [`Pool::add`].
pub struct Contribution {
    input: Input,
    platform: Platform,
    has_gdb_index: bool,
}

struct Member {
    input: Input,
    index: usize,
}

struct Digest {
    elf: Elf,
    input: Input,
    /// For each of its units.
    groups: Vec<Group>,
    /// The offsets of the definitions whose names are ambiguous.
    rivalled: Vec<Position>,
}

impl Contribution {
    /// None if the file cannot share. [`shrink_with`](crate::shrink_with) says why.
    pub fn read(elf: &Elf, split_files: &[Elf]) -> Option<Self> {
        if has_supplement(elf) {
            return None;
        }
        let (input, _) = Input::load(&mut elf.clone(), split_files).ok()?;
        let dwarf = input.dwarf().ok().filter(|dwarf| !dwarf.has_debug_types())?;
        require_compile_units(&dwarf).ok()?;
        let Header { encoding, machine, os_abi, flags, .. } = *elf.header();
        Some(Self {
            input,
            platform: Platform { encoding, machine, os_abi, flags },
            has_gdb_index: find(elf, ".gdb_index").is_some(),
        })
    }
}

impl Pool {
    /// For about this many files.
    pub fn new(file_count: usize) -> Self {
        Self::with_batch_size(file_count, BATCH_SIZE)
    }

    /// The same, holding about `batch_size` bytes of the files' DWARF at a time. The result depends on it.
    pub fn with_batch_size(file_count: usize, batch_size: u64) -> Self {
        Self {
            file_count,
            batch_size,
            platform: None,
            has_gdb_index: false,
            added: 0,
            waiting: Vec::new(),
            waiting_size: 0,
            digest: None,
            ambiguous: HashSet::default(),
        }
    }

    /// The result depends on the order of the calls. A file of another class or byte order than the
    /// first is left out.
    pub fn add(&mut self, file: Contribution) {
        if self.platform.get_or_insert(file.platform).encoding != file.platform.encoding {
            return;
        }
        let size = |input: &Input| input.program.size() + input.size_of_split_files();
        let digest = self.digest.as_ref().map_or(0, |digest| size(&digest.input));
        self.waiting_size += size(&file.input);
        if !self.waiting.is_empty() && self.waiting_size > self.batch_size.max(digest) {
            let batch = std::mem::take(&mut self.waiting);
            self.take_in(&batch);
            self.waiting_size = size(&file.input);
        }
        self.has_gdb_index |= file.has_gdb_index;
        self.waiting.push(Member { input: file.input, index: self.added });
        self.added += 1;
    }

    /// None if the files have nothing in common.
    pub fn finish(mut self, style: LinkStyle) -> Result<Option<Shared>> {
        if self.added < 2 {
            return Ok(None);
        }
        let batch = std::mem::take(&mut self.waiting);
        let digest = match self.round(&batch, Worth::SeveralFiles) {
            Ok(digest) => digest,
            Err(_) => {
                self.take_in(&batch);
                self.round(&[], Worth::SeveralFiles)?
            }
        };
        drop((batch, self));
        digest.map(|digest| Shared::new(digest.elf, &digest.rivalled, style)).transpose()
    }

    /// Adds a batch to the digest. Files that turn out to be damaged are found by halving, and left out.
    fn take_in(&mut self, batch: &[Member]) {
        match self.round(batch, Worth::AnyFile) {
            Ok(digest) => self.digest = digest,
            Err(_) if batch.len() < 2 => {}
            Err(_) => batch.chunks(batch.len().div_ceil(2)).for_each(|half| self.take_in(half)),
        }
    }

    fn round(&mut self, batch: &[Member], worth: Worth) -> Result<Option<Digest>> {
        let digest = self.digest.iter().map(|digest| &digest.input);
        let inputs: Vec<_> = digest.chain(batch.iter().map(|member| &member.input)).collect();
        if inputs.is_empty() {
            return Ok(None);
        }
        let dwarf = Dwarf::together(try_each(&inputs, |input| input.dwarf())?)?;
        let code: Vec<CodeMap> = inputs.iter().map(|input| input.code.clone()).collect();
        let owners = self.owners(&dwarf, batch);
        let task = Task {
            code: &code,
            definitions: Definitions::KnownBut(&self.ambiguous),
            repeats: Repeats::Keep,
            sharers: Sharers::Files(&owners, worth),
        };
        let plan = Plan::make(&dwarf, task)?;
        let written = write_supplement(&plan, self.has_gdb_index)?;

        let is_ambiguous =
            |name| self.ambiguous.contains(&name) || plan.classes.ambiguous.contains(&name);
        let is_rivalled = |first| {
            plan.graph.node(first).1.is_named_definition()
                && is_ambiguous(plan.graph.summary(first))
        };
        let rivalled: Vec<_> = (plan.placement.shared_classes())
            .filter(|class| class.first.is_some_and(is_rivalled))
            .map(|class| written.shared_entries[class.first_entry as usize])
            .collect();
        let groups: Vec<_> = plan.placement.units.iter().map(|unit| unit.group).collect();
        let ambiguous = plan.classes.ambiguous;
        self.ambiguous.extend(ambiguous);

        if groups.is_empty() {
            return Ok(None);
        }
        let elf = file_of(self.platform.expect("a file has been added"), written.sections);
        Ok(Some(Digest {
            input: Input::without_code(Sections::load(&elf)?),
            elf,
            groups,
            rivalled,
        }))
    }

    /// One for each unit. Those of the digest come first.
    fn owners(&self, dwarf: &Dwarf, batch: &[Member]) -> Vec<Owner> {
        let groups = self.digest.iter().flat_map(|digest| &digest.groups);
        let of_group = |(&Group { audience, is_lone, .. }, number)| {
            let copies = if is_lone { 1 } else { audience.count_ones().max(2) };
            Owner { audience, copies, number }
        };
        let mut owners: Vec<_> = groups.zip(0..).map(of_group).collect();
        let digest_units = owners.len();
        let first_member = usize::from(self.digest.is_some());
        for unit in &dwarf.units[digest_units..] {
            let index = batch[unit.file - first_member].index;
            let audience = seat(index, self.file_count);
            owners.push(Owner { audience, copies: 1, number: (digest_units + index) as u32 });
        }
        owners
    }
}
