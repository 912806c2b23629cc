use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::Context;
use clap::Parser;
use elfwright_bpf::{CompileCommand, Compiler, Error};
use elfwright_elf::response_file;

use super::options::BuildOptions;
use crate::terminal;
use crate::verbs::shown;

const LINK_NAME: &str = "bpf-clang";
const OPTIONS: &str = "ELFWRIGHT_BPF_OPTIONS";

/// Stand in for clang: build what it would compile for BPF, and pass all else on to it
#[derive(clap::Args)]
#[command(after_help = "\
A link to elfwright whose name ends in bpf-clang does the same.

Environment:
  ELFWRIGHT_CLANG        The compiler to run [default: $CLANG, clang, or the newest clang-NN]
  ELFWRIGHT_BPF_OPTIONS  Options of `bpf build`, such as '--kernel 6.12 --quiet'

Examples:
  elfwright bpf cc -target bpf -O2 -g -c probe.bpf.c -o probe.bpf.o
  make CLANG='elfwright bpf cc ccache clang-19'")]
pub(crate) struct Args {
    /// Clang's own command line, which may start with the compiler to run
    #[arg(value_name = "CLANG ARGS", allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

#[derive(Parser)]
#[command(name = OPTIONS, no_binary_name = true)]
struct FromEnvironment {
    #[command(flatten)]
    options: BuildOptions,
}

/// Runs a whole command line that calls for `bpf cc`, so that no argument of clang's is taken for one
/// of ours. Returns `None` if it calls for something else, or only for help.
pub(crate) fn run_as_clang(command_line: &[OsString]) -> Option<anyhow::Result<ExitCode>> {
    let arguments = match command_line {
        [program, arguments @ ..] if program.as_bytes().ends_with(LINK_NAME.as_bytes()) => {
            arguments
        }
        [_, group, verb, arguments @ ..] if group == "bpf" && verb == "cc" => {
            let wants_help = matches!(arguments, [only] if only == "--help" || only == "-h");
            (!wants_help).then_some(arguments)?
        }
        _ => return None,
    };
    elfwright_elf::signals::clean_up_on_signals();
    Some(Args { arguments: arguments.to_vec() }.run())
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (clang, arguments) = split_off_compiler(&self.arguments);
        let read = |file: &Path| fs::read(file).with_context(|| shown(file));
        let command = CompileCommand::parse(&response_file::expand(arguments, read)?);
        let Some(CompileCommand { files, flags }) = command.filter(|_| !Compiler::is_nested())
        else {
            let compiler = Compiler::named(&clang);
            let cause = compiler.command().args(arguments).exec();
            return Err(Error::Clang { path: compiler.program().into(), cause }.into());
        };
        let words = env::var(OPTIONS).unwrap_or_default();
        let FromEnvironment { options } = FromEnvironment::parse_from(words.split_whitespace());
        let mut any_failed = false;
        for (source, output) in files {
            any_failed |=
                options.build([source, output, clang.clone()], flags.clone())?.report.is_none();
        }
        Ok(terminal::exit_code(any_failed))
    }
}

/// The compiler that the first arguments or the environment name, and the arguments for it.
fn split_off_compiler(arguments: &[OsString]) -> (PathBuf, &[OsString]) {
    let is_compiler = |word: &&OsString| {
        let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-' || it == '.');
        !word.as_bytes().starts_with(b"-") && (name.ends_with("clang") || name.ends_with("ccache"))
    };
    let (named, rest) = arguments.split_at(arguments.iter().take_while(is_compiler).count());
    if !named.is_empty() {
        return (named.join(OsStr::new(" ")).into(), rest);
    }
    // A Makefile passes its own CLANG on, and that may be this very program.
    let is_other = |value: &OsString| {
        let text = value.to_string_lossy();
        let is_link = text.split_whitespace().any(|word| word.ends_with(LINK_NAME));
        !value.is_empty() && !is_link && !text.contains("bpf cc")
    };
    let mut values = ["ELFWRIGHT_CLANG", "CLANG"].into_iter().filter_map(env::var_os);
    (values.find(is_other).unwrap_or("clang".into()).into(), rest)
}
