//! `dwz`. Scripts look for its messages, so ours have its words in them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, Parser};
use elfwright_debuginfo::{
    DwzOptions, DwzRun, Error, LinkStyle, Multifile, NotShared, Outcome, Report, Shrunk, Skip,
    Unshrunk, dwz,
};
use elfwright_elf::{ByteOrder, Printable};
use elfwright_objcopy::parse_number;

use crate::terminal;

/// Make the DWARF of programs and libraries smaller, as dwz does
#[derive(Parser)]
#[command(
    name = "elfwright dwz",
    version = concat!("version ", env!("CARGO_PKG_VERSION"), " (compatible with dwz 0.17)"),
    infer_long_args = true,
    args_override_self = true,
    disable_help_flag = true,
    disable_version_flag = true,
    after_help = "\
Examples:
  elfwright dwz app
  elfwright dwz -r -m .dwz/common.debug bin/app.debug lib/libapp.so.debug"
)]
pub(super) struct Args {
    /// Programs, libraries, kernel modules or their debug files
    #[arg(value_name = "FILE", default_value = "a.out")]
    files: Vec<PathBuf>,
    /// Write here, not in place. If there is nothing to gain, write a copy
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true)]
    output: Option<PathBuf>,
    /// Move what several files have in common to this file
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true)]
    multifile: Option<PathBuf>,
    /// Refer to that file by this path [default: as -m has it]
    #[arg(short = 'M', long, value_name = "NAME", allow_hyphen_values = true)]
    multifile_name: Option<PathBuf>,
    /// Refer to it by its path from each file's folder
    #[arg(short, long, conflicts_with = "multifile_name")]
    relative: bool,
    /// Refer to it with DWARF 5's .debug_sup, not with .gnu_debugaltlink
    #[arg(short = '5', long)]
    dwarf_5: bool,
    /// Share only between files with pointers of this size: 4, 8, native or auto
    #[arg(short = 'p', long, value_name = "BYTES", value_parser = pointer_size)]
    multifile_pointer_size: Option<Setting<u64>>,
    /// Share only between files of this byte order: l, b, native or auto
    #[arg(short = 'e', long, value_name = "ORDER", value_parser = byte_order)]
    multifile_endian: Option<Setting<ByteOrder>>,
    /// Shrink a file with more entries than this by itself, without sharing [default: none]
    #[arg(short, long, value_name = "COUNT|none", value_parser = limit)]
    low_mem_die_limit: Option<Setting<u64>>,
    /// Refuse a file with more entries than this [default: none]
    #[arg(short = 'L', long, value_name = "COUNT|none", value_parser = limit)]
    max_die_limit: Option<Setting<u64>>,
    /// Say nothing of files that have no DWARF, or would not get smaller
    #[arg(short, long)]
    quiet: bool,
    /// Use N threads [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = number)]
    jobs: Option<u64>,
    /// Accepted; the hard links that are named always stay one file
    #[arg(short = 'h', long = "hardlink")]
    _hardlink: bool,
    /// Accepted; types of one name are merged whenever they agree
    #[arg(long = "odr", visible_alias = "no-odr")]
    _odr: bool,
    /// Accepted, likewise
    #[arg(long = "odr-mode", value_name = "MODE", value_parser = ["basic", "link"])]
    _odr_mode: Option<String>,
    /// Accepted; a unit imports few others in any case
    #[arg(long = "import-optimize", visible_alias = "no-import-optimize")]
    _import_optimize: bool,
    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: (),
    /// Print this help
    #[arg(long, action = ArgAction::Help)]
    help: (),
    /// The same on stderr, with exit status 1
    #[arg(short = '?')]
    usage: bool,
}

/// A value that is `None` for the words `none` and `auto`.
type Setting<T> = Option<T>;

fn number(text: &str) -> elfwright_objcopy::Result<u64> {
    parse_number(text.as_bytes())
}

fn limit(text: &str) -> elfwright_objcopy::Result<Setting<u64>> {
    (text != "none").then(|| number(text)).transpose()
}

fn pointer_size(text: &str) -> elfwright_objcopy::Result<Setting<u64>> {
    match text {
        "auto" => Ok(None),
        "native" => Ok(Some(size_of::<usize>() as u64)),
        _ => Ok(Some(number(text)?).filter(|&size| size != 0)),
    }
}

fn byte_order(text: &str) -> Result<Setting<ByteOrder>, &'static str> {
    match text {
        "auto" => Ok(None),
        "native" if cfg!(target_endian = "big") => Ok(Some(ByteOrder::Big)),
        "native" | "l" | "L" => Ok(Some(ByteOrder::Little)),
        "b" | "B" => Ok(Some(ByteOrder::Big)),
        _ => Err("expected l, b, native or auto"),
    }
}

pub(super) fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let command_line = [&["dwz".into()], arguments].concat();
    let args = match Args::try_parse_from(command_line) {
        Ok(args) if args.usage => return Ok(usage()),
        Ok(args) => args,
        Err(error) => return Ok(end_without_work(&error)),
    };
    ensure!(args.output.is_none() || args.files.len() == 1, "with -o, the input must be one file");
    if let Some(jobs) = args.jobs {
        // To dwz, 0 means that it starts no other process.
        rayon::ThreadPoolBuilder::new().num_threads(jobs.max(1).try_into()?).build_global()?;
    }
    crate::descriptors::allow_many();

    let DwzRun { reports, not_shared } = dwz(&args.files, &args.options())?;
    let mut any_failed = false;
    for report in reports {
        any_failed |= args.tell(report) != ExitCode::SUCCESS;
    }
    match not_shared.zip(args.multifile) {
        Some((NotShared::TooFewFiles, _)) => {
            terminal::warning("Too few files for multifile optimization")
        }
        Some((NotShared::NothingInCommon, _)) if !args.quiet => {
            terminal::warning("No suitable DWARF found for multifile optimization");
        }
        Some((NotShared::NameTaken, path)) => terminal::warning(format_args!(
            "{}: other files may refer to it, so it stays, and each file was shrunk by itself; \
             to share, remove it or choose another name",
            Printable::path(&path)
        )),
        _ => {}
    }
    Ok(terminal::exit_code(any_failed))
}

fn usage() -> ExitCode {
    let _ = write!(io::stderr(), "{}", Args::command().render_help());
    ExitCode::FAILURE
}

/// Answers `--help`, `--version` or a wrong call.
fn end_without_work(error: &clap::Error) -> ExitCode {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    match (error.kind(), flag.strip_prefix('-')) {
        (ErrorKind::UnknownArgument, Some(letter)) if !letter.starts_with('-') => {
            terminal::error(format_args!("invalid option -- '{}'", letter.escape_debug()));
        }
        (ErrorKind::UnknownArgument, _) => {
            terminal::error(format_args!("unrecognized option '{}'", flag.escape_debug()));
        }
        _ => {
            let _ = error.print();
            return terminal::exit_code(error.use_stderr());
        }
    }
    usage()
}

impl Args {
    fn options(&self) -> DwzOptions {
        let multifile = |path: &PathBuf| Multifile {
            path: path.clone(),
            link_path: (!self.relative)
                .then(|| self.multifile_name.as_ref().unwrap_or(path).clone()),
            style: if self.dwarf_5 { LinkStyle::Dwarf5 } else { LinkStyle::Gnu },
            max_entries: self.low_mem_die_limit.flatten(),
            pointer_size: self.multifile_pointer_size.flatten(),
            byte_order: self.multifile_endian.flatten(),
        };
        DwzOptions {
            output: self.output.clone(),
            max_entries: self.max_die_limit.flatten(),
            multifile: self.multifile.as_ref().map(multifile),
        }
    }

    /// Says what there is to say about one file, and returns the exit status that it calls for.
    fn tell(&self, Report { path, result }: Report<Shrunk, Error, Unshrunk>) -> ExitCode {
        let why = match result {
            Ok(Outcome::Done(shrunk)) => {
                shrunk.file.carried.obstacles.iter().for_each(terminal::warning);
                return ExitCode::SUCCESS;
            }
            Ok(Outcome::Skipped(why)) => why,
            Err(error) => return terminal::fail(error.into()),
        };
        let is_no_gain =
            matches!(why, Unshrunk::Skipped(Skip::NothingToGain | Skip::AlreadyShrunk));
        let (message, is_common) = match why {
            Unshrunk::Skipped(Skip::NoDwarf) => (".debug_info section not present".into(), true),
            why if is_no_gain => (format!("DWARF compression not beneficial: {why}"), true),
            why => (format!("not shrunk: {why}"), false),
        };
        let message = format!("{}: {message}", Printable::path(&path));
        if self.output.is_some() && !is_no_gain {
            terminal::error(message);
            return ExitCode::FAILURE;
        }
        if !(is_common && self.quiet) {
            terminal::warning(message);
        }
        ExitCode::SUCCESS
    }
}
