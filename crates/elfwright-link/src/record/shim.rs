//! This program under the name of a linker or a compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::capture::{Wrapped, run_and_capture};
use super::locate::{real_program, without_shims};
use super::running::Running;
use super::session::LinkState;
use super::shims::Shims;
use crate::command::{CommandLine, response};
use crate::error::IoContext;
use crate::paths::{bytes_of, name_of, path_of};
use crate::shim_marks::{SESSION_VARIABLE, holds_shims, is_shim};
use crate::tools::{
    CLANG_NAMES, COLLECT2, GCC_NAMES, LINKER_NAMES, find_program, folders_in, is_program,
    split_tool_name, with_first,
};
use crate::{Error, Result};

/// A call that was meant for another program.
#[derive(Debug)]
pub struct Shim {
    called_as: PathBuf,
    is_linker: bool,
    /// The program that it stands for, if that need not be searched for.
    real: Option<PathBuf>,
}

impl Shim {
    /// `Some` if `argv0` is the name of a linker or of a compiler driver.
    pub fn named(argv0: &OsStr) -> Option<Self> {
        let is_in = |tools| split_tool_name(name_of(argv0.as_ref()), tools).is_some();
        let is_linker = is_in(LINKER_NAMES) || name_of(argv0.as_ref()) == COLLECT2;
        (is_linker || is_in(GCC_NAMES) || is_in(CLANG_NAMES)).then(|| Self {
            called_as: argv0.into(),
            is_linker,
            real: None,
        })
    }

    /// One for the linker at `path`, whatever it is called.
    pub fn for_linker(path: &Path) -> Self {
        Self { called_as: path.into(), is_linker: true, real: Some(path.into()) }
    }

    /// Runs the real program. Unless there is a link to record, this process becomes it.
    pub fn run(mut self, arguments: &[OsString]) -> Result<Wrapped> {
        if self.real.is_none() && name_of(&self.called_as) == COLLECT2 {
            become_collect2(arguments)?;
            // A gcc that has none calls the linker itself.
            self.called_as.set_file_name("ld");
        }
        let session = Running::find();
        let real = self
            .real
            .or_else(|| real_program(&self.called_as, session.as_ref()))
            .ok_or_else(|| Error::Tool(format!("cannot find {}", name_of(&self.called_as))))?;
        let mut command = Command::new(&real);
        // Messages start with this name.
        if !bytes_of(&self.called_as).contains(&b'/') && name_of(&real) == name_of(&self.called_as)
        {
            command.arg0(&self.called_as);
        }
        // A ccache or a wrapper script that looks along `PATH` must not find us again.
        without_shims(&mut command, &["PATH"]);
        if !self.is_linker {
            prepare_compiler(&mut command, arguments, session.as_ref())?;
            return Err(command.exec()).cannot("run", &real);
        }
        command.args(arguments).env_remove(SESSION_VARIABLE);
        let Some(session) = session else { return Err(command.exec()).cannot("run", &real) };
        match response::expand(arguments).map(|(words, files)| (CommandLine::parse(words), files)) {
            Ok((line, response_files)) if line.is_link() => {
                run_and_capture(&session, &real, command, line, &response_files)
            }
            Ok(_) => Err(command.exec()).cannot("run", &real),
            Err(cause) => {
                let line = CommandLine::parse(arguments.iter().cloned());
                let unreported = session
                    .report(line.output(), LinkState::Missed(cause.to_string()))
                    .and(session.note_output(line.output(), None))
                    .err();
                Ok(Wrapped { status: command.status().cannot("run", &real)?, unreported })
            }
        }
    }
}

/// A gcc that is called by absolute path puts its `-B` folders ahead of the shims. They are moved
/// back before collect2 looks for the linker. Returns `Ok` only if there is no collect2.
fn become_collect2(arguments: &[OsString]) -> Result<()> {
    let mut folders = folders_in("COMPILER_PATH");
    let Some(real) = find_program(COLLECT2, &folders) else { return Ok(()) };
    folders.sort_by_cached_key(|folder| !holds_shims(folder));
    let list = std::env::join_paths(folders).expect("they were split from such a list");
    Err(Command::new(&real).args(arguments).env("COMPILER_PATH", list).exec()).cannot("run", &real)
}

fn prepare_compiler(
    command: &mut Command,
    arguments: &[OsString],
    session: Option<&Running>,
) -> Result<()> {
    let expanded = response::expand(arguments);
    let words = expanded.as_ref().map_or(arguments, |(words, _)| words);
    let has = |starts: &[&str]| {
        words
            .iter()
            .any(|word| starts.iter().any(|start| bytes_of(word).starts_with(start.as_bytes())))
    };
    let only_compiles =
        words.iter().any(|word| ["-c", "-S", "-E"].map(OsStr::new).contains(&&**word));
    // libtool keeps this answer and calls it directly, when a shim could not tell the target.
    if has(&["-print-", "--print-"]) {
        without_shims(command, &["COMPILER_PATH"]).args(arguments);
        return Ok(());
    }
    let shims = session.filter(|_| !only_compiles).and_then(Running::shims_for_compilers);
    let Some(shims) = shims else {
        command.args(arguments);
        return Ok(());
    };
    // The build may have cleared its environment.
    if !folders_in("COMPILER_PATH").iter().any(|folder| holds_shims(folder)) {
        command.env("COMPILER_PATH", with_first(&shims, "COMPILER_PATH")?);
    }
    // A `-B` comes before `COMPILER_PATH`. rustc passes one for its own lld.
    if has(&["-B", "@"]) {
        command.arg(OsString::from_iter(["-B".as_ref(), shims.as_os_str()]));
    }
    command.args(with_linker_wrapped(arguments, words, &Shims::behind(&shims)?)?);
    Ok(())
}

/// clang runs a linker that is named by path without any search, so it is given a stand-in.
/// `words` are `arguments` with their response files expanded.
fn with_linker_wrapped(
    arguments: &[OsString],
    words: &[OsString],
    shims: &Shims,
) -> Result<Vec<OsString>> {
    let mut arguments = arguments.to_vec();
    let last_of = |option: &'static str| {
        words.iter().rev().find_map(|word| {
            Some((word, option, path_of(bytes_of(word).strip_prefix(option.as_bytes())?)))
        })
    };
    let named = last_of("--ld-path=").or_else(|| last_of("-fuse-ld="));
    // clang looks for a plain name along `PATH`, and the shims there have only well-known ones.
    let needs_wrapper = |option: &str, linker: &Path| match bytes_of(linker).contains(&b'/') {
        true => is_program(linker) && !is_shim(linker),
        false => {
            option == "--ld-path="
                && split_tool_name(name_of(linker), LINKER_NAMES).is_none()
                && find_program(linker, &folders_in("PATH")).is_some()
        }
    };
    if let Some((word, option, linker)) = named.filter(|&(_, option, it)| needs_wrapper(option, it))
    {
        let wrapped = OsString::from_iter([option.as_ref(), shims.wrap(linker)?.as_os_str()]);
        match arguments.iter().rposition(|argument| argument == word) {
            Some(at) => arguments[at] = wrapped,
            // It is in a response file, and the last one wins.
            None => arguments.push(wrapped),
        }
    }
    Ok(arguments)
}
