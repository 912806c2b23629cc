//! The files of a release, as they lie under a prefix such as `/usr/local`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::licences;
use crate::process::{Checked, shell};

/// Not in `bin`, where they would hide binutils from every build on the machine.
const LINKS: &str = "lib/elfwright/bin";
const PROGRAM_FROM_LINKS: &str = "../../../bin/elfwright";

pub(super) const DOCS: &str = "share/doc/elfwright";

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/elfwright"),
    ("fish", "share/fish/vendor_completions.d/elfwright.fish"),
    ("zsh", "share/zsh/site-functions/_elfwright"),
];

pub(super) fn fill(prefix: &Path, binary: &Path) -> Result<()> {
    let program = prefix.join("bin/elfwright");
    fs::create_dir_all(prefix.join("bin"))?;
    let strip = ["strip", "--remove-section=.comment", "-o"];
    Command::new(binary).args(strip).args([&program, binary]).run()?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;

    add_links(&program, &prefix.join(LINKS))?;
    Command::new(&program).arg("man-pages").arg(prefix.join("share/man/man1")).run()?;
    for (shell, file) in COMPLETIONS {
        write(&prefix.join(file), &Command::new(&program).args(["completions", shell]).read()?)?;
    }
    shell(r#"install -D -m644 -t "$0" ./*.md LICENSE-*; install -D -m644 -t "$0/docs" docs/*"#)
        .arg(prefix.join(DOCS))
        .run()?;
    write(&prefix.join(DOCS).join(licences::FILE), &licences::of_dependencies()?)
}

/// The links that `install-links` makes, but relative, so that the tree works in any place.
fn add_links(program: &Path, folder: &Path) -> Result<()> {
    Command::new(program).arg("install-links").arg(folder).read()?;
    for link in fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()? {
        fs::remove_file(link.path())?;
        symlink(PROGRAM_FROM_LINKS, link.path())?;
    }
    Ok(())
}

/// Writes a file, and the folders that lead to it.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(path, text)?)
}
