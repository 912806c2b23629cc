//! `llvm-symbolizer`.

mod json;
mod markup;
mod modules;
mod query;
mod reply;
mod text;

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, ValueEnum};
use elfwright_elf::response_file;
use modules::Modules;
use query::{Module, Radix};
use reply::Reply;

use super::frame_text::parse_as;
use crate::lookup::{self, CacheSize, Request, SearchOptions};

/// Turn addresses into functions, files and lines, as llvm-symbolizer does
#[derive(Parser)]
#[command(
    name = "elfwright llvm-symbolizer",
    version = concat!(env!("CARGO_PKG_VERSION"), " (compatible with llvm-symbolizer)"),
    args_override_self = true,
    disable_version_flag = true,
    after_help = "Example:\n  elfwright llvm-symbolizer --obj=app -p 0x1139"
)]
pub(super) struct Args {
    /// [CODE|DATA|FRAME] [FILE] ADDRESS|SYMBOL[+OFFSET] [default: read from standard input]
    #[arg(value_name = "REQUEST")]
    queries: Vec<String>,
    /// The file, if the requests do not name one
    #[arg(short = 'e', long, alias = "exe", value_name = "FILE")]
    obj: Option<String>,
    /// The same, by build ID
    #[arg(long, value_name = "HEX", conflicts_with = "obj")]
    build_id: Option<String>,
    /// Which function names to print
    #[arg(short, long, num_args = 0..=1, require_equals = true, default_value = "linkage", default_missing_value = "linkage")]
    functions: FunctionNames,
    /// Print inlined frames [default]
    #[arg(short, long, alias = "inlining", value_name = "BOOL", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", overrides_with = "no_inlines")]
    inlines: Option<bool>,
    /// Print only the function that holds the address
    #[arg(long)]
    no_inlines: bool,
    /// Demangle C++ and Rust names [default]
    #[arg(short = 'C', long, value_name = "BOOL", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", overrides_with = "no_demangle")]
    demangle: Option<bool>,
    /// Do not
    #[arg(long)]
    no_demangle: bool,
    /// How to print
    #[arg(long, default_value = "llvm", ignore_case = true)]
    output_style: Style,
    /// Print each address first
    #[arg(short, long, alias = "print-address")]
    addresses: bool,
    /// Print each frame on one line
    #[arg(short, long)]
    pretty_print: bool,
    /// Print file names without their folders
    #[arg(short = 's', long, overrides_with = "relativenames")]
    basenames: bool,
    /// Print file names without the folder that they were compiled in
    #[arg(long)]
    relativenames: bool,
    /// Take split DWARF from this package
    #[arg(long, value_name = "FILE")]
    dwp: Option<PathBuf>,
    /// Print each field on a line of its own
    #[arg(long)]
    verbose: bool,
    /// Take this off each address
    #[arg(long, value_name = "OFFSET", default_value = "0", value_parser = |text: &str| elfwright_objcopy::parse_number(text.as_bytes()))]
    adjust_vma: u64,
    /// Accepted; these matter for Mach-O and PE only
    #[arg(long = "default-arch", alias = "dsym-hint", value_name = "VALUE")]
    _default_arch: Option<String>,
    /// Accepted; ELF addresses count from zero already, and debug files are always searched for
    #[arg(long = "relative-address", alias = "debuginfod")]
    _relative_address: bool,
    /// Copy standard input, and replace its symbolizer markup with names
    #[arg(long, conflicts_with = "queries")]
    filter_markup: bool,
    /// Whether --filter-markup keeps the colours of its input
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_value = "auto", default_missing_value = "always")]
    color: Colour,
    #[command(flatten)]
    cache_size: CacheSize,
    #[command(flatten)]
    search: SearchOptions,
    /// Print the version
    #[arg(short = 'v', long, action = clap::ArgAction::Version)]
    version: (),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FunctionNames {
    None,
    Short,
    Linkage,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Style {
    Llvm,
    Gnu,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Colour {
    Auto,
    Always,
    Never,
}

pub(super) fn run(arguments: &[OsString]) -> Result<ExitCode> {
    serve(&[&options_in("LLVM_SYMBOLIZER_OPTS"), arguments].concat(), Radix::AsInC)
}

/// llvm-addr2line is llvm-symbolizer with other defaults.
pub(super) fn run_as_addr2line(arguments: &[OsString]) -> Result<ExitCode> {
    let defaults = ["--output-style=GNU", "--functions=none", "--no-inlines", "--no-demangle"];
    let options = options_in("LLVM_ADDR2LINE_OPTS");
    serve(&[&defaults.map(OsString::from)[..], &options, arguments].concat(), Radix::Hex)
}

/// A sanitizer starts its symbolizer itself, so this is the only way to give it options.
fn options_in(variable: &str) -> Vec<OsString> {
    response_file::split(std::env::var_os(variable).unwrap_or_default().as_bytes())
}

fn serve(arguments: &[OsString], radix: Radix) -> Result<ExitCode> {
    let args: Args = parse_as(
        "llvm-symbolizer",
        elfwright_objcopy::expand_response_files(arguments)?
            .into_iter()
            .map(with_two_dashes)
            .collect(),
    );
    crate::descriptors::allow_many();
    let mut modules =
        Modules::new(args.search.locator()?, args.cache_size.share_out(), args.dwp.as_deref());
    if args.filter_markup {
        return markup::filter(&args, modules).map(|()| ExitCode::SUCCESS);
    }
    let default =
        args.obj.as_deref().map(Module::Path).or(args.build_id.as_deref().map(Module::BuildId));
    lookup::for_each_batch(&args.queries, Request::Line, |lines| {
        let mut replies: Vec<_> =
            lines.iter().map(|line| Reply::unanswered(line, default, radix)).collect();
        let mut positions: HashMap<Module, Vec<usize>> = HashMap::new();
        for (position, reply) in replies.iter().enumerate() {
            if let Some(query) = &reply.query {
                positions.entry(query.module).or_default().push(position);
            }
        }
        for (module, positions) in positions {
            match modules.open(module) {
                Ok(symbolizer) => args.answer(&symbolizer, &positions, &mut replies),
                Err(error) => positions
                    .iter()
                    .for_each(|&position| replies[position].error = Some(error.clone())),
            }
        }
        args.print(replies)
    })?;
    Ok(ExitCode::SUCCESS)
}

/// LLVM's tools take `-demangle=false` for `--demangle=false`, and pprof relies on that.
fn with_two_dashes(argument: OsString) -> OsString {
    let after_dash = argument.to_str().and_then(|text| text.strip_prefix('-')).unwrap_or_default();
    let name = after_dash.split_once('=').map_or(after_dash, |(name, _value)| name);
    // The first two tests spare most arguments the cost of building the table of options.
    if name.len() > 2 && !name.starts_with('-') && is_long_option(name) {
        return OsString::from_iter(["-".as_ref(), argument.as_os_str()]);
    }
    argument
}

fn is_long_option(name: &str) -> bool {
    Args::command().get_arguments().any(|option| {
        let aliases = option.get_all_aliases().unwrap_or_default();
        option.get_long() == Some(name) || aliases.contains(&name)
    })
}

impl Args {
    fn print(&self, replies: Vec<Reply>) -> Result<()> {
        match self.output_style {
            Style::Json if !self.queries.is_empty() => {
                lookup::print_all(vec![replies], |page, replies| {
                    let all: Vec<_> = replies.iter().map(|reply| self.json(reply)).collect();
                    page.json_line(&all);
                })
            }
            Style::Json => {
                lookup::print_all(replies, |page, reply| page.json_line(&self.json(reply)))
            }
            Style::Llvm | Style::Gnu => {
                lookup::print_all(replies, |page, reply| self.text(page, reply))
            }
        }
    }
}
