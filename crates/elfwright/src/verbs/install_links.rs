use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::shown;
use crate::dropin::DropIn;
use crate::terminal;

/// Make symlinks by which elfwright stands in for other tools
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  elfwright install-links ~/elfwright-tools && PATH=~/elfwright-tools:$PATH make install-strip")]
pub(crate) struct Args {
    /// The folder to put them in
    dir: PathBuf,

    /// Start each name with this, as in aarch64-linux-gnu-
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: OsString,
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let program = std::env::current_exe().context("cannot find this program")?;
        fs::create_dir_all(&self.dir)
            .with_context(|| format!("cannot create {}", shown(&self.dir)))?;
        let mut any_failed = false;
        for tool in DropIn::ALL {
            let link = self.dir.join(prefixed(&self.prefix, tool.name()));
            match install(&program, &link).with_context(|| shown(&link)) {
                Ok(()) => terminal::print(&format!("{}\n", shown(&link)))?,
                Err(error) => any_failed |= terminal::fail(error) == ExitCode::FAILURE,
            }
        }
        Ok(terminal::exit_code(any_failed))
    }
}

/// With the prefix `llvm-`, the symbolizer is still `llvm-symbolizer`.
fn prefixed(prefix: &OsStr, name: &str) -> OsString {
    const LLVM: &str = "llvm-";
    let name = match name.strip_prefix(LLVM) {
        Some(rest) if prefix.as_encoded_bytes().ends_with(LLVM.as_bytes()) => rest,
        _ => name,
    };
    OsString::from_iter([prefix, name.as_ref()])
}

/// Only a link to some elfwright is replaced: the name may belong to the real tool.
fn install(program: &Path, link: &Path) -> Result<()> {
    if fs::read_link(link).is_ok_and(|target| target.file_name() == program.file_name()) {
        fs::remove_file(link)?;
    }
    match symlink(program, link) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            bail!("it exists, and is not a link to elfwright")
        }
        other => Ok(other?),
    }
}
