//! What to write, as an ordered list of pieces, and its execution.
//!
//! Execution has two phases. `place` walks the pieces, compressing as it goes, and so learns every
//! offset. Then the headers are made, and `fill` writes all that has a size known in advance.

mod fill;
mod ordered;
mod place;
mod sink;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(crate) use place::Placed;
pub(crate) use sink::Sink;

use crate::codec::Framing;
use crate::spool::spool;
use crate::{Compression, Content, Context, Data, Error, Result};

/// The recipe for one output file. [`Elf::into_plan`](crate::Elf::into_plan) makes one.
#[derive(Default)]
pub struct Plan {
    pieces: Vec<Piece>,
    headers: Option<MakeHeaders>,
    /// The end of any bytes that come with the headers and have a place of their own.
    least_size: u64,
    source: PathBuf,
}

/// Given where each piece went and where the last one ends, gives the pieces that depend on that.
type MakeHeaders = Box<dyn FnOnce(&[Placed], u64) -> Result<Vec<Piece>> + Send>;

pub(crate) struct Piece {
    pub(crate) position: Position,
    /// Written inflated. Absent content is a hole.
    pub(crate) content: Content,
    /// Compress the content, unless that would not shrink it.
    pub(crate) compress: Option<(Compression, Framing)>,
    /// The section to blame for damaged content.
    pub(crate) section: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Position {
    /// At this offset, over any earlier piece.
    At(u64),
    /// After all earlier pieces, at a multiple of this.
    Aligned(u64),
}

impl Piece {
    pub(crate) fn new(position: Position, content: impl Into<Content>) -> Self {
        Self { position, content: content.into(), compress: None, section: None }
    }

    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        match (&self.section, result) {
            // An error that names a file is about that file, which may be the output.
            (Some(name), Err(error)) if error.path().is_none() => Err(error.in_section(name)),
            (_, result) => result,
        }
    }
}

impl Plan {
    /// An empty plan whose errors name `source`.
    pub fn new(source: &Path) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    /// Appends `content`: inflated if it is compressed, and as a hole if it is absent.
    pub fn append(&mut self, content: impl Into<Content>) {
        self.push(Piece::new(Position::Aligned(1), content));
    }

    /// Returns the index that the piece has among those given to the headers.
    pub(crate) fn push(&mut self, piece: Piece) -> usize {
        self.pieces.push(piece);
        self.pieces.len() - 1
    }

    pub(crate) fn reserve(&mut self, pieces: usize) {
        self.pieces.reserve(pieces);
    }

    pub(crate) fn finish_with(
        &mut self,
        least_size: u64,
        headers: impl FnOnce(&[Placed], u64) -> Result<Vec<Piece>> + Send + 'static,
    ) {
        self.least_size = least_size;
        self.headers = Some(Box::new(headers));
    }

    /// About the size of the output, with its holes, and before any compression.
    pub fn estimated_size(&self) -> u64 {
        let end = self.pieces.iter().fold(0, |end: u64, piece| {
            let start = match piece.position {
                Position::At(offset) => offset,
                Position::Aligned(align) => end.saturating_add(align / 2),
            };
            end.max(start.saturating_add(piece.content.size()))
        });
        end.max(self.least_size)
    }

    /// Writes to memory.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let sink = sink::MemorySink::default();
        self.execute(&sink)?;
        Ok(sink.into_bytes())
    }

    /// Writes to memory if the output is small, and else to an unnamed temporary file.
    pub fn into_data(self) -> Result<Data> {
        const IN_MEMORY_UP_TO: u64 = 4 << 20;
        if self.estimated_size() <= IN_MEMORY_UP_TO {
            return Ok(self.into_bytes()?.into());
        }
        let spool = spool()?;
        let len = self.execute(&*spool)?;
        Ok(Data::in_file(spool, len))
    }

    /// Writes to a sink that need not seek, by way of an unnamed temporary file.
    pub fn write_to(self, mut writer: impl Write) -> Result<u64> {
        let spool = spool()?;
        self.execute(&*spool)?;
        io::copy(&mut &spool.file, &mut writer).map_err(|cause| Error::io("write", cause))
    }

    /// Returns the size of the output.
    pub(crate) fn execute<S: Sink>(self, sink: &S) -> Result<u64> {
        let Self { mut pieces, headers, source, .. } = self;
        let run = || {
            let mut placer = place::Placer::new(sink);
            placer.place(&pieces)?;
            if let Some(make_headers) = headers {
                pieces.extend(make_headers(placer.placed(), placer.end())?);
                placer.place(&pieces)?;
            }
            if S::IS_MEMORY || needs_len(&pieces, placer.placed(), placer.end()) {
                sink.set_len(placer.end())?;
            }
            fill::fill(sink, &pieces, placer.placed())?;
            sink.finish()?;
            Ok(placer.end())
        };
        run().in_file(&source)
    }
}

/// Setting the length first keeps a hole at the end, and lets threads write a large file without
/// each growing it. For a small file that is written to its end, it would only cost a journal entry.
fn needs_len(pieces: &[Piece], placed: &[Placed], end: u64) -> bool {
    let writes_last_byte = |(piece, placed): (&Piece, &Placed)| {
        piece.content.stored().is_some() && placed.size > 0 && placed.offset + placed.size == end
    };
    end > sink::CHUNK || !pieces.iter().zip(placed).any(writes_last_byte)
}
