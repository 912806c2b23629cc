//! What `symbolize` and the two drop-in symbolizers have in common.

mod lines;
mod search;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use elfwright_debuginfo::demangle;
pub(crate) use lines::for_each_batch;
use rayon::prelude::*;
pub(crate) use search::SearchOptions;

/// The answers that one thread formats at a time.
const CHUNK: usize = 1024;

/// Hexadecimal, with or without `0x`.
pub(crate) fn hex_address(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u64::from_str_radix(digits, 16).ok()
}

/// Text that is being made for some answers. Demangling is the slow part, so it remembers names.
#[derive(Default)]
pub(crate) struct Page {
    pub(crate) text: Vec<u8>,
    demangled: HashMap<Arc<str>, Arc<str>>,
}

impl Page {
    pub(crate) fn demangled(&mut self, name: &Arc<str>) -> Arc<str> {
        if !name.starts_with('_') {
            return name.clone();
        }
        let readable = |name: &Arc<str>| match demangle(name) {
            Cow::Borrowed(_) => name.clone(),
            Cow::Owned(text) => text.into(),
        };
        self.demangled.entry(name.clone()).or_insert_with_key(readable).clone()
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
pub(crate) fn print_all<T: Sync>(
    items: &[T],
    format: impl Fn(&mut Page, &T) + Sync,
) -> anyhow::Result<()> {
    let fill = |mut page: Page, chunk: &[T]| {
        chunk.iter().for_each(|item| format(&mut page, item));
        page
    };
    let pages = match items.len() {
        ..=CHUNK => vec![fill(Page::default(), items)],
        _ => items.par_chunks(CHUNK).fold(Page::default, fill).collect(),
    };
    let mut stdout = std::io::stdout().lock();
    let written = pages
        .iter()
        .try_for_each(|page| stdout.write_all(&page.text))
        .and_then(|()| stdout.flush());
    Ok(written.map_err(|cause| elfwright_elf::Error::io("write the result", cause))?)
}
