//! Runs a link again, from a case that may be a stranger's.

mod arguments;
pub(crate) mod environment;
mod mirror;
mod plugin;
mod verdict;

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use elfwright_elf::Input;
use mirror::Mirror;
use plugin::Plugin;
use tempfile::TempDir;
pub use verdict::{Cause, Verdict};

use crate::command::{Argument, Role, response};
use crate::error::IoContext;
use crate::format::manifest::{Manifest, shell_status};
use crate::format::spool::{save, target_apart_from, temp_folder};
use crate::inputs::{Inputs, Lto, Machine};
use crate::linker::Family;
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
    folder: PathBuf,
    _unpacked: Option<TempDir>,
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
        let unpacked = link.folder().is_none().then(|| temp_folder(scratch, 0o700)).transpose()?;
        unpacked.iter().try_for_each(|folder| link.unpack(folder.path(), limit))?;
        let folder = unpacked.as_ref().map_or(link.source(), TempDir::path);
        let folder = folder.canonicalize().cannot("find", folder)?;
        Ok(Self { link, folder, _unpacked: unpacked })
    }

    /// The installed linker that is most like the one that was recorded.
    pub fn find_linker(&self) -> Result<Linker> {
        Linker::like(&self.link.manifest.linker)
    }

    /// Lays the link out in a temp folder under `scratch`, where its output will be too.
    pub fn prepare(&self, linker: &Linker, trust: Trust, scratch: &Path) -> Result<Replay<'_>> {
        let manifest = &self.link.manifest;
        let mut line = manifest.command();
        if !line.is_link() {
            return Err(Error::damaged(self.link.source(), "its command is not an ELF link"));
        }
        let inputs = Inputs::find(&line, &self.folder, &manifest.directory, None)?;
        line.arguments.extend_from_slice(&inputs.implied);
        let mut mirror = Mirror::build(inputs, &manifest.directory, scratch)?;

        let family = linker.identity().family();
        let plugin = Plugin::choose(manifest, &line, &mut mirror, family, trust)?;
        let mut confined = arguments::confine(&line, &mut mirror, trust);
        // gcc's plugin would hand them to the compiler.
        let is_risky = plugin.lto == Some(Lto::Gcc) && trust == Trust::Nothing;
        if is_risky || (plugin.arguments.is_empty() && family != Family::Lld) {
            confined.arguments.retain(|argument| argument.role != Role::PluginOption);
        }

        let words = plugin.arguments.iter().chain(&confined.arguments).flat_map(Argument::words);
        let mut arguments: Vec<_> = words.collect();
        if arguments.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_LINE {
            let path = mirror.scratch().join(".arguments");
            fs::write(&path, response::line(arguments)).cannot("write", &path)?;
            arguments = vec![OsString::from_iter(["@".as_ref(), path.as_os_str()])];
        }

        let environment = environment::for_linker(manifest)
            .chain(plugin.environment)
            .chain([("TMPDIR", mirror.scratch().into())]);
        Ok(Replay {
            source: self.link.source(),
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

    /// The linker's command, which writes its output in the temp folder.
    pub fn command(&self) -> Command {
        self.command_for(&self.linker)
    }

    /// The same for another build of that linker.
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
        let status =
            self.command().stdout(io::stderr()).status().cannot("run", self.linker.path())?;
        if !status.success() {
            let as_recorded = self.manifest.status.is_some_and(|status| status != 0);
            return Ok(Verdict::Failed { status: shell_status(status), as_recorded });
        }
        let linked = self.open_output()?;
        let verdict = self.judge(&linked)?;
        save(linked.data(), target, linked.metadata().mode() & 0o777).map(|()| verdict)
    }

    pub(crate) fn open_output(&self) -> Result<Input> {
        if !self.output.is_file() {
            return Err(Error::Tool("the linker exited with 0 and wrote no output".into()));
        }
        Ok(Input::open(&self.output)?)
    }
}
