//! `$TOOLS/path`, the one folder of programs that a test can see.
//!
//! `/usr/bin` will not do: a mold, an `ld.lld` or a `clang` that the user has installed there would
//! stand in for the one that a test means, and a tool that nobody listed would be found by luck.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::provide;
use crate::process::{Checked, rust_toolchain};

const PROGRAM_FOLDERS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

/// Names that no package owns, since `update-alternatives` lets the user choose what they run.
const ALTERNATIVES: [(&str, &str); 5] = [
    ("awk", "/usr/bin/mawk"),
    ("c++", "/usr/bin/g++"),
    ("cc", "/usr/bin/gcc"),
    ("fakeroot", "/usr/bin/fakeroot-sysv"),
    ("which", "/usr/bin/which.debianutils"),
];

/// Links to Rust, and to the programs of `packages` and of all that they rely on.
pub(crate) fn install(packages: &[&str]) -> Result<()> {
    let mut programs = BTreeMap::<String, PathBuf>::new();
    let installed = Command::new("dpkg-query").args(["--show", Package::FORMAT]).read()?;
    let needed = with_dependencies(packages, &installed);
    for file in Command::new("dpkg-query").arg("--listfiles").args(needed).read()?.lines() {
        if let Some((folder, name)) = file.rsplit_once('/')
            && PROGRAM_FOLDERS.contains(&folder)
        {
            programs.insert(name.into(), file.into());
        }
    }
    programs.extend(ALTERNATIVES.map(|(name, program)| (name.into(), program.into())));
    // rustup's own programs would look for the toolchain in the test's empty home.
    let rust = rust_toolchain()?.join("bin");
    programs.extend(["cargo", "rustc"].map(|name| (name.into(), rust.join(name))));

    let link_all = |folder: &Path| {
        fs::create_dir(folder)?;
        Ok(programs.iter().try_for_each(|(name, program)| symlink(program, folder.join(name)))?)
    };
    provide("path", &format!("{programs:#?}"), link_all).map(drop)
}

struct Package<'a> {
    name: &'a str,
    /// With the architecture, if the package can be installed for several.
    full_name: &'a str,
    is_essential: bool,
    /// As in `libc6 (>= 2.34), gcc | c-compiler`.
    dependencies: &'a str,
}

impl<'a> Package<'a> {
    const FORMAT: &'static str = "--showformat=${db:Status-Status};${Package};${binary:Package};\
        ${Essential};${Pre-Depends},${Depends}\n";

    fn parse_if_installed(line: &'a str) -> Option<Self> {
        let fields: Vec<_> = line.split(';').collect();
        let ["installed", name, full_name, essential, dependencies] = fields[..] else {
            return None;
        };
        Some(Self { name, full_name, is_essential: essential == "yes", dependencies })
    }

    /// The first choice of each dependency: the others may be there by chance.
    fn relies_on(&self) -> impl Iterator<Item = &'a str> {
        let name_in = |dependency: &'a str| dependency.trim().split([' ', ':']).next();
        self.dependencies.split(',').filter_map(name_in)
    }
}

/// The full names of `wanted`, of Debian's essential packages, and of what those rely on.
fn with_dependencies<'a>(wanted: &[&'a str], listing: &'a str) -> BTreeSet<&'a str> {
    let installed: Vec<_> = listing.lines().filter_map(Package::parse_if_installed).collect();
    let essential = installed.iter().filter(|it| it.is_essential).map(|it| it.name);
    let mut waiting: Vec<_> = essential.chain(wanted.iter().copied()).collect();
    let mut found = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        for package in installed.iter().filter(|package| package.name == name) {
            if found.insert(package.full_name) {
                waiting.extend(package.relies_on());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn packages_that_are_installed_by_chance_are_left_out() {
        let listing = "installed;bash;bash;yes;libc6 (>= 2.36),\n\
            installed;libc6;libc6:amd64;no;,\n\
            installed;libtool;libtool;no;,gcc | clang, perl:any\n\
            installed;gcc;gcc;no;,libc6\n\
            installed;perl;perl;no;,\n\
            installed;clang;clang;no;,libc6\n\
            installed;mold;mold;no;,libc6\n";
        let found = Vec::from_iter(super::with_dependencies(&["libtool"], listing));
        assert_eq!(found, ["bash", "gcc", "libc6:amd64", "libtool", "perl"]);
    }
}
