//! Memory images: raw binary, Intel HEX, S-records and Verilog hex, byte for byte as GNU writes them.

mod read;
mod text;

use std::io::{BufWriter, Write};

pub use read::BinarySymbols;

use crate::error::IoContext;
use crate::plan::{Piece, Position, spool};
use crate::{Content, Context, Data, Elf, Error, Imaged, Plan, Result, SectionId};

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

/// Bytes at a load address.
struct Block {
    address: u64,
    content: Content,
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
            blocks.push(Block { address, content });
            blocks.extend(gap.map(|gap| Block { address: end, content: gap.into() }));
        }
        if *format == RawFormat::Binary {
            let lowest = blocks.first().map_or(0, |block| block.address);
            for Block { address, content } in blocks {
                check_size((address - lowest).saturating_add(content.size()))?;
                plan.push(Piece::new(Position::At(address - lowest), content));
            }
            return Ok(());
        }
        let spool = spool()?;
        let mut writer = BufWriter::with_capacity(256 << 10, &spool.file);
        let mut len = 0;
        text::write(format, &self.header, &blocks, &mut |line| {
            len += line.len() as u64;
            writer.write_all(line).cannot("write", &spool.path)
        })?;
        writer.flush().cannot("write", &spool.path)?;
        plan.append(Data::in_file(spool.clone(), len));
        Ok(())
    }

    /// Makes the padding part of the sections that it follows.
    pub fn pad_sections(&mut self, padding: Padding) -> Result<()> {
        if padding.fill.is_none() && padding.up_to.is_none() {
            return Ok(());
        }
        let path = self.path().to_owned();
        for (id, _, gap) in self
            .loaded_sections()
            .and_then(|loaded| self.padded(&loaded, padding))
            .in_file(&path)?
        {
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
        let mut reached = 0;
        let with_gap = |(index, &(id, address)): (usize, &(SectionId, u64))| {
            let end = address.saturating_add(self[id].content.size());
            let next = sections
                .get(index + 1)
                .map_or(padding.up_to, |&(_, next)| padding.fill.map(|_| next));
            // A section that lies within an earlier one has no gap after it.
            let size = next.filter(|_| end >= reached).map_or(0, |next| next.saturating_sub(end));
            reached = reached.max(end);
            check_size(size)?;
            Ok((id, address, (size > 0).then(|| Data::repeat(padding.fill.unwrap_or(0), size))))
        };
        sections.iter().enumerate().map(with_gap).collect()
    }
}

fn check_size(size: u64) -> Result<()> {
    if size > MAX_IMAGE {
        return Err(Error::refused(format!(
            "the image would take {size} bytes, as its sections are far apart; choose some with -j or -R"
        )));
    }
    Ok(())
}
