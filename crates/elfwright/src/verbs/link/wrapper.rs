use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use elfwright_link::Shim;

use super::options::ShimPlace;
use super::shim::run_shim;

/// Print the path of a stand-in for a linker that a build calls by absolute path
///
/// The stand-in records under `link record`, and otherwise only runs the linker.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  elfwright link record -- make LD=\"$(elfwright link wrapper /opt/llvm/bin/ld.lld)\"")]
pub(crate) struct Args {
    /// The real linker
    linker: PathBuf,

    #[command(flatten)]
    place: ShimPlace,

    /// Print nothing, and act as the stand-in would if it were called with these
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        if !self.arguments.is_empty() {
            return Ok(run_shim(Shim::for_linker(&self.linker), &self.arguments));
        }
        let wrapper = self.place.shims()?.wrap(&self.linker)?;
        // A shell takes this for a path, so it is not escaped.
        let line = [wrapper.as_os_str().as_bytes(), b"\n"].concat();
        std::io::stdout().write_all(&line).context("cannot write the result")?;
        Ok(ExitCode::SUCCESS)
    }
}
