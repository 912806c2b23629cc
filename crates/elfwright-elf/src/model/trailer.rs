//! What follows the ELF data in a file.

use crate::{Data, Elf, Result};

const SIGNATURE_MAGIC: &[u8] = b"~Module signature appended~\n";
/// The kernel's `struct module_signature`, whose last field is the signature's big-endian length.
const SIGNATURE_INFO_SIZE: usize = 12;
/// Up to this many zeros at the end of a file are padding.
const MAX_PADDING: u64 = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct Trailer {
    /// Bytes that some other tool appended, and their offset.
    pub(crate) payload: Option<(u64, Data)>,
    pub(crate) is_signed: bool,
}

impl Trailer {
    pub(super) fn read(file: &Data, end_of_elf: u64) -> Result<Self> {
        let tail = file.skip(end_of_elf);
        let signature = signature_size(&tail)?;
        let tail = tail.prefix(tail.len() - signature.unwrap_or(0));
        let is_padding = tail.len() <= MAX_PADDING && tail.read()?.iter().all(|&byte| byte == 0);
        Ok(Self {
            payload: (!is_padding).then_some((end_of_elf, tail)),
            is_signed: signature.is_some(),
        })
    }
}

fn signature_size(tail: &Data) -> Result<Option<u64>> {
    let footer_size = (SIGNATURE_INFO_SIZE + SIGNATURE_MAGIC.len()) as u64;
    let footer = tail.skip(tail.len().saturating_sub(footer_size));
    let footer = footer.read()?;
    let Some(info) = footer.strip_suffix(SIGNATURE_MAGIC) else { return Ok(None) };
    let length = info.last_chunk().map_or(0, |length| u32::from_be_bytes(*length));
    Ok(Some(tail.len().min(footer_size + u64::from(length))))
}

impl Elf {
    /// Bytes appended after the ELF data, such as a zip. Writing keeps them at the same offset and
    /// at the end of the file, and fails if the ELF data no longer fits in front of them.
    pub fn payload(&self) -> Option<&Data> {
        self.trailer.payload.as_ref().map(|(_, payload)| payload)
    }

    /// Whether a kernel module signature is appended. Such a file cannot be written with edits
    /// until [`drop_signature`](Self::drop_signature) is called.
    pub fn is_signed(&self) -> bool {
        self.trailer.is_signed
    }

    /// Leaves the module signature out of the output.
    pub fn drop_signature(&mut self) {
        if std::mem::take(&mut self.trailer.is_signed) {
            self.mark_edited();
        }
    }
}
