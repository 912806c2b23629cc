//! `cargo xtask dist`: a tarball and a `.deb` of one tree, each tried before it is handed over.

mod deb;
mod licences;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustix::fs::Mode;

use crate::process::{Checked, build_release, shell};
use crate::setup::debian;

/// `dpkg-dev` finds the libraries that the binary needs. The others are for `try.sh`.
const PACKAGES: &[&str] = &["dpkg-dev", "gcc", "libc6-dev"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Package this elfwright, which must run here [default: build an optimized one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "target/dist")]
    output: PathBuf,

    /// Who answers for the .deb
    #[arg(
        long,
        value_name = "NAME <ADDRESS>",
        default_value = "The elfwright developers <nobody@elfwright.invalid>"
    )]
    maintainer: String,

    /// The date of every file, in seconds since 1970 [default: now]
    #[arg(long, value_name = "SECONDS", env = "SOURCE_DATE_EPOCH")]
    date: Option<u64>,
}

/// What both packages say of themselves.
struct Release {
    version: String,
    maintainer: String,
    date: u64,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        debian::install(PACKAGES)?;
        // The modes in a package must not depend on who made it.
        rustix::process::umask(Mode::from_raw_mode(0o022));
        let binary = self.binary.map_or_else(build_release, Ok)?;
        let binary = binary.canonicalize().with_context(|| binary.display().to_string())?;
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let release = Release {
            version: version_of(&binary)?,
            maintainer: self.maintainer,
            date: self.date.unwrap_or(now),
        };

        let scratch = tempfile::tempdir()?;
        let scratch = scratch.path().canonicalize()?;
        let name = format!("elfwright-{}-{}-linux", release.version, std::env::consts::ARCH);
        tree::fill(&scratch.join(&name), &binary)?;
        let tarball = pack_tarball(&scratch, &name, &release)?;
        let deb = deb::pack(&scratch, &scratch.join(&name), &release)?;
        let try_script = Path::new("xtask/src/dist/try.sh");
        Command::new(try_script).args([scratch.join(&tarball), scratch.join(&deb)]).run()?;

        fs::create_dir_all(&self.output).with_context(|| self.output.display().to_string())?;
        for file in [&tarball, &deb] {
            fs::copy(scratch.join(file), self.output.join(file))?;
            println!("{}", self.output.join(file).display());
        }
        shell(r#"sha256sum "$0" "$1" > SHA256SUMS"#)
            .args([tarball, deb])
            .current_dir(self.output)
            .run()
    }
}

fn version_of(binary: &Path) -> Result<String> {
    let answer = Command::new(binary).arg("--version").read()?;
    let version = answer.trim_end().strip_prefix("elfwright ");
    version.map(str::to_owned).with_context(|| format!("{} is not elfwright", binary.display()))
}

/// Packs the folder `name` of `scratch`. Returns the name of the file, which is beside it.
fn pack_tarball(scratch: &Path, name: &str, release: &Release) -> Result<String> {
    let tarball = format!("{name}.tar.gz");
    // With no entries for folders, unpacking into `~/.local` leaves the modes of those that exist.
    shell(
        r#"find "$0" ! -type d -print0 | LC_ALL=C sort -z |
        tar -czf "$1" --owner=0 --group=0 --numeric-owner --mtime="@$2" --null --files-from=-"#,
    )
    .args([name, &tarball, &release.date.to_string()])
    .current_dir(scratch)
    .run()?;
    Ok(tarball)
}
