//! Runs a link again, from a case that may be a stranger's.

mod arguments;
mod mirror;
mod plugin;
mod verdict;

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use arguments::Confined;
use elfwright_elf::Input;
use elfwright_elf::signals::{self, Victim};
use mirror::Mirror;
use plugin::Plugin;
pub use verdict::{Cause, Verdict};

use crate::command::{Argument, ArgumentKind, CommandLine, response};
use crate::error::IoContext;
use crate::format::environment;
use crate::format::manifest::{Manifest, shell_status};
use crate::inputs::{Inputs, Machine};
use crate::linker::Family;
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
    source: &'a Path,
    manifest: &'a Manifest,
    linker: Linker,
    mirror: Mirror,
    arguments: Vec<OsString>,
    environment: Vec<(&'static str, OsString)>,
    output: PathBuf,
    distrusted: Vec<String>,
    has_gcc_lto: bool,
}

impl Case {
    /// Unpacks `link` under `scratch`, unless it is a case folder already.
    pub fn open(link: Link, scratch: &Path, limit: SizeLimit) -> Result<Self> {
        let manifest = link.manifest()?;
        let unpacked =
            link.folder().is_none().then(|| TempFolder::new(scratch, 0o700)).transpose()?;
        unpacked.iter().try_for_each(|folder| link.unpack(&manifest, folder.path(), limit))?;
        let folder = unpacked.as_ref().map_or(link.source(), TempFolder::path);
        let folder = folder.canonicalize().cannot("find", folder)?;
        Ok(Self { link, manifest, folder, _unpacked: unpacked })
    }

    /// The installed linker that is most like the one that was recorded.
    pub fn find_linker(&self) -> Result<Linker> {
        Linker::like(&self.manifest.linker)
    }

    /// Lays the link out in a temp folder under `scratch`, with a command line that stays in it.
    pub fn stage(&self, trust: Trust, scratch: &Path) -> Result<Staged<'_>> {
        let manifest = &self.manifest;
        let mut line = manifest.command();
        if !line.is_link() {
            return Err(Error::damaged(self.link.source(), "its command is not an ELF link"));
        }
        let inputs = Inputs::find(&line, &self.folder, &manifest.directory, None)?;
        line.arguments.extend_from_slice(&inputs.implied);
        let mut mirror = Mirror::build(inputs, &manifest.directory, scratch)?;
        let confined = arguments::confine(&line, &mut mirror, trust);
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

        let words = plugin.arguments.iter().chain(&confined.arguments).flat_map(Argument::words);
        let mut arguments: Vec<_> = words.collect();
        if arguments.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_LINE {
            let path = mirror.scratch().join(".arguments");
            create_file(&path, response::line(arguments))?;
            arguments = vec![OsString::from_iter(["@".as_ref(), path.as_os_str()])];
        }

        let environment = environment::for_linker(manifest)
            .chain(plugin.environment)
            .chain([("TMPDIR", mirror.scratch().into())]);
        Ok(Replay {
            source: case.link.source(),
            manifest,
            linker: linker.clone(),
            arguments,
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

    /// The command for a build of its linker, which writes its output in the temp folder.
    pub(crate) fn command_for(&self, variant: &Linker) -> Command {
        let mut command = variant.command();
        command
            .args(&self.arguments)
            .args(&variant.flags)
            .current_dir(self.mirror.working_directory());
        environment::clear(&mut command);
        command.envs(self.environment.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        self.manifest
    }

    /// What its inputs are for.
    pub(crate) fn machine(&self) -> Option<Machine> {
        self.mirror.inputs.machine
    }

    pub(crate) fn output(&self) -> &Path {
        &self.output
    }

    pub(crate) fn scratch(&self) -> PathBuf {
        self.mirror.scratch()
    }

    /// Links, and if that works, writes `output`. All that the linker says goes to standard error.
    pub fn run(&self, output: &Path) -> Result<Verdict> {
        let target = target_apart_from(self.source, output)?;
        let mut command = self.command_for(&self.linker);
        let wait = |mut linker: Child| linker.wait();
        let status = signals::supervise(command.stdout(io::stderr()), Victim::Process, wait);
        let status = status.cannot("run", self.linker.path())?;
        signals::check()?;
        if !status.success() {
            let as_recorded = self.manifest.status.is_some_and(|status| status != 0);
            return Ok(Verdict::Failed { status: shell_status(status), as_recorded });
        }
        let linked = self.open_output()?;
        let verdict = self.judge(&linked)?;
        elfwright_elf::Output::stage_data(linked.data(), target, linked.metadata().mode() & 0o777)?
            .commit()?;
        Ok(verdict)
    }

    pub(crate) fn open_output(&self) -> Result<Input> {
        if !self.output.is_file() {
            return Err(Error::Tool("the linker exited with 0 and wrote no output".into()));
        }
        Ok(Input::open(&self.output)?)
    }
}
