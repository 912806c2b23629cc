//! Programs from conda-forge, for versions that are newer than Debian's.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::provide;
use crate::process::Checked;

/// A set of packages that is installed as `$TOOLS/name`.
pub(crate) struct Environment {
    pub(crate) name: &'static str,
    pub(crate) packages: &'static [&'static str],
}

/// The newest GNU binutils and elfutils.
pub(crate) const PEERS: Environment =
    Environment { name: "peers", packages: &["binutils_impl_linux-64=2.46", "elfutils=0.194"] };
pub(crate) const GDB: Environment = Environment { name: "gdb", packages: &["gdb=18.1"] };
pub(crate) const MOLD: Environment = Environment { name: "mold", packages: &["mold=2.40"] };
pub(crate) const GO: Environment = Environment { name: "go", packages: &["go-nocgo=1.26"] };
pub(crate) const VALGRIND: Environment =
    Environment { name: "valgrind", packages: &["valgrind=3.27"] };
/// A real S3 server.
pub(crate) const SEAWEEDFS: Environment =
    Environment { name: "seaweedfs", packages: &["seaweedfs=4.18"] };

pub(crate) const LINTERS: Environment =
    Environment { name: "linters", packages: &["actionlint=1.7", "shellcheck"] };
pub(crate) const PYTHON_LINTERS: Environment =
    Environment { name: "python-linters", packages: &["mypy", "ruff"] };

pub(crate) fn is_available() -> bool {
    Command::new("micromamba").arg("--version").output().is_ok()
}

impl Environment {
    pub(crate) fn install(&self) -> Result<PathBuf> {
        provide(self.name, &self.packages.join(" "), |folder| {
            Command::new("micromamba")
                .args([
                    "create",
                    "--yes",
                    "--quiet",
                    "--override-channels",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(folder)
                .args(self.packages)
                .run()
                .context("this needs micromamba, to install programs from conda-forge")
        })
    }
}
