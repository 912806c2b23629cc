//! What `symbolize` and the two drop-in symbolizers have in common.

mod file;
mod heap;
mod lines;
mod search;

use std::collections::HashSet;
use std::io::{Read, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use elfwright_elf::Printable;
pub(crate) use elfwright_symbolize::hex_address;
use elfwright_symbolize::{Demangler, Frame};
pub(crate) use file::SearchedFile;
pub(crate) use heap::lasting_cache;
pub(crate) use lines::{Request, for_each_batch};
use rayon::prelude::*;
pub(crate) use search::{CacheSize, DebugDirs, SearchOptions};

/// The answers that one thread formats at a time.
const CHUNK: usize = 64;
/// For no more answers than this, the pool is started only once they have taken [`WORTH_THE_POOL`].
const FEW_ANSWERS: usize = 512;
const WORTH_THE_POOL: Duration = Duration::from_micros(500);

static DEMANGLER: OnceLock<Demangler> = OnceLock::new();

/// The one that all threads share, unless names are to stay as they are.
pub(crate) fn demangler(is_wanted: bool) -> Option<&'static Demangler> {
    is_wanted.then(|| DEMANGLER.get_or_init(Demangler::default))
}

/// What has been complained of, so that it is not complained of again.
#[derive(Default)]
pub(crate) struct SaidOnce(HashSet<String>);

impl SaidOnce {
    pub(crate) fn is_new(&mut self, subject: &str) -> bool {
        const MAX_REMEMBERED: usize = 1 << 16;
        if self.0.len() == MAX_REMEMBERED {
            self.0.clear();
        }
        self.0.insert(subject.into())
    }
}

/// Text that is being made for some answers.
#[derive(Default)]
pub(crate) struct Page {
    text: Vec<u8>,
}

impl Page {
    /// Adds `lead` and then a name from a file, escaped. This is several times as fast as `write!`.
    pub(crate) fn name(&mut self, lead: &str, name: &str) {
        self.text.extend_from_slice(lead.as_bytes());
        // Unlike `all`, this never stops early, which lets the compiler test many bytes at once.
        let is_plain = name.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~'));
        if is_plain {
            self.text.extend_from_slice(name.as_bytes());
        } else {
            write!(self, "{}", Printable(name.as_bytes()));
        }
    }

    /// Adds `lead` and then `function at file:line:column`, as far as those are known.
    pub(crate) fn frame(&mut self, lead: &str, frame: &Frame, demangler: Option<&Demangler>) {
        self.name(lead, frame.readable_function(demangler).as_deref().unwrap_or("??"));
        if let Some(file) = &frame.file {
            self.name(" at ", file);
            // A column means nothing without its line.
            for number in [frame.line, frame.column].into_iter().take_while(|&it| it != 0) {
                self.name(":", itoa::Buffer::new().format(number));
            }
        }
    }

    /// Adds text of the user's own, which is not escaped.
    pub(crate) fn bytes(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    /// For `write!`, which cannot fail here.
    pub(crate) fn write_fmt(&mut self, arguments: std::fmt::Arguments) {
        self.text.write_fmt(arguments).expect("writing to memory cannot fail");
    }

    pub(crate) fn json_line(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.text, value).expect("it has only text keys");
        self.text.push(b'\n');
    }
}

/// Formats `items` on all threads, and writes them to stdout in order.
pub(crate) fn print_all<T: Send>(
    items: Vec<T>,
    format: impl Fn(&mut Page, &T) + Sync,
) -> anyhow::Result<()> {
    let add = |mut page: Page, item: T| {
        format(&mut page, &item);
        page
    };
    let (started, mut items, mut pages) = (Instant::now(), items.into_iter(), Vec::new());
    while (1..=CHUNK).contains(&items.len())
        || ((1..=FEW_ANSWERS).contains(&items.len()) && started.elapsed() < WORTH_THE_POOL)
    {
        pages.push(items.by_ref().take(CHUNK).fold(Page::default(), add));
    }
    if items.len() > 0 {
        let rest = items.collect::<Vec<_>>().into_par_iter();
        pages.par_extend(rest.fold_chunks(CHUNK, Page::default, add));
    }
    print_pages(&pages)
}

/// Copies `input` to stdout through `filter`, which gets the lines of each read, with their endings.
/// What has been read is written before more is waited for.
pub(crate) fn filter_lines(
    input: impl Read,
    mut filter: impl FnMut(&mut Page, &[&[u8]]),
) -> anyhow::Result<()> {
    lines::for_each_block(input, lines::LongLine::Split, |block| {
        let mut page = Page::default();
        filter(&mut page, &Vec::from_iter(block.split_inclusive(|&byte| byte == b'\n')));
        print_pages(&[page])
    })
}

pub(crate) fn print_pages(pages: &[Page]) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    let written = pages
        .iter()
        .try_for_each(|page| stdout.write_all(&page.text))
        .and_then(|()| stdout.flush());
    Ok(written.map_err(|cause| elfwright_elf::Error::io("write the result", cause))?)
}
