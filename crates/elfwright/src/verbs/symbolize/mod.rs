mod addresses;
mod log;
mod profile;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use addresses::Printer;
use anyhow::Result;
use elfwright_symbolize::{
    FileAddress, FileOffset, Kernel, LoggedKernel, ModuleCache, PlacedAnswer, Position, Process,
    RuntimeAddress, symbolize_positions,
};

use crate::lookup::{self, CacheSize, SearchOptions, SearchedFile};
use crate::terminal::{self, ResultFormat};

/// Turn addresses into functions, files and lines
#[derive(clap::Args)]
#[command(
    override_usage = "\
elfwright symbolize [OPTIONS] FILE [ADDRESS]...
       elfwright symbolize [OPTIONS] (--pid PID | --kernel | --build-id ID) [ADDRESS]...
       elfwright symbolize [OPTIONS] --profile IN -o OUT
       elfwright symbolize [OPTIONS] --log [FILE]",
    after_help = "\
Addresses are hexadecimal. Without any, they are read from standard input.
With --json, each answer is one line.

Examples:
  elfwright symbolize app 0x1139
  elfwright symbolize --pid 4242 --json < addresses
  elfwright symbolize --kernel 0xffffffff81200010
  elfwright symbolize --profile cpu.pb.gz -o named.pb.gz
  dmesg | elfwright symbolize --log"
)]
pub(crate) struct Args {
    /// The file, unless an option says where the addresses are; then the addresses
    #[arg(value_name = "FILE|ADDRESS",
          required_unless_present_any = ["pid", "kernel", "kallsyms", "build_id", "profile", "log"])]
    arguments: Vec<OsString>,

    /// Take run-time addresses of this process, and search within its root
    #[arg(long, conflicts_with_all = ["build_id", "profile", "log"])]
    pid: Option<u32>,

    /// Take addresses of the running kernel; with --log, the log is this kernel's
    #[arg(long, conflicts_with_all = ["build_id", "profile"])]
    kernel: bool,

    /// Take the kernel's symbols from FILE, not from /proc/kallsyms
    #[arg(long, value_name = "FILE", conflicts_with_all = ["build_id", "log"])]
    kallsyms: Option<PathBuf>,

    /// Take the kernel's lines from FILE, and do not search for it
    #[arg(long, value_name = "FILE", conflicts_with = "build_id")]
    vmlinux: Option<PathBuf>,

    /// Take addresses in the build with this ID; with --log, it is the kernel's
    #[arg(long, value_name = "ID", value_parser = build_id, conflicts_with = "profile")]
    build_id: Option<Box<[u8]>>,

    /// Read offsets in the file, not addresses
    #[arg(long, alias = "file-offset", conflicts_with_all = ["pid", "kernel", "kallsyms", "profile", "log"])]
    file_offsets: bool,

    /// Name the locations of a pprof profile
    #[arg(long, value_name = "IN", requires = "output", conflicts_with_all = ["log", "arguments"])]
    profile: Option<PathBuf>,

    /// Where that profile goes
    #[arg(short, long, value_name = "OUT", requires = "profile")]
    output: Option<PathBuf>,

    /// Copy FILE or standard input, and add names to the frames of its crash reports
    #[arg(long, conflicts_with = "json")]
    log: bool,

    /// Leave C++ and Rust names as the linker has them
    #[arg(long)]
    no_demangle: bool,

    #[command(flatten)]
    cache_size: CacheSize,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    format: ResultFormat,
}

fn build_id(text: &str) -> Result<Box<[u8]>, &'static str> {
    let id = hex::decode(text).ok().filter(|id| !id.is_empty());
    id.map(Box::from).ok_or("it must be pairs of hexadecimal digits")
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let locator = self.search.locator()?;
        let cache = lookup::lasting_cache(&locator, self.cache_size.share_out());
        let demangler = lookup::demangler(!self.no_demangle);
        let printer = Printer { is_json: self.format.is_json(), demangler };

        if let Some((input, output)) = self.profile.as_ref().zip(self.output.as_ref()) {
            profile::fill(input, output, &cache, &self.kernel(&cache)?, &self.format)
        } else if self.log {
            let path = match &self.arguments[..] {
                [] => None,
                [path] => Some(path.as_ref()).filter(|&path| path != "-"),
                _ => terminal::wrong_call("--log takes one file"),
            };
            log::copy_with_names(path, &cache, self.logged_kernel(), demangler)
        } else if let Some(pid) = self.pid {
            self.answer_for_process(pid, &cache, &printer)
        } else if self.kernel || self.kallsyms.is_some() {
            let kernel = self.kernel(&cache)?;
            printer.answer(&self.arguments, RuntimeAddress, |asked| kernel.symbolize_all(asked))
        } else if let Some(id) = &self.build_id {
            let position = |number| match self.file_offsets {
                true => Position::Offset(FileOffset(number)),
                false => Position::Address(FileAddress(number)),
            };
            printer.answer(&self.arguments, position, |asked| cache.symbolize_build(id, asked))
        } else if self.vmlinux.is_some() {
            terminal::wrong_call("--vmlinux goes with --kernel, --pid, --profile or --log")
        } else {
            let (file, words) = self.arguments.split_first().expect("clap requires the file");
            self.answer_for_file(SearchedFile::open(file.as_ref(), locator)?, words, &printer)
        }
    }

    fn kernel(&self, cache: &ModuleCache) -> Result<Kernel> {
        let kernel = match &self.kallsyms {
            Some(path) => Kernel::from_kallsyms(path, cache)?,
            None => Kernel::running(cache),
        };
        Ok(match self.vmlinux.clone() {
            Some(path) => kernel.with_vmlinux(path),
            None => kernel,
        })
    }

    fn logged_kernel(&self) -> LoggedKernel {
        match (&self.vmlinux, &self.build_id) {
            (Some(path), _) => LoggedKernel::Vmlinux(path.clone()),
            (_, Some(id)) => LoggedKernel::Build(id.to_vec()),
            _ if self.kernel => LoggedKernel::Running,
            _ => LoggedKernel::Unknown,
        }
    }

    fn answer_for_file(
        &self,
        mut file: SearchedFile,
        words: &[OsString],
        printer: &Printer,
    ) -> Result<ExitCode> {
        if self.file_offsets {
            let position = |offset| Position::Offset(FileOffset(offset));
            return printer.answer(words, position, |asked| {
                symbolize_positions(file.for_next_batch(), asked)
            });
        }
        printer.answer(words, FileAddress, |asked| {
            let answers = file.for_next_batch().symbolize_all(asked).into_iter();
            answers.map(|answer| PlacedAnswer { answer, ..PlacedAnswer::default() }).collect()
        })
    }

    fn answer_for_process(
        &self,
        pid: u32,
        cache: &ModuleCache,
        printer: &Printer,
    ) -> Result<ExitCode> {
        let mut process = Process::open_in(pid, cache)?.with_kernel(Arc::new(self.kernel(cache)?));
        printer.answer(&self.arguments, RuntimeAddress, |asked| {
            process.refresh();
            let answers = process.symbolize_all(asked).into_iter();
            answers
                .map(|found| PlacedAnswer { answer: found.answer, place: found.details })
                .collect()
        })
    }
}
