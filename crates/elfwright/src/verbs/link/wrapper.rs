use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::options::ShimPlace;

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
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let wrapper = self.place.shims()?.wrap(&self.linker)?;
        // A shell takes this for a path, so it is not escaped.
        let line = [wrapper.as_os_str().as_bytes(), b"\n"].concat();
        std::io::stdout().write_all(&line).context("cannot write the result")?;
        Ok(ExitCode::SUCCESS)
    }
}
