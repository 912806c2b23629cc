//! `addr2line`.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use elfwright_elf::Printable;
use elfwright_symbolize::{Answer, FileAddress, Frame, Symbolizer, function_of_size};

use super::frame_text::{base_name, one_line, parse_as, symbol_and_offset};
use crate::lookup::{self, Page, Request, SearchOptions, SearchedFile, hex_address};

/// Turn addresses into files and lines, as GNU addr2line does
#[derive(Parser)]
#[command(
    name = "elfwright addr2line",
    version = concat!(env!("CARGO_PKG_VERSION"), " (compatible with GNU addr2line)"),
    infer_long_args = true,
    args_override_self = true,
    disable_version_flag = true,
    after_help = "Example:\n  elfwright addr2line -e app -afiC 0x1139 main+4"
)]
pub(super) struct Args {
    /// Hexadecimal, or SYMBOL[+OFFSET[/SIZE]] [default: read from standard input]
    #[arg(value_name = "ADDRESS")]
    queries: Vec<String>,
    /// The file that the addresses are in
    #[arg(short, long, value_name = "FILE", default_value = "a.out")]
    exe: PathBuf,
    /// Print each address first
    #[arg(short, long)]
    addresses: bool,
    /// Print function names
    #[arg(short, long)]
    functions: bool,
    /// Also print the callers of an inlined function
    #[arg(short, long)]
    inlines: bool,
    /// Demangle C++ and Rust names
    #[arg(short = 'C', long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "auto",
          value_parser = ["auto", "gnu-v3", "rust", "none"])]
    demangle: Option<String>,
    /// Print file names without their folders
    #[arg(short = 's', long)]
    basenames: bool,
    /// Print each frame on one line
    #[arg(short, long)]
    pretty_print: bool,
    /// Read offsets into this section, not addresses
    #[arg(short = 'j', long, value_name = "NAME")]
    section: Option<String>,
    /// Accepted; the file says what it is
    #[arg(short = 'b', long = "target", value_name = "FORMAT")]
    _target: Option<String>,
    /// Accepted; demangling always has a limit
    #[arg(short = 'r', short_alias = 'R', long = "recurse-limit", aliases = ["no-recurse-limit", "recursion-limit", "no-recursion-limit"])]
    _recurse_limit: bool,
    #[command(flatten)]
    search: SearchOptions,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),
}

pub(super) fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let args: Args = parse_as("addr2line", elfwright_objcopy::expand_response_files(arguments)?);
    let mut file = SearchedFile::open(&args.exe, args.search.locator()?)?;
    let section = args.section_addresses(file.symbolizer())?;
    let digits = 2 * file.symbolizer().located().program().header().encoding.word_size() as usize;

    lookup::for_each_batch(&args.queries, Request::Line, |lines| {
        let symbolizer = file.for_next_batch();
        let offsets: Vec<_> =
            lines.iter().map(|line| parse_offset(line, symbolizer, section.start)).collect();
        let in_file = |offset: &Option<u64>| {
            let address = offset.and_then(|offset| section.start.checked_add(offset));
            address.filter(|address| section.contains(address)).unwrap_or(FileAddress::NOWHERE)
        };
        let answers = symbolizer.symbolize_all(&offsets.iter().map(in_file).collect::<Vec<_>>());
        lookup::print_all(offsets.into_iter().zip(answers).collect(), |page, (offset, answer)| {
            if args.addresses {
                // perf marks the end of an answer with a comma, and waits for an unknown address zero.
                let after = if args.pretty_print { ": " } else { "\n" };
                write!(page, "0x{:0digits$x}{after}", offset.unwrap_or(0));
            }
            args.print(page, answer);
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

/// How far past `start` a line points. It is a number, or a symbol, or a number and other text.
fn parse_offset(line: &str, symbolizer: &Symbolizer, start: FileAddress) -> Option<u64> {
    // A kernel's oops gives the size too, as in `work+0x10/0x80 [module]`.
    let (place, rest) = line.split_once('/').unwrap_or((line, ""));
    let by_symbol = || {
        let (name, offset) = symbol_and_offset(place)?;
        let size = rest.split_whitespace().next().and_then(hex_address);
        start_of(name, size, symbolizer)?.checked_add(offset)?.distance_from(start)
    };
    // A name that the file lacks may start like a number, as `add_timer+4` does.
    let may_be_number = line.starts_with(|it: char| it.is_ascii_digit()) || !line.contains('+');
    let first_word = line.split(|next: char| !next.is_alphanumeric() && next != '_').next();
    let by_number = || hex_address(first_word.filter(|_| may_be_number)?);
    hex_address(line).or_else(by_symbol).or_else(by_number)
}

/// Static functions may share a name. If a size is given, it must tell them apart.
fn start_of(name: &str, size: Option<u64>, symbolizer: &Symbolizer) -> Option<FileAddress> {
    match size {
        Some(size) if symbolizer.symbols_called(name.as_bytes()).count() > 1 => {
            function_of_size(symbolizer, name.as_bytes(), size).ok()
        }
        _ => symbolizer.address_of(name.as_bytes()),
    }
}

impl Args {
    /// The addresses that the input counts in: those of `--section`, or else all.
    fn section_addresses(&self, symbolizer: &Symbolizer) -> Result<Range<FileAddress>> {
        let Some(name) = &self.section else { return Ok(FileAddress(0)..FileAddress::NOWHERE) };
        symbolizer.section_addresses(name.as_bytes()).with_context(|| {
            let (file, name) = (Printable::path(&self.exe), Printable(name.as_bytes()));
            format!("{file}: there is no section {name}")
        })
    }

    fn print(&self, page: &mut Page, answer: &Answer) {
        if answer.frames.is_empty() {
            let function = match (self.functions, self.pretty_print) {
                (false, _) => "",
                (true, true) => "?? ",
                (true, false) => "??\n",
            };
            writeln!(page, "{function}??:0");
        }
        let most_frames = if self.inlines { usize::MAX } else { 1 };
        for (depth, frame) in answer.frames.iter().take(most_frames).enumerate() {
            if depth > 0 && self.pretty_print {
                write!(page, " (inlined by) ");
            }
            self.print_frame(page, frame, depth == 0);
        }
    }

    fn print_frame(&self, page: &mut Page, frame: &Frame, is_innermost: bool) {
        if self.functions {
            let demangles = self.demangle.as_ref().is_some_and(|style| style != "none");
            let name = frame.readable_function(lookup::demangler(demangles));
            let after = if self.pretty_print { " at " } else { "\n" };
            write!(page, "{}{after}", one_line(name.as_deref().unwrap_or("??")));
        }
        let path = frame.file.as_deref().unwrap_or("??");
        let file = one_line(if self.basenames { base_name(path) } else { path });
        match (frame.line, frame.discriminator) {
            (0, _) => writeln!(page, "{file}:?"),
            (line, discriminator @ 1..) if is_innermost => {
                writeln!(page, "{file}:{line} (discriminator {discriminator})")
            }
            (line, _) => writeln!(page, "{file}:{line}"),
        }
    }
}
