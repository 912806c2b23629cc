//! Debian packages: installed on the machine, or unpacked under `$TOOLS`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use super::provide;
use crate::process::{Checked, shell};

/// Installs those of `packages` that are missing.
pub(crate) fn install(packages: &[&str]) -> Result<()> {
    let installed = Command::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .read()
        .context("the tests and benchmarks need Debian 12, or a system with its package names")?;
    let is_installed = |package: &str| {
        installed.lines().any(|line| line.strip_prefix("installed ") == Some(package))
    };
    let missing: Vec<_> =
        packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("xtask: installing {}", missing.join(" "));
    update()?;
    apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing).run()
}

/// Unpacks `packages` into `$TOOLS/name`, without installing them. A meta-package that is written
/// with a leading `^` stands for the package that it depends on.
pub(crate) fn unpack(name: &str, packages: &[&str]) -> Result<PathBuf> {
    provide(name, &packages.join(" "), |folder| {
        download_to(folder, packages)?;
        shell(r#"for deb in *.deb; do dpkg -x "$deb" .; rm "$deb"; done"#).current_dir(folder).run()
    })
}

/// The path of the `.deb` of `package`.
pub(crate) fn download(package: &str) -> Result<PathBuf> {
    let folder = provide(&format!("{package}-deb"), package, |folder| {
        download_to(folder, &[package])?;
        shell("mv ./*.deb package.deb").current_dir(folder).run()
    })?;
    Ok(folder.join("package.deb"))
}

fn download_to(folder: &Path, packages: &[&str]) -> Result<()> {
    update()?;
    let resolve = |package: &&str| {
        package.strip_prefix('^').map_or(Ok(package.to_string()), first_dependency)
    };
    let packages: Vec<_> = packages.iter().map(resolve).collect::<Result<_>>()?;
    fs::create_dir(folder)?;
    let download = ["download", "-qq", "-o", "APT::Sandbox::User=root"];
    Command::new("apt-get").args(download).args(packages).current_dir(folder).run()
}

fn first_dependency(package: &str) -> Result<String> {
    let listing = Command::new("apt-cache").args(["depends", package]).env("LC_ALL", "C").read()?;
    let dependency = listing.lines().find_map(|line| line.trim().strip_prefix("Depends: "));
    dependency.map(str::to_owned).with_context(|| format!("{package} depends on nothing"))
}

fn update() -> Result<()> {
    static DONE: AtomicBool = AtomicBool::new(false);
    if DONE.swap(true, Ordering::Relaxed) { Ok(()) } else { apt_get().arg("update").run() }
}

fn apt_get() -> Command {
    let mut command =
        Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
    command.args([
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-qq",
        "-o",
        "DPkg::Lock::Timeout=600",
    ]);
    command
}
