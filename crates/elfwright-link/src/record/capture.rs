//! Runs one link and stores it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use elfwright_elf::{Elf, Input, abi};
use rayon::prelude::*;

use super::embed::embed;
use super::go;
use super::host::{Host, identify};
use super::probe::is_probe;
use super::running::Running;
use super::session::LinkState;
use super::temp_names::TempNames;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::manifest::{FORMAT, Manifest, StoredFile, Symlink, Text, shell_status};
use crate::format::recording::AddedFile;
use crate::format::{MANIFEST, RESPONSE, VERSION, environment};
use crate::inputs::{Inputs, Machine, Node};
use crate::linker::Family;
use crate::paths::{is_same_file, name_of, path_of, unrooted};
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
    let probe = directory.as_ref().is_ok_and(|directory| is_probe(directory, &output));
    let seen = session.report(&output, if probe { LinkState::Probe } else { LinkState::Seen });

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
    let capture = found.and_then(|found| found.store_inputs(session));
    let status = match running {
        Some(mut child) => child.wait(),
        None => command.status(),
    };
    let status = status.cannot("run", linker)?;

    let state = capture.and_then(|capture| capture.finish(session, status, probe));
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
    stored: BTreeMap<PathBuf, AddedFile>,
}

impl Capture {
    fn find_inputs(
        session: &Running,
        linker: &Path,
        given: CommandLine,
        directory: PathBuf,
    ) -> Result<Self> {
        let host = Host::new(session, linker, &given)?;
        let mut line = given.clone();
        if line.last(ArgumentKind::Sysroot).is_none() && !matches!(&*host.sysroot, "" | "/") {
            line.arguments.push(Argument::joined("--sysroot", &host.sysroot));
        }
        let inputs = Inputs::find(&line, "/".as_ref(), &directory, Some(&host))?;
        line.arguments.extend_from_slice(&inputs.implied);
        Ok(Self { linker: host.identity, line, directory, inputs, stored: BTreeMap::new() })
    }

    fn reads(&self, file: &Path) -> bool {
        self.inputs.files().any(|input| is_same_file(input, file))
    }

    fn store_inputs(self, session: &Running) -> Result<Self> {
        let inputs = &self.inputs;
        let Running { recording, folder: scratch, .. } = session;
        let store = |path: &Path| {
            if [MANIFEST, RESPONSE, VERSION].map(Path::new).contains(&unrooted(path)) {
                return Err(Error::Unsupported(format!(
                    "a reproducer has its own {}",
                    path.display()
                )));
            }
            let verbatim = |data| recording.add(&Content::verbatim(data)?, scratch, || Ok(()));
            let stored = match inputs.replaced.get(path) {
                Some(bytes) => verbatim(bytes.clone().into()),
                None if inputs.raw.contains(path) => verbatim(Input::open(path)?.data()),
                None => recording.add_file(path, scratch),
            };
            Ok((path.to_owned(), stored?))
        };
        let stored =
            inputs.files().collect::<Vec<_>>().into_par_iter().map(store).collect::<Result<_>>()?;
        Ok(Self { stored, ..self })
    }

    fn finish(mut self, session: &Running, status: ExitStatus, probe: bool) -> Result<LinkState> {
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
        let manifest = Manifest {
            probe,
            status: Some(shell_status(status)),
            ..self.manifest(output.as_ref())?
        };
        session.recording.add_link(&manifest, &session.folder)?;
        // A probe's output is searched for strings, which a reproducer might hold.
        match output.filter(|_| session.embeds() && !probe) {
            Some(_) => embed(session, &manifest, path),
            None => Ok(LinkState::Captured),
        }
    }

    fn manifest(&self, output: Option<&Input>) -> Result<Manifest> {
        // GNU ld names an object in the symbol table if the object does not name its source.
        let named_files = LazyCell::new(|| output.and_then(file_symbols).unwrap_or_default());
        let is_in_output = |name: &str| named_files.contains(name);
        let names = TempNames::of(&self.line, &self.directory, is_in_output);
        let nodes: BTreeMap<_, _> = self
            .inputs
            .tree
            .nodes
            .iter()
            .map(|(path, node)| (names.path(path), (path, node)))
            .collect();

        let machine = output.and_then(|output| Machine::of(&output.data())).or(self.inputs.machine);
        let arguments =
            self.line.arguments.iter().flat_map(|argument| names.argument(argument).words());
        let has_gcc_lto = self.stored.values().any(|stored| stored.has_gcc_lto);
        let mut manifest = Manifest {
            format: FORMAT,
            linker: self.linker.clone(),
            name: go::program_name(&self.line, &self.directory),
            architecture: machine.map(Machine::name),
            output: output.map(Content::of).transpose()?.map(|content| content.fingerprint),
            directory: Text::new(names.path(&self.directory)),
            arguments: arguments.map(Text::new).collect(),
            environment: environment::to_store(has_gcc_lto),
            scripts_use_directory: self.inputs.scripts_use_directory,
            ..Manifest::default()
        };
        let mut nodes = nodes.into_iter().peekable();
        while let Some((path, (original, node))) = nodes.next() {
            let is_empty = nodes.peek().is_none_or(|(next, _)| !next.starts_with(&path));
            let path = Text::new(path);
            match node {
                Node::Folder if is_empty && *path != *Path::new("/") => manifest.folders.push(path),
                Node::Symlink(target) => {
                    manifest.symlinks.push(Symlink { path, target: Text::new(names.path(target)) })
                }
                Node::File => {
                    let fingerprint = self.stored[original].fingerprint;
                    manifest.files.push(StoredFile {
                        path,
                        size: fingerprint.size,
                        blake3: fingerprint.blake3,
                    })
                }
                Node::Folder | Node::Special => {}
            }
        }
        Ok(manifest)
    }
}

/// The files that the symbol table names, without their folders.
fn file_symbols(output: &Input) -> Option<HashSet<String>> {
    let elf = Elf::read(output).ok()?;
    let table = elf.symbols().ok()?;
    let files = table.iter().filter(|(_, symbol)| symbol.kind == abi::STT_FILE);
    Some(files.map(|(_, symbol)| name_of(path_of(table.name(symbol))).to_owned()).collect())
}
