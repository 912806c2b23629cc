//! The kernel's own list of symbols: `ADDRESS TYPE NAME`, and `[OWNER]` for those outside its image.

use std::ops::Range;
use std::sync::Arc;

/// Each ends a part of the image, and names nothing.
const END_MARKS: [&[u8]; 3] = [b"_etext", b"_einittext", b"_end"];
/// The list has no sizes, so a symbol reaches to the next one of its owner, if that is this near.
const LONGEST: u64 = 2 << 20;
/// How far it reaches if nothing tells.
const SHORTEST: u64 = 4 << 10;

pub(crate) struct Kallsyms {
    names: Vec<u8>,
    /// By address. Aliases are in the order of the list, which has the best name first.
    symbols: Vec<Listed>,
    owners: Vec<Arc<str>>,
}

struct Listed {
    address: u64,
    name: Range<u32>,
    /// An index in `owners`. `None` for the image.
    owner: Option<u32>,
    is_code: bool,
}

/// One symbol of the list.
#[derive(Clone, Copy)]
pub(crate) struct KernelSymbol<'a> {
    list: &'a Kallsyms,
    index: usize,
}

impl Kallsyms {
    /// Lines of any other form are passed over. So are those at zero, which is how the kernel hides
    /// an address.
    pub(crate) fn parse(text: &[u8]) -> Self {
        let mut list = Self { names: Vec::new(), symbols: Vec::new(), owners: Vec::new() };
        for line in text.split(|&byte| byte == b'\n') {
            list.add(line);
        }
        list.symbols.sort_by_key(|symbol| symbol.address);
        list
    }

    fn add(&mut self, line: &[u8]) -> Option<()> {
        let (address, kind, name, owner) = split_line(line)?;
        // An absolute symbol is a number or an offset. The rest are the assembler's labels.
        let is_label = name.starts_with(b"$") || name.starts_with(b".L");
        if address == 0 || kind.eq_ignore_ascii_case(&b'a') || is_label {
            return None;
        }
        let owner = owner.map(|owner| {
            if self.owners.last().is_none_or(|last| last.as_bytes() != owner) {
                self.owners.push(String::from_utf8_lossy(owner).into());
            }
            self.owners.len() as u32 - 1
        });
        let start = u32::try_from(self.names.len()).ok()?;
        let end = u32::try_from(self.names.len() + name.len()).ok()?;
        self.names.extend(name);
        let is_code = matches!(kind, b't' | b'T' | b'w' | b'W');
        self.symbols.push(Listed { address, name: start..end, owner, is_code });
        Some(())
    }

    /// Whether `text` has the form of such a list, even one whose addresses are hidden.
    pub(crate) fn is_list(text: &[u8]) -> bool {
        text.split(|&byte| byte == b'\n').any(|line| split_line(line).is_some())
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.symbols.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = KernelSymbol<'_>> {
        (0..self.symbols.len()).map(|index| KernelSymbol { list: self, index })
    }

    /// The address of a symbol of the image.
    pub(crate) fn address_of(&self, name: &[u8]) -> Option<u64> {
        let is_wanted = |symbol: &KernelSymbol| symbol.name() == name && symbol.owner().is_none();
        self.iter().find(is_wanted).map(KernelSymbol::address)
    }

    /// The last symbol at or before `address`, unless that marks an end.
    pub(crate) fn before(&self, address: u64) -> Option<KernelSymbol<'_>> {
        let end = self.symbols.partition_point(|symbol| symbol.address <= address);
        let start = self.symbols[..end].last()?.address;
        let first = self.symbols[..end].partition_point(|symbol| symbol.address < start);
        let mut aliases = (first..end).map(|index| KernelSymbol { list: self, index });
        let is_end = aliases.any(|symbol| END_MARKS.contains(&symbol.name()));
        (!is_end).then_some(KernelSymbol { list: self, index: first })
    }
}

impl<'a> KernelSymbol<'a> {
    fn listed(self) -> &'a Listed {
        &self.list.symbols[self.index]
    }

    pub(crate) fn address(self) -> u64 {
        self.listed().address
    }

    pub(crate) fn name(self) -> &'a [u8] {
        let Range { start, end } = self.listed().name;
        &self.list.names[start as usize..end as usize]
    }

    /// Its module, or `bpf` and the like. `None` for the image.
    pub(crate) fn owner(self) -> Option<&'a str> {
        self.listed().owner.map(|owner| &*self.list.owners[owner as usize])
    }

    pub(crate) fn is_code(self) -> bool {
        self.listed().is_code
    }

    /// The first symbol at a higher address.
    pub(crate) fn next(self) -> Option<Self> {
        let index = self.list.symbols.partition_point(|other| other.address <= self.address());
        (index < self.list.symbols.len()).then_some(Self { index, ..self })
    }

    pub(crate) fn previous(self) -> Option<Self> {
        self.list.before(self.address() - 1)
    }

    /// Where it ends, if the next symbol tells that.
    pub(crate) fn end(self) -> Option<u64> {
        let next = self.next().filter(|next| next.owner() == self.owner())?;
        (next.address() - self.address() <= LONGEST).then_some(next.address())
    }

    /// Where it ends at the latest, if nothing else tells.
    pub(crate) fn assumed_end(self) -> u64 {
        self.address().saturating_add(SHORTEST)
    }
}

/// The address, the type, the name and the owner.
type Fields<'a> = (u64, u8, &'a [u8], Option<&'a [u8]>);

fn split_line(line: &[u8]) -> Option<Fields<'_>> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let address = u64::from_str_radix(str::from_utf8(words.next()?).ok()?, 16).ok()?;
    let (&[kind], name) = (words.next()?, words.next()?) else { return None };
    let owner = words.next().and_then(|word| word.strip_prefix(b"[")?.strip_suffix(b"]"));
    Some((address, kind, name, owner))
}
