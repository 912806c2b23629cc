//! The values that flags take.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::abi::{self, SectionFlags, SymbolVisibility};
use elfwright_elf::rules::{AddressChange, Dialect, FlagSet, NewSymbol, Patterns, Syntax};
use elfwright_elf::{Compression, Data, Format, Imaged, Input, Printable};

use crate::error::{Error, Result, ensure};

pub(crate) fn path(value: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(value))
}

/// Splits at the first `separator`; `form` says what is expected.
pub(crate) fn pair<'a>(value: &'a [u8], separator: u8, form: &str) -> Result<(&'a [u8], &'a [u8])> {
    split_once(value, separator)
        .ok_or_else(|| Error::usage(format_args!("expected {form}, not '{}'", Printable(value))))
}

pub(crate) fn split_once(value: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    value.iter().position(|&byte| byte == separator).map(|at| (&value[..at], &value[at + 1..]))
}

/// Splits `[PREFIX separator]REST`.
pub(crate) fn optional_prefix(value: &[u8], separator: u8) -> (Option<Vec<u8>>, &[u8]) {
    match split_once(value, separator) {
        Some((prefix, rest)) => (Some(prefix.to_owned()), rest),
        None => (None, value),
    }
}

/// A number as C writes it. A negative one wraps.
pub fn number(value: &[u8]) -> Result<u64> {
    let text = String::from_utf8_lossy(value).to_ascii_lowercase();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (digits, radix) = match digits.strip_prefix("0x") {
        Some(hex) => (hex, 16),
        None if digits.starts_with('0') => (digits, 8),
        None => (digits, 10),
    };
    let magnitude = u64::from_str_radix(digits, radix)
        .map_err(|_| Error::usage(format_args!("'{}' is not a number", Printable(value))))?;
    Ok(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}

pub(crate) fn number_of<T: TryFrom<u64>>(value: &[u8]) -> Result<T> {
    T::try_from(number(value)?)
        .map_err(|_| Error::usage(format_args!("{} is out of range", Printable(value))))
}

/// The value that `choices` has for a word, in any letter case.
pub(crate) fn choice<T: Copy>(value: &[u8], choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(value));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        Error::usage(format_args!("'{}' is not one of {}", Printable(value), names.join(", ")))
    })
}

pub(crate) fn glob(pattern: &[u8]) -> Result<Patterns> {
    Ok(Patterns::new([pattern], Syntax::Glob)?)
}

pub(crate) fn compression(value: &[u8]) -> Result<Option<Compression>> {
    const FORMATS: [(&str, Option<Format>); 5] = [
        ("none", None),
        ("zlib", Some(Format::Zlib)),
        ("zlib-gabi", Some(Format::Zlib)),
        ("zlib-gnu", Some(Format::ZlibGnu)),
        ("zstd", Some(Format::Zstd)),
    ];
    let format = if value.is_empty() { Some(Format::Zlib) } else { choice(value, &FORMATS)? };
    Ok(format.map(Compression::new))
}

const VISIBILITIES: [(&str, SymbolVisibility); 4] = [
    ("default", abi::STV_DEFAULT),
    ("hidden", abi::STV_HIDDEN),
    ("internal", abi::STV_INTERNAL),
    ("protected", abi::STV_PROTECTED),
];

pub(crate) fn visibility(value: &[u8]) -> Result<SymbolVisibility> {
    choice(value, &VISIBILITIES)
}

/// `PATTERN=ADDRESS`, `PATTERN+DISTANCE` or `PATTERN-DISTANCE`.
pub(crate) fn address_change(value: &[u8]) -> Result<(&[u8], AddressChange)> {
    if let Some((pattern, address)) = split_once(value, b'=') {
        return Ok((pattern, AddressChange::Set(number(address)?)));
    }
    let sign = value.iter().rposition(|byte| b"+-".contains(byte));
    let sign =
        sign.ok_or_else(|| Error::usage("expected SECTION, then =, + or -, then a number"))?;
    let (pattern, distance) = value.split_at(sign);
    Ok((pattern, AddressChange::Add(number(distance)?)))
}

pub(crate) fn section_flags(value: &[u8]) -> Result<FlagSet> {
    #[derive(Clone, Copy)]
    enum Word {
        Adds(SectionFlags),
        ReadOnly,
        Contents,
        Load,
        NoLoad,
    }
    // These mean something to other formats only.
    const NOTHING: Word = Word::Adds(SectionFlags(0));
    const WORDS: [(&str, Word); 14] = [
        ("alloc", Word::Adds(abi::SHF_ALLOC)),
        ("code", Word::Adds(abi::SHF_EXECINSTR)),
        ("contents", Word::Contents),
        ("data", NOTHING),
        ("debug", NOTHING),
        ("exclude", Word::Adds(abi::SHF_EXCLUDE)),
        ("large", Word::Adds(FlagSet::LARGE)),
        ("load", Word::Load),
        ("merge", Word::Adds(abi::SHF_MERGE)),
        ("noload", Word::NoLoad),
        ("readonly", Word::ReadOnly),
        ("rom", NOTHING),
        ("share", NOTHING),
        ("strings", Word::Adds(abi::SHF_STRINGS)),
    ];
    let mut set = FlagSet { flags: abi::SHF_WRITE, contents: false, imaged: Imaged::InBinary };
    for word in value.split(|&byte| byte == b',').filter(|word| !word.is_empty()) {
        // GNU takes any prefix, and makefiles rely on "content".
        let abbreviates = |name: &str| {
            name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let found = WORDS.iter().find(|(name, _)| abbreviates(name));
        let meaning = match found {
            Some(&(_, meaning)) => meaning,
            None => choice(word, &WORDS)?,
        };
        match meaning {
            Word::Adds(flag) => set.flags.insert(flag),
            Word::ReadOnly => set.flags.remove(abi::SHF_WRITE),
            Word::Contents => set.contents = true,
            Word::Load => (set.contents, set.imaged) = (true, set.imaged.max(Imaged::Always)),
            Word::NoLoad => set.imaged = Imaged::Never,
        }
    }
    Ok(set)
}

/// `NAME=[SECTION:]VALUE[,FLAG]...`; also says whether a flag gives the visibility.
pub(crate) fn new_symbol(value: &[u8], dialect: Dialect) -> Result<(NewSymbol, bool)> {
    let (name, rest) = pair(value, b'=', "NAME=[SECTION:]VALUE[,FLAGS]")?;
    let mut parts = rest.split(|&byte| byte == b',');
    let place = parts.next().unwrap_or_default();
    let (section, value) = optional_prefix(place, b':');
    let (binding, kind, visibility) = (abi::STB_GLOBAL, abi::STT_NOTYPE, abi::STV_DEFAULT);
    let mut symbol = NewSymbol {
        name: name.to_owned(),
        section,
        value: number(value)?,
        binding,
        kind,
        visibility,
        before: None,
    };
    let mut has_visibility = false;
    // To GNU, a symbol with flags is global only if one of them says so. Visibilities are LLVM's.
    if dialect == Dialect::Gnu && parts.clone().any(|flag| self::visibility(flag).is_err()) {
        symbol.binding = abi::STB_LOCAL;
    }
    for flag in parts {
        match &flag.to_ascii_lowercase()[..] {
            b"global" | b"export" => symbol.binding = abi::STB_GLOBAL,
            b"local" => symbol.binding = abi::STB_LOCAL,
            b"weak" => symbol.binding = abi::STB_WEAK,
            b"unique-object" => {
                (symbol.binding, symbol.kind) = (abi::STB_GNU_UNIQUE, abi::STT_OBJECT)
            }
            b"function" => symbol.kind = abi::STT_FUNC,
            b"object" => symbol.kind = abi::STT_OBJECT,
            b"indirect-function" => symbol.kind = abi::STT_GNU_IFUNC,
            b"file" => (symbol.binding, symbol.kind) = (abi::STB_LOCAL, abi::STT_FILE),
            b"section" => (symbol.binding, symbol.kind) = (abi::STB_LOCAL, abi::STT_SECTION),
            // ELF cannot express these.
            b"debug" | b"constructor" | b"warning" | b"indirect" | b"synthetic" => {}
            lower if lower.starts_with(b"before=") => {
                symbol.before = Some(flag[b"before=".len()..].to_owned())
            }
            _ => {
                symbol.visibility = self::visibility(flag).map_err(|_| {
                    Error::usage(format_args!("unknown symbol flag '{}'", Printable(flag)))
                })?;
                has_visibility = true;
            }
        }
    }
    Ok((symbol, has_visibility))
}

/// The content of a file. A large one stays open, and is not read until it is needed.
pub(crate) fn file_data(path: &Path) -> Result<Data> {
    const LARGE: u64 = 128 << 10;
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() >= LARGE) {
        return Ok(Input::open(path)?.data());
    }
    Ok(read(path)?.into())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read", path, cause))
}

/// The content of a text file, without any byte order mark.
pub(crate) fn read_text(file: &[u8]) -> Result<Vec<u8>> {
    let text = read(path(file))?;
    ensure!(
        !text.contains(&0),
        "{}: it has NUL bytes; save it as UTF-8, not UTF-16",
        Printable(file)
    );
    Ok(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).to_owned())
}

/// The lines of a list, each of `N` words, without blank lines and `#` comments.
pub(crate) fn list<const N: usize>(file: &[u8]) -> Result<Vec<[Vec<u8>; N]>> {
    let text = read_text(file)?;
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        for line in line.split(|&byte| byte == b'\r') {
            let line = split_once(line, b'#').map_or(line, |(before, _)| before);
            let words: Vec<_> = line
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .map(<[u8]>::to_owned)
                .collect();
            match words.try_into() {
                Ok(entry) => entries.push(entry),
                Err(words) if Vec::is_empty(&words) => {}
                Err(words) => {
                    return Err(Error::usage(format_args!(
                        "{}:{number}: expected {N} on a line, but found {} names",
                        Printable(file),
                        words.len()
                    )));
                }
            }
        }
    }
    Ok(entries)
}
