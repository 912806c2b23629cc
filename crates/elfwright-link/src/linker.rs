//! An installed linker: how to call it, and which one is most like a recorded one.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use elfwright_elf::rules::Patterns;

use crate::command::{Argument, ArgumentKind};
use crate::error::IoContext;
use crate::identity::{Family, Identity};
use crate::paths::{bytes_of, matching, name_of};
use crate::tools::{LINKER_NAMES, answer, find_program, folders_in, installed, split_tool_name};
use crate::{Error, Result};

/// A linker on this machine, with any flags to add to each link.
#[derive(Clone, Debug)]
pub struct Linker {
    path: PathBuf,
    called_as: OsString,
    pub(crate) flags: Vec<OsString>,
    /// The program that it runs under, and that program's flags.
    pub(crate) tool: Vec<OsString>,
    dropped: Patterns,
    identity: Identity,
}

impl Linker {
    /// Finds `program`, a path or a name on `PATH`, and asks it what it is.
    pub fn new(program: &Path, flags: Vec<OsString>) -> Result<Self> {
        let path = locate(program)?;
        let real = path.canonicalize().cannot("find", &path)?;
        // Only the file's own name tells a cross linker from the `ld` that links to it.
        let is_telling = split_tool_name(name_of(&real), LINKER_NAMES).is_some();
        let name = name_of(if is_telling { &real } else { &path }).to_owned();
        let identity = Identity { name, version: String::new() };
        let mut linker = Self {
            called_as: path.clone().into(),
            path,
            flags,
            tool: Vec::new(),
            dropped: Patterns::default(),
            identity,
        };
        let mut version = linker.version()?;
        // lld picks ELF by its name, which a copy such as `lld.1` has lost.
        if version.is_empty() {
            linker.called_as = "ld.lld".into();
            version = linker.version()?;
        }
        linker.identity.version = version.lines().next().unwrap_or_default().trim().to_owned();
        Ok(linker)
    }

    /// As [`new`](Self::new), but `program` may be a glob. There is at least one.
    pub fn matching(program: &Path, flags: &[OsString]) -> Result<Vec<Self>> {
        let is_glob = bytes_of(program).iter().any(|byte| b"*?[".contains(byte));
        let paths = match is_glob && !program.exists() {
            true => matching(".".as_ref(), program)?,
            false => vec![program.to_owned()],
        };
        if paths.is_empty() {
            return Err(Error::Tool(format!("no file matches {}", program.display())));
        }
        paths.iter().map(|path| Self::new(path, flags.to_vec())).collect()
    }

    /// The installed linker that is most like `wanted`. Only well-known names are ever run.
    pub(crate) fn like(wanted: &Identity) -> Result<Self> {
        let family = wanted.family();
        let tools: &[&str] = match family {
            Family::Gnu => &["ld.bfd", "ld"],
            Family::Gold => &["ld.gold"],
            Family::Lld => &["ld.lld"],
            Family::Mold => &["mold", "ld.mold"],
            Family::Wild => &["wild", "ld.wild"],
            Family::Unknown => &[],
        };
        let is_for_one_target = matches!(family, Family::Gnu | Family::Gold);
        let target = split_tool_name(&wanted.name, LINKER_NAMES).map_or("", |(target, _)| target);
        let is_host = target.starts_with(std::env::consts::ARCH) || !is_for_one_target;
        let fits = |name: &str| {
            split_tool_name(name, tools)
                .is_some_and(|(prefix, _)| prefix == target || (prefix.is_empty() && is_host))
        };
        let candidates = installed(fits).into_iter().map(PathBuf::from);
        // Starting rustc is slow, so it is asked only if no linker on `PATH` is the very one.
        let ask_rustc = || if family == Family::Lld { rust_lld() } else { None };
        let bundled = std::iter::once_with(ask_rustc).flatten();
        let mut closest = None;
        for linker in candidates.chain(bundled).filter_map(|name| Self::new(&name, vec![]).ok()) {
            if linker.identity.is_same_version(wanted) {
                return Ok(linker);
            }
            if linker.identity.family() == family {
                closest.get_or_insert(linker);
            }
        }
        closest.ok_or_else(|| {
            let Identity { name, version } = wanted;
            Error::Tool(format!("{name} ({version}) is not on PATH; name a linker with --linker"))
        })
    }

    /// Has each link run under `tool`, a profiler or a debugger, which is given `flags` and then
    /// the linker's command line.
    pub fn under(self, tool: &Path, flags: &[OsString]) -> Result<Self> {
        let mut words = [&[locate(tool)?.into()], flags].concat();
        // Without it gdb would take the linker's options for its own.
        if name_of(tool).ends_with("gdb") && !flags.iter().any(|flag| flag == "--args") {
            words.push("--args".into());
        }
        Ok(Self { tool: words, ..self })
    }

    /// Leaves out those options of a case that match `dropped`: whole, as in `--icf=*` and
    /// `-z now`, or by name, as in `--icf`.
    pub fn without(self, dropped: Patterns) -> Self {
        Self { dropped, ..self }
    }

    pub(crate) fn drops(&self, argument: &Argument) -> bool {
        // These two keep a replay in its folder.
        let is_ours = matches!(argument.kind, ArgumentKind::Output | ArgumentKind::Sysroot);
        if self.dropped.is_empty() || is_ours || argument.kind == ArgumentKind::Input {
            return false;
        }
        let whole = argument.text();
        let name = whole.split(['=', ' ']).next().unwrap_or_default();
        [&*whole, name].iter().any(|text| self.dropped.matches(text.as_bytes()))
    }

    /// A linker writes only what its flags name. Nothing is known of a tool or a wrapper.
    pub(crate) fn may_edit_inputs(&self) -> bool {
        let is_script = || {
            let mut start = [0; 2];
            let read = File::open(&self.path).and_then(|mut file| file.read_exact(&mut start));
            read.is_ok() && start == *b"#!"
        };
        !self.tool.is_empty() || self.identity.family() == Family::Unknown || is_script()
    }

    /// The flags that it adds to each link.
    pub fn flags(&self) -> &[OsString] {
        &self.flags
    }

    /// The program that it runs under, with that program's flags; or nothing.
    pub fn tool(&self) -> &[OsString] {
        &self.tool
    }

    /// What it is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.called_as);
        command
    }

    /// The same, under its tool if it has one.
    pub(crate) fn command_with_tool(&self) -> Command {
        let Some((tool, flags)) = self.tool.split_first() else { return self.command() };
        let mut command = Command::new(tool);
        command.args(flags).args(self.words());
        command
    }

    /// How a tool or a script calls it, which cannot give it another name.
    pub(crate) fn words(&self) -> Vec<OsString> {
        let flavor = if self.called_as == self.path { &[][..] } else { &["-flavor", "gnu"] };
        [self.path.clone().into()].into_iter().chain(flavor.iter().map(Into::into)).collect()
    }

    fn version(&self) -> Result<String> {
        answer(self.command().arg("--version"))
    }
}

/// The absolute path of `program`, a path or a name on `PATH`.
fn locate(program: &Path) -> Result<PathBuf> {
    match bytes_of(program).contains(&b'/') {
        true => std::path::absolute(program).cannot("find", program),
        false => find_program(program, &folders_in("PATH"))
            .ok_or_else(|| Error::Tool(format!("{} is not on PATH", program.display()))),
    }
}

/// The lld that rustc links with by default.
fn rust_lld() -> Option<PathBuf> {
    let libraries = answer(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    Some(Path::new(OsStr::new(&libraries)).parent()?.join("bin/gcc-ld/ld.lld"))
}
