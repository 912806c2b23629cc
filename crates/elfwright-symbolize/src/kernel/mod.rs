//! The addresses of a Linux kernel: its image, its modules and its BPF programs.
//!
//! `kallsyms` names every address, and says whose it is. Where `files` finds that owner's debug info,
//! `anchor` turns the address into one of that file, which then gives lines and inlined calls.

mod anchor;
mod bpf;
mod files;
mod kallsyms;
pub(crate) mod running;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

pub use anchor::function_of_size;
use elfwright_elf::{Context, Error, Printable};
pub(crate) use files::KernelFiles;
use kallsyms::{Kallsyms, KernelSymbol};
use running::Snapshot;

use crate::address::{FileAddress, RuntimeAddress};
use crate::answer::{Answer, Frame};
use crate::batches::answer_by_key;
use crate::cache::{CachedModule, ModuleCache};
use crate::place::{Place, PlacedAnswer};
use crate::placement::LoadSegments;
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// What perf calls the kernel's image.
pub(crate) const IMAGE: &str = "[kernel.kallsyms]";

/// Names the addresses of a kernel, wherever it was moved at boot. Threads may share it.
///
/// ```no_run
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{Kernel, ModuleCache, RuntimeAddress};
///
/// let kernel = Kernel::running(&ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE));
/// let found = kernel.symbolize_all(&[RuntimeAddress(0xffff_ffff_8120_0010)]);
/// println!("{:?}", found[0].answer.frames);
/// ```
pub struct Kernel {
    files: KernelFiles,
    /// Whether the symbols are those of the running kernel, as opposed to a file's.
    is_running: bool,
    /// `None` until it is first needed.
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    /// That of the running kernel. With symbols from a file, it may be of another one.
    running_build_id: Option<Vec<u8>>,
    vmlinux: Option<PathBuf>,
    slide: Mutex<Option<Slide>>,
}

/// How far the kernel has moved from the addresses of one vmlinux.
struct Slide {
    of: Weak<Symbolizer>,
    distance: Result<u64, Reason>,
}

/// An address, and the symbol that covers it.
type Covered<'a> = (u64, KernelSymbol<'a>);

impl Kernel {
    /// The kernel of this machine. Its symbols are read when they are first needed, and again when
    /// modules or BPF programs have come or gone.
    pub fn running(cache: &ModuleCache) -> Self {
        Self {
            files: KernelFiles::new(cache, running::release()),
            is_running: true,
            snapshot: Mutex::new(None),
            running_build_id: running::image_build_id(),
            vmlinux: None,
            slide: Mutex::new(None),
        }
    }

    /// The kernel that the file at `path` lists, in the form of `/proc/kallsyms` or `System.map`.
    pub fn from_kallsyms(path: &Path, cache: &ModuleCache) -> elfwright_elf::Result<Self> {
        let read = std::fs::read(path).and_then(|text| match Kallsyms::is_list(&text) {
            true => Ok(text),
            false => Err(std::io::Error::other("no line has the form ADDRESS TYPE NAME")),
        });
        let text = read.map_err(|cause| Error::io("read kernel symbols", cause)).in_file(path)?;
        Ok(Self::from_kallsyms_text(&text, cache))
    }

    /// The same for a list that is in memory.
    pub fn from_kallsyms_text(text: &[u8], cache: &ModuleCache) -> Self {
        let snapshot = Snapshot::of_file(Kallsyms::parse(text));
        Self {
            is_running: false,
            snapshot: Mutex::new(Some(snapshot.into())),
            ..Self::running(cache)
        }
    }

    /// Takes the image's lines from this file, if its symbols are the kernel's.
    pub fn with_vmlinux(self, path: PathBuf) -> Self {
        Self { vmlinux: Some(path), ..self }
    }

    /// Whether `address` is in the half of the address space that kernels use.
    pub fn may_hold(address: RuntimeAddress) -> bool {
        address.0 > (usize::MAX / 2) as u64
    }

    /// The frames at each address, in the same order.
    pub fn symbolize_all(&self, addresses: &[RuntimeAddress]) -> Vec<PlacedAnswer> {
        let snapshot = match self.snapshot_for(addresses) {
            Ok(snapshot) => snapshot,
            Err(reason) => return vec![reason.into(); addresses.len()],
        };
        let asked = addresses.iter().map(|&RuntimeAddress(address)| {
            let symbol = snapshot.symbol_at(address);
            (symbol.map(KernelSymbol::owner), symbol.map(|symbol| (address, symbol)))
        });
        answer_by_key(asked, |owner, asked| {
            let covered: Vec<_> = asked.iter().flatten().copied().collect();
            match owner {
                None => vec![Reason::NotMapped.into(); asked.len()],
                Some(None) => self.ask_image(&snapshot.symbols, &covered),
                Some(Some(module)) => self.ask_module(&snapshot, module, &covered),
            }
        })
    }

    /// Whether its symbols are read from this machine, and so hold only for this boot.
    #[cfg(feature = "pprof")]
    pub(crate) fn is_running(&self) -> bool {
        self.is_running
    }

    pub(crate) fn build_id(&self) -> Option<&[u8]> {
        self.running_build_id.as_deref().filter(|_| self.is_running)
    }

    /// Where a symbol of the image is.
    #[cfg(feature = "pprof")]
    pub(crate) fn address_of(&self, name: &[u8]) -> Result<Option<u64>, Reason> {
        Ok(self.snapshot_for(&[])?.symbols.address_of(name))
    }

    /// The image never changes, so only another address is a reason to look for news.
    fn snapshot_for(&self, addresses: &[RuntimeAddress]) -> Result<Arc<Snapshot>, Reason> {
        let mut kept = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|snapshot| {
            let is_in_image = |address: &RuntimeAddress| {
                snapshot.symbol_at(address.0).is_some_and(|symbol| symbol.owner().is_none())
            };
            !addresses.iter().all(is_in_image) && snapshot.is_old()
        });
        let snapshot = match &*kept {
            Some(snapshot) => snapshot,
            None => kept.insert(Snapshot::take()?.into()),
        };
        if snapshot.symbols.is_hidden() { Err(Reason::Hidden) } else { Ok(snapshot.clone()) }
    }

    fn ask_image(&self, symbols: &Kallsyms, covered: &[Covered]) -> Vec<PlacedAnswer> {
        let found = self.image(symbols);
        let own_id =
            found.as_ref().ok().and_then(|(it, _)| it.located().program().build_id().ok()?);
        let place = Place::in_module(Some(IMAGE.as_ref()), self.build_id().or(own_id.as_deref()));
        let slide = found.as_ref().map_or(0, |&(_, slide)| slide);
        let in_file = |_: &CachedModule, (address, _): Covered| {
            Some(FileAddress(address.wrapping_sub(slide)))
        };
        answer_from(&place, found.map(|(vmlinux, _)| vmlinux), covered, in_file)
    }

    /// vmlinux, and how far the kernel has moved from its addresses.
    fn image(&self, symbols: &Kallsyms) -> Result<(CachedModule, u64), Reason> {
        let checked = |vmlinux: CachedModule| self.slide(symbols, &vmlinux).map(|it| (vmlinux, it));
        if let Some(path) = &self.vmlinux {
            return self.files.given(path, self.build_id()).and_then(checked);
        }
        let found = self.files.image(self.running_build_id.as_deref()).and_then(checked);
        if self.is_running {
            return found;
        }
        // A list has no build ID. It may be a copy of this machine's, but need not be.
        found.map_err(|_| Reason::NoDebugInfo("a list of symbols does not name its vmlinux".into()))
    }

    /// The file may have been replaced since the last batch.
    fn slide(&self, symbols: &Kallsyms, vmlinux: &CachedModule) -> Result<u64, Reason> {
        let kept = || self.slide.lock().unwrap_or_else(PoisonError::into_inner);
        let of = vmlinux.identity();
        if let Some(known) = kept().as_ref().filter(|known| known.of.ptr_eq(&of)) {
            return known.distance.clone();
        }
        let distance = anchor::slide_of_image(symbols, vmlinux);
        *kept() = Some(Slide { of, distance: distance.clone() });
        distance
    }

    /// A list has no build IDs. But if it is of this machine's kernel, so may its modules be.
    fn module_build_id(&self, symbols: &Kallsyms, name: &str) -> Option<Vec<u8>> {
        let id = running::module_build_id(name)?;
        let is_the_listed_one = || {
            let (vmlinux, _) = self.image(symbols).ok()?;
            let image_id = vmlinux.located().program().build_id().ok()??;
            let module = self.files.module(name, Some(&id)).ok()?;
            let is_this_kernel = self.running_build_id.as_deref() == Some(&image_id);
            Some(is_this_kernel && anchor::is_file_of_module(symbols, name, &module))
        };
        (self.is_running || is_the_listed_one()?).then_some(id)
    }

    fn ask_module(
        &self,
        snapshot: &Snapshot,
        name: &str,
        covered: &[Covered],
    ) -> Vec<PlacedAnswer> {
        let id = self.module_build_id(&snapshot.symbols, name);
        let place = Place::in_module(Some(format!("[{name}]").as_ref()), id.as_deref());
        let module = match &id {
            Some(id) => self.files.module(name, Some(id)),
            // ftrace and kprobes call theirs `__builtin__ftrace` and `__builtin__kprobes`.
            None if name == bpf::OWNER || name.starts_with("__builtin__") => {
                Err(Reason::Jit("kallsyms"))
            }
            None => Err(Reason::NoDebugInfo("the module's build ID is not known".into())),
        };
        let mut answers = answer_from(&place, module, covered, |module, (address, symbol)| {
            anchor::address_in_module(symbol, address, module)
        });
        for (answer, &(address, symbol)) in answers.iter_mut().zip(covered) {
            if snapshot.may_be_past(symbol, address) {
                *answer = place
                    .with_reason(Reason::UnknownSize(Printable(symbol.name()).to_string().into()));
            }
        }
        answers
    }
}

/// The answers of `file`, and where it has none or is missing, the name of the symbol.
fn answer_from(
    place: &Place,
    file: Result<CachedModule, Reason>,
    covered: &[Covered],
    in_file: impl Fn(&CachedModule, Covered) -> Option<FileAddress>,
) -> Vec<PlacedAnswer> {
    let mut answers = match &file {
        Ok(file) => {
            let addresses = covered.iter().map(|&it| in_file(file, it).ok_or(Reason::NotDescribed));
            let segments = LoadSegments::of(file.located().program());
            place.answer_all(Ok(file), &segments, addresses.collect())
        }
        Err(reason) => vec![place.with_reason(reason.clone()); covered.len()],
    };
    for (PlacedAnswer { answer, place }, &(address, symbol)) in answers.iter_mut().zip(covered) {
        if answer.frames.last().is_none_or(|outermost| outermost.function.is_none()) {
            name_by_symbol(answer, symbol);
            let here = place.address.map_or(address, |in_file| in_file.0);
            place.function_start = Some(here.wrapping_sub(address - symbol.address()));
        }
    }
    answers
}

fn name_by_symbol(answer: &mut Answer, symbol: KernelSymbol) {
    let outermost = answer.frames.pop().unwrap_or_default();
    let function = Some(String::from_utf8_lossy(symbol.name()).into());
    answer.frames.push(Frame { function, ..outermost });
    if !symbol.is_code() {
        answer.reason = Some(Reason::NotCode);
    }
}
