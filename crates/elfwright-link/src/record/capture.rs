//! Runs one link and stores it.

use std::cell::LazyCell;
use std::env;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use elfwright_elf::{Elf, Input};

use super::embed::embed;
use super::go;
use super::host::{Host, identify};
use super::named_files::NamedFiles;
use super::probe::is_probe;
use super::running::Running;
use super::session::LinkState;
use super::store::{StoredInputs, store_inputs};
use super::temp_names::TempNames;
use super::unseen::sources;
use crate::access::Access;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::environment;
use crate::format::manifest::{
    FORMAT, Fingerprint, Manifest, StoredFile, Symlink, Text, shell_status,
};
use crate::identity::Family;
use crate::inputs::{Inputs, Machine, Node};
use crate::paths::folder_of;
use crate::shim_marks::{FOR_COMPILERS, holds_shims};
use crate::{Error, Identity, Result};

/// A link that ran under a shim.
#[derive(Debug)]
pub struct Wrapped {
    /// How the linker ended, and so how the shim must.
    pub status: ExitStatus,
    /// Why the session could not even be told about the link.
    pub unreported: Option<Error>,
}

pub(super) fn run_and_capture(
    session: &Running,
    linker: &Path,
    mut command: Command,
    mut line: CommandLine,
    response_files: &[PathBuf],
) -> Result<Wrapped> {
    // gcc turns the `-B` that a compiler's shim adds into a `-L`.
    line.arguments.retain(|argument| {
        argument.kind != ArgumentKind::LibraryFolder || !is_our_folder(argument)
    });
    line.resolve_end_of_options(|| {
        identify(session, linker).map_or(Family::Unknown, |(identity, _)| identity.family())
    });
    let output = line.output().to_owned();
    let directory = env::current_dir().cannot("find", ".".as_ref());
    let probe = directory.as_ref().is_ok_and(|directory| is_probe(directory, &line));
    let seen = session.report(&output, if probe { LinkState::Probe } else { LinkState::Seen });
    let seen = seen.and(session.note_output(&output, None));
    let named_files = NamedFiles::before_link(&line);

    // Capturing goes on beside the link, once it is known not to overwrite a file that it reads.
    // That is clear at once if there is no output yet, and otherwise when the inputs are known.
    let mut running = None;
    if !output.is_file() {
        running = Some(command.spawn().cannot("run", linker)?);
    }
    let found =
        directory.and_then(|directory| Capture::find_inputs(session, linker, line, directory));
    if running.is_none() && !found.as_ref().is_ok_and(|found| found.reads(&output)) {
        running = Some(command.spawn().cannot("run", linker)?);
    }
    let capture = found.and_then(|found| Ok((store_inputs(&found.inputs, session)?, found)));
    let status = match running {
        Some(mut child) => child.wait(),
        None => command.status(),
    };
    let status = status.cannot("run", linker)?;

    // The process is about to end, and freeing a large link's paths one by one would delay the build.
    let state = capture.and_then(|(mut stored, capture)| {
        let mut capture = ManuallyDrop::new(capture);
        for path in named_files.not_written() {
            stored.add(&capture.directory.join(path), &mut capture.inputs, session)?;
        }
        capture.finish(session, &stored, response_files, status, probe)
    });
    let reported = match probe {
        true => seen,
        false => session
            .report(&output, state.unwrap_or_else(|cause| LinkState::Missed(cause.to_string()))),
    };
    Ok(Wrapped { status, unreported: reported.err() })
}

fn is_our_folder(folder: &Argument) -> bool {
    folder.path().ends_with(FOR_COMPILERS) && holds_shims(folder.path())
}

struct Capture {
    linker: Identity,
    line: CommandLine,
    directory: PathBuf,
    inputs: Inputs,
}

impl Capture {
    fn find_inputs(
        session: &Running,
        linker: &Path,
        mut line: CommandLine,
        directory: PathBuf,
    ) -> Result<Self> {
        let host = Host::new(session, linker, &line)?;
        if line.last(ArgumentKind::Sysroot).is_none() && !matches!(&*host.sysroot, "" | "/") {
            line.arguments.push(Argument::joined("--sysroot", &host.sysroot));
        }
        let inputs = Inputs::find(&line, "/".as_ref(), &directory, Some(&host))?;
        line.arguments.extend_from_slice(&inputs.implied);
        Ok(Self { linker: host.identity, line, directory, inputs })
    }

    fn reads(&self, file: &Path) -> bool {
        self.inputs.tree.has_found_same_file(file)
    }

    fn finish(
        &mut self,
        session: &Running,
        stored: &StoredInputs,
        response_files: &[PathBuf],
        status: ExitStatus,
        probe: bool,
    ) -> Result<LinkState> {
        // A linker that succeeded did not take these for files that are not there.
        let mut missing = self.inputs.missing.iter().filter(|_| status.success());
        if let Some(missing) = missing.find(|word| !self.line.take_as_value(word)) {
            return Err(Error::Unsupported(format!(
                "cannot tell where the linker found {}",
                missing.display()
            )));
        }
        let path = self.line.output();
        let output = (status.success() && path.is_file()).then(|| Input::open(path)).transpose()?;
        let elf = output.as_ref().and_then(|output| Elf::read(output).ok());
        session.note_output(path, elf.as_ref())?;
        // GNU ld names an object in the symbol table if the object does not name its source.
        let named_files = LazyCell::new(|| elf.as_ref().map(sources).unwrap_or_default());
        let names = TempNames::of(&self.line, &self.directory, |name| named_files.contains(name));
        let manifest = ManuallyDrop::new(Manifest {
            probe,
            status: Some(shell_status(status)),
            ..self.manifest(stored, &names, output.as_ref())?
        });
        // The manifest repeats what the response files say.
        let Running { recording, folder: scratch, .. } = session;
        let of_words = response_files.iter().map(|file| Access::for_copy(file, recording.folder()));
        let access = of_words.fold(stored.access, Access::max);
        let id = recording.add_link(&manifest, &stored.bundles, access, scratch)?;
        // A probe's output is searched for strings, which a reproducer might hold.
        match output.is_some() && session.embeds() && !probe {
            true => {
                embed(session, id, &manifest, path, self.access_to_output(&names, response_files))
            }
            false => Ok(LinkState::Captured),
        }
    }

    /// Who may read the output once it holds its inputs. A compiler's temp files are private to
    /// keep others from changing them, and all that they hold is in the output anyway.
    fn access_to_output(&self, names: &TempNames, response_files: &[PathBuf]) -> Access {
        let output = self.directory.join(self.line.output());
        let folder = folder_of(&output).canonicalize().unwrap_or_default();
        let lasting = self.inputs.files().filter(|path| names.path(path) == *path);
        let of_inputs = lasting.map(self.inputs.tree.access_in(&folder));
        let lasting = response_files.iter().filter(|file| folder_of(file) != env::temp_dir());
        let of_words = lasting.map(|file| Access::for_copy(file, &folder));
        of_inputs.chain(of_words).max().unwrap_or(Access::Everyone)
    }

    fn manifest(
        &self,
        stored: &StoredInputs,
        names: &TempNames,
        output: Option<&Input>,
    ) -> Result<Manifest> {
        let mut files = stored.files.iter();
        let mut nodes = Vec::new();
        for (path, node) in self.inputs.tree.nodes() {
            let file = if *node == Node::File { files.next() } else { None };
            nodes.push((names.path(path), node, file));
        }
        if names.changes_any() {
            nodes.sort_by(|one, other| one.0.cmp(&other.0));
        }

        let content = output.map(|output| Content::of(output.data())).transpose()?;
        let machine = output.and_then(|output| Machine::of(&output.data())).or(self.inputs.machine);
        let arguments = self.line.arguments.iter().flat_map(|argument| names.words(argument));
        let has_gcc_lto = stored.files.iter().any(|file| file.has_gcc_lto);
        let mut manifest = Manifest {
            format: FORMAT,
            linker: self.linker.clone(),
            name: go::program_name(&self.line, &self.directory),
            architecture: machine.map(Machine::name),
            output: content.map(|content| content.fingerprint),
            directory: Text::new(names.path(&self.directory)),
            arguments: arguments.map(Text::new).collect(),
            environment: environment::to_store(has_gcc_lto),
            scripts_use_directory: self.inputs.scripts_use_directory,
            ..Manifest::default()
        };
        let mut nodes = nodes.into_iter().peekable();
        while let Some((path, node, file)) = nodes.next() {
            let mut is_empty = || nodes.peek().is_none_or(|(next, ..)| !next.starts_with(&path));
            match (node, file) {
                (_, Some(file)) => {
                    let Fingerprint { size, blake3 } = file.fingerprint;
                    manifest.files.push(StoredFile { path: Text::new(path), size, blake3 });
                }
                (Node::Symlink(target), _) => {
                    let target = Text::new(names.path(target));
                    manifest.symlinks.push(Symlink { path: Text::new(path), target });
                }
                (Node::Folder, _) if is_empty() && path != Path::new("/") => {
                    manifest.folders.push(Text::new(path));
                }
                _ => {}
            }
        }
        Ok(manifest)
    }
}
