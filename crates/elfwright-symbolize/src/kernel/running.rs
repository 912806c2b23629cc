//! What `/proc` and `/sys` tell about the kernel that is running.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::bpf;
use super::kallsyms::{Kallsyms, KernelSymbol};
use crate::reason::Reason;

/// Trampolines come and go with no sign that is cheaper to read than the symbols themselves.
const TRUSTED_FOR: Duration = Duration::from_secs(10);

/// The kernel's symbols at one moment.
pub(super) struct Snapshot {
    pub(super) symbols: Kallsyms,
    /// `None` if the symbols are from a file.
    live: Option<Live>,
}

struct Live {
    taken: Instant,
    loaded: Loaded,
    bpf_ends: HashMap<u64, u64>,
}

/// The code that has been added to the image. This is quick to read.
#[derive(PartialEq, Eq)]
struct Loaded {
    /// By name.
    modules: HashMap<String, LoadedModule>,
    bpf_programs: Vec<u32>,
}

#[derive(PartialEq, Eq)]
struct LoadedModule {
    /// How far it reaches at most.
    end: u64,
    /// That of its folder in `/sys`. Another build may be loaded at the same address, but gets a new one.
    inode: Option<u64>,
}

impl Loaded {
    fn read() -> Self {
        // `NAME SIZE USES USERS STATE ADDRESS`.
        let parse = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            let [name, size, _, _, _, address, ..] = words[..] else { return None };
            let start = u64::from_str_radix(address.strip_prefix("0x")?, 16).ok()?;
            let end = start.checked_add(size.parse().ok()?)?;
            let inode = Path::new("/sys/module").join(name).metadata().ok().map(|it| it.ino());
            Some((name.to_owned(), LoadedModule { end, inode }))
        };
        let modules = fs::read_to_string("/proc/modules").unwrap_or_default();
        let modules = modules.lines().filter_map(parse).collect();
        Self { modules, bpf_programs: bpf::program_ids() }
    }
}

impl Snapshot {
    pub(super) fn of_file(symbols: Kallsyms) -> Self {
        Self { symbols, live: None }
    }

    pub(super) fn take() -> Result<Self, Reason> {
        // If something is loaded meanwhile, this order makes the snapshot look old and not new.
        let (taken, loaded) = (Instant::now(), Loaded::read());
        let bpf_ends = bpf::function_ends(&loaded.bpf_programs);
        let text = fs::read("/proc/kallsyms").map_err(|cause| {
            Reason::Unreadable(format!("/proc/kallsyms: cannot read: {cause}").into())
        })?;
        Ok(Self { symbols: Kallsyms::parse(&text), live: Some(Live { taken, loaded, bpf_ends }) })
    }

    /// Whether modules or BPF programs may have come or gone since it was taken.
    pub(super) fn is_old(&self) -> bool {
        let is_old =
            |live: &Live| live.taken.elapsed() > TRUSTED_FOR || live.loaded != Loaded::read();
        self.live.as_ref().is_some_and(is_old)
    }

    pub(super) fn symbol_at(&self, address: u64) -> Option<KernelSymbol<'_>> {
        let symbol = self.symbols.before(address)?;
        let live = self.live.as_ref();
        let end_of_bpf = live.and_then(|live| live.bpf_ends.get(&symbol.address()).copied());
        let end_of_module = || Some(live?.loaded.modules.get(symbol.owner()?)?.end);
        let end = end_of_bpf.or(symbol.end()).or_else(end_of_module);
        (address < end.unwrap_or(symbol.assumed_end())).then_some(symbol)
    }

    /// Whether `address` may as well be in a program that follows `symbol` and has no symbol itself.
    pub(super) fn may_be_past(&self, symbol: KernelSymbol, address: u64) -> bool {
        let has_size = |live: &Live| live.bpf_ends.contains_key(&symbol.address());
        symbol.owner() == Some(bpf::OWNER)
            && !self.live.as_ref().is_some_and(has_size)
            && address >= bpf::least_end(symbol.name(), symbol.address())
    }
}

/// As `uname -r` prints it.
pub(crate) fn release() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/osrelease").ok()?.trim().to_owned())
}

pub(crate) fn image_build_id() -> Option<Vec<u8>> {
    build_id_in(Path::new("/sys/kernel/notes"))
}

pub(crate) fn module_build_id(module: &str) -> Option<Vec<u8>> {
    let module = Path::new(module).file_name()?;
    build_id_in(&Path::new("/sys/module").join(module).join("notes/.note.gnu.build-id"))
}

/// The file holds ELF notes, in this machine's byte order.
fn build_id_in(path: &Path) -> Option<Vec<u8>> {
    let notes = fs::read(path).ok()?;
    let mut rest = &notes[..];
    loop {
        let (header, body) = rest.split_first_chunk::<12>()?;
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]);
        let (name_size, size, kind) = (word(0) as usize, word(1) as usize, word(2));
        let (name, body) = body.split_at_checked(name_size.next_multiple_of(4))?;
        if name == b"GNU\0" && kind == elfwright_elf::abi::NT_GNU_BUILD_ID.0 {
            return Some(body.get(..size)?.to_owned());
        }
        rest = body.get(size.next_multiple_of(4)..)?;
    }
}
