//! MiniDebugInfo: an xz-compressed ELF file of function symbols, which backtraces fall back on.

use std::collections::HashSet;

use elfwright_elf::{Elf, Error, Result, Section, abi};

/// The section that holds it.
pub const SECTION: &[u8] = b".gnu_debugdata";

pub(crate) fn read(section: &Section) -> Result<Elf> {
    let bytes = xz::inflate(&section.read()?);
    Elf::parse(bytes.map_err(|cause| Error::io("inflate .gnu_debugdata", cause))?.into())
}

/// The section for `elf`, unless `.dynsym` names all its functions. It takes the feature `xz`.
pub fn section(elf: &Elf) -> Result<Option<Section>> {
    let dynamic = elf.dynamic_symbols()?;
    let exported: HashSet<_> =
        dynamic.iter().map(|(_, symbol)| (dynamic.name(symbol), symbol.value)).collect();

    let mut mini = elf.clone();
    mini.hollow_out(|_| false);
    mini.remove_sections(|_, section| !section.is_allocated() && section.kind != abi::SHT_SYMTAB)?;
    let symbols = mini.symbols_mut()?;
    symbols.retain(|table, _, symbol| {
        // A versioned export is `name@@VERSION` here and `name` in `.dynsym`.
        let name = table.name(symbol).split(|&byte| byte == b'@').next().unwrap_or_default();
        let is_function = matches!(symbol.kind, abi::STT_FUNC | abi::STT_GNU_IFUNC);
        is_function && !symbol.is_undefined() && !exported.contains(&(name, symbol.value))
    });
    if symbols.iter().next().is_none() {
        return Ok(None);
    }
    let compressed = xz::compress(&mini.into_plan()?.into_bytes()?)
        .map_err(|cause| Error::io("compress with xz", cause))?;
    Ok(Some(Section::new(SECTION, compressed)))
}

#[cfg(feature = "xz")]
mod xz {
    use std::io::{self, Read};

    use liblzma::bufread::{XzDecoder, XzEncoder};
    use liblzma::stream::{Check, Filters, LzmaOptions, Stream};

    /// A few bytes of xz can stand for any number.
    const MAX_INFLATED: u64 = 1 << 30;
    /// xz's default, and the sizes of dictionary that are allowed and that it uses.
    const PRESET: u32 = 6;
    const MIN_DICTIONARY: usize = 4096;
    const MAX_DICTIONARY: usize = 8 << 20;

    pub(super) fn inflate(compressed: &[u8]) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        XzDecoder::new(compressed).take(MAX_INFLATED).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
        // Every reader allocates the whole dictionary, so it is no larger than the input.
        let mut options = LzmaOptions::new_preset(PRESET)?;
        options.dict_size(bytes.len().clamp(MIN_DICTIONARY, MAX_DICTIONARY) as u32);
        let stream = Stream::new_stream_encoder(Filters::new().lzma2(&options), Check::Crc32)?;
        let mut compressed = Vec::new();
        XzEncoder::new_stream(bytes, stream).read_to_end(&mut compressed)?;
        Ok(compressed)
    }
}

#[cfg(not(feature = "xz"))]
mod xz {
    use std::io;

    pub(super) use {unsupported as compress, unsupported as inflate};

    pub(super) fn unsupported(_: &[u8]) -> io::Result<Vec<u8>> {
        Err(io::Error::other("this program was built without the feature `xz`"))
    }
}
