//! From the model to a plan.
//!
//! A file is written as its *image*, then its loose sections, then the section headers, then any
//! payload. The image is all that program headers describe; its offsets are known in advance.

mod headers;
mod hollow;
mod image;
mod names;
mod refit;
mod renumber;
mod retained;
mod shared_notes;

use object::elf;

use crate::codec::Framing;
use crate::model::{State, Storage};
use crate::plan::{Piece, Position};
use crate::{Content, Context, Data, Elf, Error, ErrorKind, Format, Plan, Result, Section};
use headers::{Headers, PendingHeader};
use image::{Image, MAX_FILE_ALIGN};
use names::Names;
use renumber::Numbering;

/// The end of the image, the three header tables and the payload.
const OTHER_PIECES: usize = 5;

impl Elf {
    /// Lays the file out. With no edits, the plan is a copy of the input.
    pub fn into_plan(self) -> Result<Plan> {
        let mut plan = Plan::new(self.path());
        if self.is_edited() {
            let path = self.path().to_owned();
            lay_out(self, &mut plan).in_file(&path)?;
        } else {
            plan.append(self.original().clone());
        }
        Ok(plan)
    }
}

fn lay_out(mut elf: Elf, plan: &mut Plan) -> Result<()> {
    if elf.is_signed() {
        return Err(ErrorKind::Signed.into());
    }
    let [file_header, program_headers] = elf.header_ranges();
    if !program_headers.is_empty() && program_headers.start < file_header.end {
        return Err(Error::refused("its program headers overlap its file header"));
    }
    shared_notes::check_edits(&elf)?;
    let numbering = Numbering::apply(&mut elf)?;
    let names = Names::build(&mut elf, numbering.rewrote_symbols)?;
    let image = image(&elf)?;

    let section_count = elf.sections().count();
    plan.reserve(image.background.len() + section_count + OTHER_PIECES);
    for (offset, content) in &image.background {
        plan.push(Piece::new(Position::At(*offset), content.clone()));
    }
    plan.push(Piece::new(Position::At(image.end), Content::Absent { size: 0 }));
    let mut entries = Vec::with_capacity(section_count);
    for (id, section) in elf.sections().filter(|_| elf.has_section_headers) {
        let place = match image.place_of(id) {
            Some(offset) => headers::Whereabouts::InImage(offset),
            None => push_loose(&elf, section, plan),
        };
        entries.push(PendingHeader::new(section, names.of(id), &numbering, place));
    }

    let Image { segments, program_headers_at, .. } = image;
    let least_size = if elf.trailer.payload.is_some() { elf.original().len() } else { 0 };
    let headers = Headers {
        header: elf.header,
        segments,
        program_headers_at,
        entries,
        names_index: elf
            .names
            .filter(|_| elf.has_section_headers)
            .and_then(|id| numbering.index_of(id))
            .unwrap_or(0),
        payload: elf.trailer.payload,
    };
    plan.finish_with(least_size, |placed, end| headers.into_pieces(placed, end));
    Ok(())
}

fn image(elf: &Elf) -> Result<Image> {
    let has_moved = refit::is_needed(elf);
    if has_moved && !elf.is_debug_file() {
        return refit::image(elf);
    }
    let mut image =
        if elf.state == State::Hollowed { hollow::image(elf) } else { retained::image(elf) };
    if has_moved {
        refit::shift_segments(elf, &mut image.segments)?;
    }
    Ok(image)
}

/// Adds a section that is no part of the image, after those before it.
fn push_loose(elf: &Elf, section: &Section, plan: &mut Plan) -> headers::Whereabouts {
    let encoding = elf.header.encoding;
    let framing = Framing { encoding, align: section.align, is_for_linker: elf.is_relocatable() };
    let align_for = |format| match format {
        Some(Format::Zlib | Format::Zstd) => encoding.word_size(),
        Some(Format::ZlibGnu) | None => 1,
    };
    let plain_align = section.align.clamp(1, MAX_FILE_ALIGN);
    let (align, content, compress) = match (section.storage, &section.content) {
        (_, Content::Absent { .. }) => {
            // It has no bytes, so a large alignment would only add padding.
            const MAX_ALIGN: u64 = 16;
            let align = if section.kind == elf::SHT_NULL { 1 } else { plain_align.min(MAX_ALIGN) };
            (align, Content::Absent { size: 0 }, None)
        }
        (Storage::AsItIs, Content::Compressed(compressed)) => {
            let (format, stream) = (compressed.format(), compressed.stream());
            let header = framing.header(format, compressed.size());
            let size = header.len() as u64 + stream.len();
            let piece = plan.push(Piece::new(Position::Aligned(align_for(Some(format))), header));
            plan.append(stream.clone());
            return headers::Whereabouts::Copied { piece, format, size };
        }
        // Whether it shrinks is not known yet, so the offset must suit it either way.
        (Storage::Compressed(compression), content) => {
            let align = plain_align.max(align_for(Some(compression.format())));
            (align, content.clone(), Some((compression, framing)))
        }
        (Storage::AsItIs | Storage::Inflated, content) => (plain_align, content.clone(), None),
    };
    let may_fail = content.format().is_some() || content.stored().is_some_and(Data::is_patched);
    let name = may_fail.then(|| section.name.clone());
    let piece =
        plan.push(Piece { position: Position::Aligned(align), content, compress, section: name });
    headers::Whereabouts::Written {
        piece,
        format: compress.map(|(compression, _)| compression.format()),
    }
}
