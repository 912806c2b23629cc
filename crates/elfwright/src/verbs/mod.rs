//! One module for each native verb: its arguments, and how its result is shown.

pub(crate) mod bpf;
mod completions;
mod compress;
mod debug_options;
mod extract;
mod inspect;
mod install_links;
pub(crate) mod link;
mod man_pages;
mod merge;
mod publish;
mod serve;
mod shrink;
mod shrinkage;
mod split;
mod store;
mod summary;
mod symbolize;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use crate::dropin::{DropIn, Tool};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Verb {
    Split(split::Args),
    Extract(extract::Args),
    Compress(compress::Args),
    Shrink(shrink::Args),
    Merge(merge::Args),
    Inspect(inspect::Args),
    Symbolize(symbolize::Args),
    #[command(subcommand)]
    Link(link::Verb),
    #[command(subcommand)]
    Bpf(bpf::Verb),
    Publish(publish::Args),
    Serve(serve::Args),
    #[command(subcommand)]
    Store(store::Verb),
    /// Stand in for GNU objcopy and llvm-objcopy
    Objcopy(Foreign),
    /// Stand in for GNU strip and llvm-strip
    Strip(Foreign),
    /// Stand in for elfutils' strip
    EuStrip(Foreign),
    /// Stand in for dwz
    Dwz(Foreign),
    /// Stand in for GNU addr2line
    Addr2line(Foreign),
    /// Stand in for llvm-symbolizer
    LlvmSymbolizer(Foreign),
    InstallLinks(install_links::Args),
    Completions(completions::Args),
    ManPages(man_pages::Args),
}

// A drop-in reads its own arguments. A doc comment here would replace the summary of each.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Foreign {
    /// As for the other tool; --help lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Verb {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        if !matches!(self, Self::Link(_) | Self::Bpf(_)) {
            crate::descriptors::allow_many();
        }
        // The server has a handler of its own, and a signal must not wait for a recorded build.
        use link::Verb::{Record, Wrapper};
        if !matches!(self, Self::Serve(_) | Self::Link(Record(_) | Wrapper(_))) {
            elfwright_elf::signals::clean_up_on_signals();
        }
        match self {
            Self::Split(args) => args.run(),
            Self::Extract(args) => args.run(),
            Self::Compress(args) => args.run(),
            Self::Shrink(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Inspect(args) => args.run(),
            Self::Bpf(verb) => verb.run(),
            Self::Publish(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Store(verb) => verb.run(),
            Self::Objcopy(args) => DropIn::Editor(Tool::Objcopy).run(&args.arguments),
            Self::Strip(args) => DropIn::Editor(Tool::Strip).run(&args.arguments),
            Self::EuStrip(args) => DropIn::Editor(Tool::EuStrip).run(&args.arguments),
            Self::Dwz(args) => DropIn::Dwz.run(&args.arguments),
            Self::Symbolize(args) => args.run(),
            Self::Addr2line(args) => DropIn::Addr2line.run(&args.arguments),
            Self::LlvmSymbolizer(args) => DropIn::LlvmSymbolizer.run(&args.arguments),
            Self::InstallLinks(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::ManPages(args) => args.run(),
            Self::Link(verb) => verb.run(),
        }
    }
}

/// The whole command line, with the options that the drop-ins parse for themselves.
fn described() -> clap::Command {
    let native = <crate::Cli as clap::CommandFactory>::command();
    let jobs: Vec<_> = native.get_arguments().filter(|it| it.is_global_set()).cloned().collect();
    // -j is passed down verb by verb, as it means something else to the drop-ins.
    native.mut_args(|argument| argument.global(false)).mut_subcommands(|verb| {
        let Some(tool) = DropIn::ALL.into_iter().find(|tool| tool.name() == verb.get_name()) else {
            return verb.args(&jobs);
        };
        tool.describe().name(tool.name()).about(verb.get_about().cloned().unwrap_or_default())
    })
}

/// A path for a result. JSON has no bytes, so text and JSON both escape what is not printable.
fn shown(path: &Path) -> String {
    elfwright_elf::Printable::path(path).to_string()
}
