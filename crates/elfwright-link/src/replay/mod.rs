//! Runs a link again, from a case that may be a stranger's.

mod arguments;
mod keep;
mod mirror;
mod plugin;
mod side_files;
mod supervise;
mod verdict;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use arguments::Confined;
use elfwright_elf::{Data, Input, Output, Printable, signals};
pub use keep::check_free;
use mirror::Mirror;
use plugin::Plugin;
pub use side_files::SideFiles;
use supervise::{OnSignal, supervise};
pub use verdict::{Cause, Verdict};

use crate::access::Access;
use crate::command::{Argument, ArgumentKind, CommandLine, response};
use crate::compare::Difference;
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::environment;
use crate::format::manifest::{Manifest, shell_status};
use crate::identity::Family;
use crate::inputs::Inputs;
use crate::objects::Lto;
use crate::scratch::{TempFolder, create_file};
use crate::target::target_apart_from;
use crate::{Error, Link, Linker, Result, SizeLimit};

/// A longer command line goes into a response file.
const MAX_LINE: usize = 100 << 10;

/// What a replay may take from its case, besides inputs and plain options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// No code, and no option that might name a file outside the temp folder.
    Nothing,
    /// Its plugins and all its options: the case can then run anything.
    Plugins,
}

/// How to run a link.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunOptions {
    /// When to stop the linker.
    pub timeout: Option<Duration>,
    /// Whether what it says is held back for [`Replay::messages`]. Otherwise it goes to standard error.
    pub holds_messages: bool,
}

/// A link whose files are unpacked.
#[derive(Debug)]
pub struct Case {
    link: Link,
    manifest: Manifest,
    folder: PathBuf,
    _unpacked: Option<TempFolder>,
}

/// A case that is laid out in a temp folder, where its output will be too. Nothing has run yet.
pub struct Staged<'a> {
    case: &'a Case,
    trust: Trust,
    line: CommandLine,
    mirror: Mirror,
    confined: Confined,
}

/// A case that is ready to be run by one linker, any number of times.
pub struct Replay<'a> {
    case: &'a Case,
    linker: Linker,
    mirror: Mirror,
    words: Vec<OsString>,
    /// Holds `words`, if they are too long for a command line.
    response_file: Option<PathBuf>,
    /// The user's own flags and tool, and what a trusted edit asks to have written.
    own_words: Vec<OsString>,
    environment: Vec<(&'static str, OsString)>,
    output: PathBuf,
    distrusted: Vec<String>,
    dropped: Vec<String>,
    has_gcc_lto: bool,
}

impl Case {
    /// Unpacks `link` under `scratch`, unless it is a case folder already.
    pub fn open(link: Link, scratch: &Path, limit: SizeLimit) -> Result<Self> {
        let manifest = link.manifest()?;
        let unpacked =
            link.folder().is_none().then(|| TempFolder::new(scratch, 0o700)).transpose()?;
        unpacked
            .iter()
            .try_for_each(|folder| link.unpack(&manifest, folder.path(), limit, Access::Owner))?;
        let folder = unpacked.as_ref().map_or(link.source(), TempFolder::path);
        let folder = folder.canonicalize().cannot("find", folder)?;
        Ok(Self { link, manifest, folder, _unpacked: unpacked })
    }

    /// The installed linker that is most like the one that was recorded. This runs each candidate,
    /// so keep the answer for the cases that have the same [`Summary::linker`](crate::Summary).
    pub fn find_linker(&self) -> Result<Linker> {
        Linker::like(&self.manifest.linker)
    }

    /// Lays the link out in a temp folder under `scratch`, with a command line that stays in it.
    pub fn stage(&self, trust: Trust, scratch: &Path) -> Result<Staged<'_>> {
        self.stage_line(self.manifest.command(), trust, scratch)
    }

    /// The same, but without any edits to `response.txt`.
    pub fn stage_as_recorded(&self, trust: Trust, scratch: &Path) -> Result<Staged<'_>> {
        let line = self.manifest.command_before_edits().unwrap_or_else(|| self.manifest.command());
        self.stage_line(line, trust, scratch)
    }

    /// The file that the recorded link wrote, if this machine still has it as it was.
    pub fn original_output(&self) -> Option<PathBuf> {
        let (path, recorded) = (self.manifest.output_path(), self.manifest.output?);
        path.metadata().ok().filter(|file| file.is_file() && file.len() == recorded.size)?;
        let content = Content::of(Input::open(&path).ok()?.data()).ok()?;
        (content.fingerprint == recorded).then_some(path)
    }

    /// Writes a file that was made from this case, for no more readers than the case has.
    fn save(&self, content: Data, mode: u32, path: &Path) -> Result<()> {
        let target = target_apart_from(self.link.source(), path)?;
        let mode = self.link.access_in(target.folder()).limit(mode);
        Ok(Output::stage_data(content, target, mode)?.commit()?)
    }

    fn stage_line(
        &self,
        mut line: CommandLine,
        trust: Trust,
        scratch: &Path,
    ) -> Result<Staged<'_>> {
        let manifest = &self.manifest;
        if !line.is_link() {
            return Err(Error::damaged(self.link.source(), "its command is not an ELF link"));
        }
        let inputs = Inputs::find(&line, &self.folder, &manifest.directory, None)?;
        line.arguments.extend_from_slice(&inputs.implied);
        let mut mirror = Mirror::build(inputs, &manifest.directory, scratch)?;
        let recorded = manifest.command_before_edits();
        let confined = arguments::confine(&line, recorded.as_ref(), &mut mirror, trust);
        Ok(Staged { case: self, trust, line, mirror, confined })
    }
}

impl<'a> Staged<'a> {
    /// Adds what `linker` needs. With LTO code, this asks the host's compiler for its plugin.
    pub fn for_linker(self, linker: &Linker) -> Result<Replay<'a>> {
        let Self { case, trust, line, mut mirror, mut confined } = self;
        let manifest = &case.manifest;
        let family = linker.identity().family();
        let plugin = Plugin::choose(manifest, &line, &mut mirror, family, trust)?;
        // gcc's plugin would hand them to the compiler.
        let is_risky = plugin.lto == Some(Lto::Gcc) && trust == Trust::Nothing;
        if is_risky || (plugin.arguments.is_empty() && family != Family::Lld) {
            confined.arguments.retain(|argument| argument.kind != ArgumentKind::PluginOption);
        }

        let asked = [&confined.side_outputs[..], &linker.flags].concat();
        side_files::check_apart_from_inputs(&asked, &confined.output, &mut mirror)?;
        if linker.may_edit_inputs() {
            mirror.detach()?;
        }
        let own_words = [asked, linker.tool.clone()].concat();
        side_files::make_folders_for(&own_words, &mirror.working_directory());
        let dropped = confined.arguments.extract_if(.., |argument| linker.drops(argument));
        let dropped = dropped.map(|argument| argument.text()).collect();

        let words = plugin.arguments.iter().chain(&confined.arguments).flat_map(Argument::words);
        let words: Vec<_> = words.collect();
        let is_long = words.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_LINE;
        let response_file = is_long.then(|| mirror.scratch().join(".arguments"));
        if let Some(path) = &response_file {
            create_file(path, response::line(words.iter().cloned()))?;
        }

        let environment = environment::for_linker(manifest)
            .chain(plugin.environment)
            .chain([("TMPDIR", mirror.scratch().into())]);
        Ok(Replay {
            case,
            linker: linker.clone(),
            words,
            own_words,
            response_file,
            dropped,
            environment: environment.collect(),
            output: mirror.working_directory().join(confined.output),
            mirror,
            distrusted: confined.distrusted,
            has_gcc_lto: plugin.lto == Some(Lto::Gcc),
        })
    }
}

impl Replay<'_> {
    /// The options of the case that were left out for lack of [`Trust`].
    pub fn distrusted(&self) -> &[String] {
        &self.distrusted
    }

    /// The options of the case that its linker goes [`without`](Linker::without).
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// The command for a build of its linker, which writes its output in the temp folder.
    pub(crate) fn command_for(&self, variant: &Linker) -> Command {
        let mut command = variant.command_with_tool();
        match &self.response_file {
            Some(path) => command.arg(OsString::from_iter(["@".as_ref(), path.as_os_str()])),
            None => command.args(&self.words),
        };
        command.args(&variant.flags).current_dir(self.mirror.working_directory());
        environment::clear(&mut command);
        command.envs(self.environment.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.case.manifest
    }

    /// Where the linker writes, in the temp folder.
    pub fn output(&self) -> &Path {
        &self.output
    }

    fn log(&self) -> PathBuf {
        self.mirror.scratch().join(".messages")
    }

    /// Has what `command` says kept for [`messages`](Self::messages).
    pub(crate) fn hold_messages(&self, command: &mut Command) -> Result<()> {
        let path = self.log();
        let log = File::create(&path).cannot("create", &path)?;
        command.stdout(log.try_clone().cannot("open", &path)?).stderr(log);
        Ok(())
    }

    /// The lines that were held back in the last run, escaped for printing.
    pub fn messages(&self) -> Vec<String> {
        let text = fs::read(self.log()).unwrap_or_default();
        let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.map(|line| Printable(line).to_string()).collect()
    }

    /// Links, and if that works, writes `output`. All that the linker says goes to standard error.
    pub fn run(&self, output: &Path) -> Result<Verdict> {
        target_apart_from(self.case.link.source(), output)?;
        let verdict = self.link(RunOptions::default())?;
        if verdict.has_output() {
            self.save_output(output)?;
        }
        Ok(verdict)
    }

    /// Links, and leaves the [`output`](Self::output) in the temp folder.
    pub fn link(&self, options: RunOptions) -> Result<Verdict> {
        let mut command = self.command_for(&self.linker);
        match options.holds_messages {
            true => self.hold_messages(&mut command)?,
            false => drop(command.stdout(io::stderr())),
        }
        let status = match self.linker.tool.is_empty() || options.holds_messages {
            true => supervise(&mut command, options.timeout, OnSignal::Kill),
            false => self.supervise_tool(&mut command, options.timeout),
        };
        let status = status.cannot("run", command.get_program().as_ref())?;
        signals::check()?;
        match status {
            None => Ok(Verdict::TimedOut),
            Some(status) if status.success() => self.judge(&self.open_output()?),
            Some(status) => Ok(Verdict::of_failure(shell_status(status), self.manifest().status)),
        }
    }

    fn supervise_tool(
        &self,
        command: &mut Command,
        timeout: Option<Duration>,
    ) -> io::Result<Option<ExitStatus>> {
        command.stdin(Stdio::inherit());
        if io::stderr().is_terminal() {
            return supervise(command, timeout, OnSignal::Wait);
        }
        // Given a pipe, `perf record` would write its profile there.
        let mut printed = tempfile::tempfile_in(self.mirror.scratch())?;
        let status = supervise(command.stdout(printed.try_clone()?), timeout, OnSignal::Kill)?;
        printed.rewind()?;
        io::copy(&mut printed, &mut io::stderr()).map(|_| status)
    }

    /// Copies the output of the last run to `path`. `-` is standard output.
    pub fn save_output(&self, path: &Path) -> Result<()> {
        let linked = self.open_output()?;
        self.case.save(linked.data(), linked.metadata().mode(), path)
    }

    /// How the output of the last run differs from the ELF file at `earlier`.
    pub fn compare_with(&self, earlier: &Path) -> Result<Difference> {
        Difference::between(Input::open(earlier)?.data(), self.open_output()?.data())
    }

    pub(crate) fn open_output(&self) -> Result<Input> {
        if !self.output.is_file() {
            return Err(Error::Tool("the linker exited with 0 and wrote no output".into()));
        }
        Ok(Input::open(&self.output)?)
    }
}
