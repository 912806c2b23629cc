use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use elfwright_elf::Printable;
use elfwright_locate::Locator;
use elfwright_symbolize::{
    Answer, FileAddress, JsonAnswer, Process, Reason, RuntimeAddress, Symbolizer,
};
use elfwright_symbolize::{ProfileError, ProfileSummary, UnnamedLocations, symbolize_profile};
use serde::Serialize;

use crate::lookup::{self, Page, SearchOptions, hex_address};
use crate::terminal::{self, ResultFormat, count};

/// Turn addresses into functions, files and lines
#[derive(clap::Args)]
#[command(
    override_usage = "\
elfwright symbolize [OPTIONS] FILE [ADDRESS]...
       elfwright symbolize [OPTIONS] --pid PID [ADDRESS]...
       elfwright symbolize [OPTIONS] --profile IN -o OUT",
    after_help = "\
Addresses are hexadecimal. Without any, they are read from standard input.
With --json, each answer is one line.

Examples:
  elfwright symbolize app 0x1139
  elfwright symbolize --pid 4242 --json < addresses
  elfwright symbolize --profile cpu.pb.gz -o named.pb.gz"
)]
pub(crate) struct Args {
    /// The file, unless --pid is given; then the addresses
    #[arg(value_name = "FILE|ADDRESS", required_unless_present_any = ["pid", "profile"])]
    arguments: Vec<OsString>,

    /// Take run-time addresses of this process, and search within its root
    #[arg(long)]
    pid: Option<u32>,

    /// Name the locations of a pprof profile
    #[arg(long, value_name = "IN", requires = "output", conflicts_with_all = ["pid", "arguments"])]
    profile: Option<PathBuf>,

    /// Where that profile goes
    #[arg(short, long, value_name = "OUT", requires = "profile")]
    output: Option<PathBuf>,

    /// Leave C++ and Rust names as the linker has them
    #[arg(long)]
    no_demangle: bool,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    format: ResultFormat,
}

/// What is printed for one word of the input.
struct Reply<'a> {
    answer: Answer,
    /// With `--pid`: the file, and the address in it.
    place: Option<(&'a Path, FileAddress)>,
}

impl From<Answer> for Reply<'_> {
    fn from(answer: Answer) -> Self {
        Self { answer, place: None }
    }
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let locator = self.search.locator()?;
        match (&self.profile, &self.output, self.pid) {
            (Some(profile), Some(output), _) => self.fill_profile(profile, output, &locator),
            (_, _, Some(pid)) => self.answer_for_process(pid, &locator),
            _ => self.answer_for_file(&locator),
        }
    }

    fn answer_for_file(&self, locator: &Locator) -> Result<ExitCode> {
        let (file, words) = self.arguments.split_first().expect("clap requires the file");
        let symbolizer = Symbolizer::open(file, locator)?;
        let code = self.answer_words(words, FileAddress, |addresses| {
            symbolizer.symbolize_all(addresses).into_iter().map(Reply::from).collect()
        });
        // Freeing its many small tables would take a tenth of the run.
        std::mem::forget(symbolizer);
        code
    }

    fn answer_for_process(&self, pid: u32, locator: &Locator) -> Result<ExitCode> {
        let process = Process::open(pid, locator)?;
        self.answer_words(&self.arguments, RuntimeAddress, |addresses| {
            let replies = process.symbolize_all(addresses).into_iter().map(|found| Reply {
                answer: found.answer,
                place: found.place.map(|(module, address)| (module.path(), address)),
            });
            replies.collect()
        })
    }

    /// Prints a reply to each word of `arguments`, or else of standard input.
    fn answer_words<'a, Address>(
        &self,
        arguments: &[OsString],
        to_address: fn(u64) -> Address,
        ask: impl Fn(&[Address]) -> Vec<Reply<'a>>,
    ) -> Result<ExitCode> {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let mut any_bad = false;
        lookup::for_each_batch(&arguments, |lines| {
            let words: Vec<_> = lines.iter().flat_map(|line| line.split_whitespace()).collect();
            let numbers: Vec<_> = words.iter().map(|word| hex_address(word)).collect();
            let addresses: Vec<_> = numbers.iter().flatten().copied().map(to_address).collect();
            any_bad |= addresses.len() < words.len();

            let mut answered = ask(&addresses).into_iter();
            let replies = numbers.iter().map(|number| match number {
                Some(_) => answered.next().expect("each address has its reply"),
                None => Answer::from(Reason::NotAnAddress).into(),
            });
            lookup::print_all(words.into_iter().zip(replies).collect(), |page, (word, reply)| {
                if self.format.is_json() {
                    self.print_json(page, word, reply);
                } else {
                    self.print_text(page, word, reply);
                }
            })
        })?;
        Ok(terminal::exit_code(any_bad))
    }

    fn print_text(&self, page: &mut Page, word: &str, Reply { answer, place }: &Reply) {
        page.name("", word);
        if let Some((path, address)) = place {
            write!(page, " ({}+{address:#x})", Printable::path(path));
        }
        if answer.frames.is_empty() {
            writeln!(page, ": ??");
        }
        for (depth, frame) in answer.frames.iter().enumerate() {
            let name = frame.readable_function(lookup::demangler(!self.no_demangle));
            let lead = if depth == 0 { ": " } else { "  inlined in " };
            page.name(lead, name.as_deref().unwrap_or("??"));
            if let Some(file) = &frame.file {
                page.name(" at ", file);
                // A column means nothing without its line.
                for number in [frame.line, frame.column].into_iter().take_while(|&it| it != 0) {
                    page.name(":", itoa::Buffer::new().format(number));
                }
            }
            writeln!(page);
        }
        if let Some(reason) = &answer.reason {
            writeln!(page, "  why: {reason}");
        }
    }

    fn print_json(&self, page: &mut Page, word: &str, Reply { answer, place }: &Reply) {
        let mut json = JsonAnswer::new(word, answer, lookup::demangler(!self.no_demangle));
        if let Some((path, address)) = *place {
            json = json.in_module(path, address);
        }
        page.json_line(&json);
    }

    fn fill_profile(&self, profile: &Path, output: &Path, locator: &Locator) -> Result<ExitCode> {
        let results = self.format.beside([output]);
        match symbolize_profile(profile, output, locator) {
            Ok(summary) => results.print(&Filled(summary))?,
            // Unwrapped, so that a closed pipe is seen for what it is.
            Err(ProfileError::File(error)) => return Err(error.into()),
            Err(error) => return Err(error.into()),
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
#[serde(transparent)]
struct Filled(ProfileSummary);

impl fmt::Display for Filled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ProfileSummary { named, named_before, unnamed } = &self.0;
        writeln!(f, "named {}; {named_before} had names already", count(*named, "location"))?;
        for UnnamedLocations { file, locations, reason } in unnamed {
            writeln!(f, "{file}: {} left: {reason}", count(*locations, "location"))?;
        }
        Ok(())
    }
}
