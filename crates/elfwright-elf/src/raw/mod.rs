//! Memory images: raw binary, Intel HEX, S-records and Verilog hex, byte for byte as GNU writes them.

mod blocks;
mod intel_hex;
mod loaded;
mod read;
mod records;
mod s_records;
mod spill;
mod verilog;

use blocks::LoadedBlock;
pub use read::BinarySymbols;
use spill::Spill;

use crate::plan::{Piece, Position};
use crate::{Context, Data, Elf, Error, Imaged, Plan, Result, SectionId};

/// Past this, the gap between two sections is a mistake: usually RAM's address beside ROM's.
const MAX_IMAGE: u64 = 1 << 40;

/// How a memory image is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RawFormat {
    /// The bytes, from the lowest load address on.
    Binary,
    /// Intel HEX.
    IntelHex,
    /// Motorola S-records.
    SRecords {
        /// The text of the header record.
        name: Vec<u8>,
        /// The most data bytes in a record.
        record_len: usize,
        /// Use 32-bit addresses even where fewer would do.
        force_s3: bool,
    },
    /// What Verilog's `$readmemh` reads.
    Verilog {
        /// The bytes in a word: 1, 2, 4, 8 or 16.
        width: usize,
    },
}

/// What to put between and after the loaded sections.
#[derive(Clone, Copy, Debug, Default)]
pub struct Padding {
    /// Fill the gaps between sections with this byte.
    pub fill: Option<u8>,
    /// Extend the last section to this load address.
    pub up_to: Option<u64>,
}

impl Elf {
    /// Lays the loaded sections out as a memory image.
    pub fn into_raw_plan(self, format: &RawFormat, padding: Padding) -> Result<Plan> {
        let mut plan = Plan::new(self.path());
        self.lay_out_raw(format, padding, &mut plan).in_file(self.path())?;
        Ok(plan)
    }

    fn lay_out_raw(&self, format: &RawFormat, padding: Padding, plan: &mut Plan) -> Result<()> {
        let mut blocks = Vec::new();
        let mut sections = self.loaded_sections()?;
        let is_imaged =
            |id| self.section(id).is_some_and(|section| section.imaged == Imaged::Always);
        sections.retain(|&(id, _)| *format == RawFormat::Binary || is_imaged(id));
        for (id, address, gap) in self.padded(&sections, padding)? {
            let content = self[id].content.clone();
            let end = address.saturating_add(content.size());
            blocks.push(LoadedBlock { address, content });
            blocks.extend(gap.map(|gap| LoadedBlock { address: end, content: gap.into() }));
        }
        let (entry, mut text) = (self.header.entry, Spill::default());
        match *format {
            RawFormat::Binary => return lay_out_binary(blocks, plan),
            RawFormat::IntelHex => intel_hex::write(&blocks, entry, &mut text)?,
            RawFormat::SRecords { ref name, record_len, force_s3 } => {
                let style = s_records::Style { name, record_len, force_s3 };
                s_records::write(&blocks, entry, style, &mut text)?
            }
            RawFormat::Verilog { width } => {
                verilog::write(&blocks, width, self.header.encoding.byte_order, &mut text)?
            }
        }
        plan.append(text.into_data()?);
        Ok(())
    }

    /// Makes the padding part of the sections that it follows.
    pub fn pad_sections(&mut self, padding: Padding) -> Result<()> {
        if padding.fill.is_none() && padding.up_to.is_none() {
            return Ok(());
        }
        let path = self.path().to_owned();
        let loaded = self.loaded_sections().in_file(&path)?;
        for (id, _, gap) in self.padded(&loaded, padding).in_file(&path)? {
            let Some(gap) = gap else { continue };
            let section = &mut self[id];
            section.content = [section.read()?, gap.read().in_file(&path)?].concat().into();
        }
        Ok(())
    }

    /// Each of `sections`, which are in order, with its load address and the padding after it.
    fn padded(
        &self,
        sections: &[(SectionId, u64)],
        padding: Padding,
    ) -> Result<Vec<(SectionId, u64, Option<Data>)>> {
        let (mut padded, mut reached) = (Vec::new(), 0);
        for (index, &(id, address)) in sections.iter().enumerate() {
            let end = address.saturating_add(self[id].content.size());
            let pad_to = match sections.get(index + 1) {
                Some(&(_, next)) => padding.fill.is_some().then_some(next),
                None => padding.up_to,
            };
            // A section that lies within an earlier one has no gap after it.
            let size = pad_to.filter(|_| end >= reached).map_or(0, |next| next.saturating_sub(end));
            reached = reached.max(end);
            check_size(size)?;
            let gap = (size > 0).then(|| Data::repeat(padding.fill.unwrap_or(0), size));
            padded.push((id, address, gap));
        }
        Ok(padded)
    }
}

fn lay_out_binary(blocks: Vec<LoadedBlock>, plan: &mut Plan) -> Result<()> {
    let lowest = blocks.first().map_or(0, |block| block.address);
    for LoadedBlock { address, content } in blocks {
        check_size((address - lowest).saturating_add(content.size()))?;
        plan.push(Piece::new(Position::At(address - lowest), content));
    }
    Ok(())
}

fn check_size(size: u64) -> Result<()> {
    if size > MAX_IMAGE {
        return Err(Error::refused(format!(
            "the image would take {size} bytes, as its sections are far apart; choose some with -j or -R"
        )));
    }
    Ok(())
}
