//! A file that an address space has mapped.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use elfwright_elf::{Elf, Input};
use elfwright_locate::Inode;

use crate::placement::LoadSegments;
use crate::reason::Reason;

/// What it takes to place an address in it. This is outside the cache's bound, so it is small.
pub(crate) struct Program {
    content: Content,
    pub(crate) segments: LoadSegments,
    pub(crate) build_id: Option<Arc<[u8]>>,
    pub(super) identity: Identity,
}

enum Content {
    /// The descriptor keeps it readable after it has been deleted. An `Elf` may hold all its bytes.
    File(Input),
    /// The vdso.
    Memory(Box<Elf>),
}

/// What tells one file from another, and from itself after it has been written to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    OnDisk {
        inode: Inode,
        size: u64,
        modified: (i64, i64),
        /// Its debug link counts from here.
        path: PathBuf,
    },
    /// The vdso, with a number of its own.
    InMemory(u64),
}

impl Identity {
    pub(super) fn of(input: &Input) -> Self {
        let metadata = input.metadata();
        Self::OnDisk {
            inode: Inode::of(metadata),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            path: input.path().to_owned(),
        }
    }
}

impl Program {
    pub(crate) fn new(elf: Elf) -> Self {
        static IN_MEMORY: AtomicU64 = AtomicU64::new(0);
        let in_memory = || Identity::InMemory(IN_MEMORY.fetch_add(1, Ordering::Relaxed));
        Self {
            segments: LoadSegments::of(&elf),
            build_id: elf.build_id().ok().flatten().map(Arc::from),
            identity: elf.input().map_or_else(in_memory, Identity::of),
            content: elf
                .input()
                .cloned()
                .map_or_else(|| Content::Memory(elf.into()), Content::File),
        }
    }

    pub(crate) fn read(&self) -> Result<Elf, Reason> {
        let read = match &self.content {
            Content::File(input) => Elf::read(input),
            Content::Memory(elf) => Ok(Elf::clone(elf)),
        };
        self.check_unchanged()?;
        read.map_err(unreadable)
    }

    pub(crate) fn modified(&self) -> Option<SystemTime> {
        let Content::File(input) = &self.content else { return None };
        input.metadata().modified().ok()
    }

    pub(crate) fn check_unchanged(&self) -> Result<(), Reason> {
        match &self.content {
            Content::File(input) => input.check_unchanged().map_err(unreadable),
            Content::Memory(_) => Ok(()),
        }
    }
}

fn unreadable(error: elfwright_elf::Error) -> Reason {
    Reason::Unreadable(error.to_string().into())
}

/// Those that someone still uses.
#[derive(Default)]
pub(super) struct Programs(HashMap<Identity, Weak<Program>>);

impl Programs {
    pub(super) fn get(&self, input: &Input) -> Option<Arc<Program>> {
        self.0.get(&Identity::of(input))?.upgrade()
    }

    pub(super) fn insert(&mut self, program: &Arc<Program>) {
        // Sweeping only when the table is full, and leaving room, keeps the cost for each constant.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, program| program.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.insert(program.identity.clone(), Arc::downgrade(program));
    }
}
