use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use elfwright_elf::Printable;
use elfwright_locate::Locator;
use elfwright_symbolize::{
    Answer, Process, ProfileError, ProfileSummary, Symbolizer, symbolize_profile,
};
use serde::Serialize;

use super::shown;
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

/// One word of the input.
struct Entry<'a> {
    word: &'a str,
    /// `None` if the word is not an address.
    answer: Option<Answer>,
    /// With `--pid`: the file, and the address in it.
    place: Option<(&'a Path, u64)>,
}

type Answered<'a> = (Answer, Option<(&'a Path, u64)>);

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let locator = self.search.locator()?;
        if let (Some(profile), Some(output)) = (&self.profile, &self.output) {
            return self.fill_profile(profile, output, &locator);
        }
        let Some(pid) = self.pid else {
            let symbolizer = Symbolizer::open(&self.arguments[0], &locator)?;
            let code = self.serve(&self.arguments[1..], |addresses| {
                symbolizer
                    .symbolize_all(addresses)
                    .into_iter()
                    .map(|answer| (answer, None))
                    .collect()
            });
            // Freeing its many small tables would take a tenth of the run.
            std::mem::forget(symbolizer);
            return code;
        };
        let process = Process::open(pid, &locator)?;
        self.serve(&self.arguments, |addresses| {
            let answers = process.symbolize_all(addresses).into_iter();
            answers
                .map(|found| {
                    (found.answer, found.place.map(|(module, address)| (module.path(), address)))
                })
                .collect()
        })
    }

    fn serve<'a>(
        &self,
        arguments: &[OsString],
        ask: impl Fn(&[u64]) -> Vec<Answered<'a>>,
    ) -> Result<ExitCode> {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let mut any_bad = false;
        lookup::for_each_batch(&arguments, |lines| {
            let words: Vec<_> = lines
                .iter()
                .flat_map(|line| line.split_whitespace())
                .map(|word| (word, hex_address(word)))
                .collect();
            let mut answers =
                ask(&words.iter().filter_map(|&(_, address)| address).collect::<Vec<_>>())
                    .into_iter();
            let entry = |(word, address): (_, Option<u64>)| {
                let (answer, place) = address.and_then(|_| answers.next()).unzip();
                any_bad |= answer.is_none();
                Entry { word, answer, place: place.flatten() }
            };
            let entries: Vec<_> = words.into_iter().map(entry).collect();
            lookup::print_all(entries, |page, entry| {
                if self.format.is_json() { self.json(page, entry) } else { self.text(page, entry) }
            })
        })?;
        Ok(terminal::exit_code(any_bad))
    }

    fn name(&self, name: Option<&Arc<str>>) -> Option<Arc<str>> {
        name.map(|name| if self.no_demangle { name.clone() } else { lookup::demangled(name) })
    }

    fn text(&self, page: &mut Page, Entry { word, answer, place }: &Entry) {
        page.name("", word);
        if let Some((path, address)) = place {
            write!(page, " ({}+{address:#x})", Printable::path(path));
        }
        let Some(answer) = answer else { return writeln!(page, ": ??\n  why: {NOT_AN_ADDRESS}") };
        if answer.frames.is_empty() {
            writeln!(page, ": ??");
        }
        for (depth, frame) in answer.frames.iter().enumerate() {
            let name = self.name(frame.function.as_ref());
            let lead = if depth == 0 { ": " } else { "  inlined in " };
            page.name(lead, name.as_deref().unwrap_or("??"));
            if let Some(file) = &frame.file {
                page.name(" at ", file);
                for number in
                    [frame.line, frame.column].into_iter().take_while(|&number| number != 0)
                {
                    page.name(":", itoa::Buffer::new().format(number));
                }
            }
            writeln!(page);
        }
        if let Some(reason) = &answer.reason {
            writeln!(page, "  why: {reason}");
        }
    }

    fn json(&self, page: &mut Page, Entry { word, answer, place }: &Entry) {
        let frames = answer.iter().flat_map(|answer| &answer.frames);
        let names: Vec<_> =
            frames.clone().map(|frame| self.name(frame.function.as_ref())).collect();
        let known = |number: u32| Some(number).filter(|&number| number != 0);
        let frames = frames.zip(&names).map(|(frame, name)| JsonFrame {
            function: name.as_deref(),
            linkage_name: frame.function.as_deref(),
            file: frame.file.as_deref(),
            line: known(frame.line),
            column: known(frame.column),
        });
        let reason = match answer {
            Some(answer) => answer
                .reason
                .as_ref()
                .map(|reason| JsonReason { code: reason.code(), message: reason.to_string() }),
            None => Some(JsonReason { code: "not_an_address", message: NOT_AN_ADDRESS.into() }),
        };
        let (module, module_address) =
            place.map(|(path, address)| (shown(path), format!("{address:#x}"))).unzip();
        page.json_line(&JsonAnswer {
            address: word,
            module,
            module_address,
            frames: frames.collect(),
            reason,
        });
    }

    fn fill_profile(&self, profile: &Path, output: &Path, locator: &Locator) -> Result<ExitCode> {
        let results = self.format.beside([output]);
        let ProfileSummary { named_before, named, unnamed } =
            match symbolize_profile(profile, output, locator) {
                // As itself, so that a closed pipe is seen for what it is.
                Err(ProfileError::File(error)) => return Err(error.into()),
                other => other?,
            };
        let unnamed = unnamed.into_iter().map(|(file, reason, locations)| Unnamed {
            file,
            locations,
            reason: JsonReason { code: reason.code(), message: reason.to_string() },
        });
        results.print(&Filled { named, named_before, unnamed: unnamed.collect() })?;
        Ok(ExitCode::SUCCESS)
    }
}

const NOT_AN_ADDRESS: &str = "it is not a hexadecimal address";

#[derive(Serialize)]
struct JsonAnswer<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_address: Option<String>,
    frames: Vec<JsonFrame<'a>>,
    reason: Option<JsonReason>,
}

#[derive(Serialize)]
struct JsonFrame<'a> {
    function: Option<&'a str>,
    linkage_name: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

#[derive(Serialize)]
struct JsonReason {
    code: &'static str,
    message: String,
}

#[derive(Serialize)]
struct Filled {
    named: usize,
    named_before: usize,
    unnamed: Vec<Unnamed>,
}

#[derive(Serialize)]
struct Unnamed {
    file: String,
    locations: usize,
    reason: JsonReason,
}

impl fmt::Display for Filled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "named {}; {} had names already",
            count(self.named, "location"),
            self.named_before
        )?;
        for Unnamed { file, locations, reason } in &self.unnamed {
            writeln!(f, "{file}: {} left: {}", count(*locations, "location"), reason.message)?;
        }
        Ok(())
    }
}
