//! MiniDebugInfo: an xz-compressed ELF file of function symbols, which backtraces fall back on.

use std::collections::HashSet;
use std::io::Read;

use elfwright_elf::{Elf, Error, Section, abi};
use liblzma::stream::{Check, Filters, LzmaOptions, Stream};

use crate::Result;

pub(crate) const SECTION: &[u8] = b".gnu_debugdata";

/// The section for `elf`, unless `.dynsym` names all its functions.
pub(super) fn section(elf: &Elf) -> Result<Option<Section>> {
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
    let compressed = xz(&mini.into_plan()?.into_bytes()?)
        .map_err(|cause| Error::io("compress with xz", cause))?;
    Ok(Some(Section::new(SECTION, compressed)))
}

fn xz(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    // Every reader allocates the whole dictionary, so it is no larger than the input.
    let mut options = LzmaOptions::new_preset(6)?;
    options.dict_size(bytes.len().clamp(4096, 8 << 20) as u32);
    let stream = Stream::new_stream_encoder(Filters::new().lzma2(&options), Check::Crc32)?;
    let mut compressed = Vec::new();
    liblzma::bufread::XzEncoder::new_stream(bytes, stream).read_to_end(&mut compressed)?;
    Ok(compressed)
}
