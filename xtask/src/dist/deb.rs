//! The tree of a release as a Debian package.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::tree::{DOCS, write};
use super::{Release, licences};
use crate::process::{Checked, shell};

/// Each line of the long description starts with a space.
const DESCRIPTION: &str = "\
split, shrink, symbolize and serve the debug info of ELF files
 elfwright splits, shrinks and compresses debug info, symbolizes addresses,
 serves debug files by build ID, records and benchmarks links, and explains and
 fixes BPF stack problems.
 .
 It also stands in for objcopy, strip, addr2line and other tools. The links
 with those names are in /usr/lib/elfwright/bin. A build uses them only if that
 folder is put on its PATH.";

/// Where Debian's policy wants things other than the tarball has them. It runs in `usr`.
const FOLLOW_POLICY: &str = r#"
    mv share/zsh/site-functions share/zsh/vendor-completions
    gzip -9n share/man/man1/*
    cd "$0"
    rm LICENSE-*
    mv CHANGELOG.md changelog
    gzip -9n changelog changelog.Debian"#;

/// Moves `tree` into a package. Returns the name of the file, which is in `scratch`.
pub(super) fn pack(scratch: &Path, tree: &Path, release: &Release) -> Result<String> {
    // A tilde sorts a pre-release first.
    let version = format!("{}-1", release.version.replace('-', "~"));
    let root = scratch.join("debian/elfwright");
    let usr = root.join("usr");
    fs::create_dir_all(&root)?;
    fs::rename(tree, &usr)?;
    write(&usr.join(DOCS).join("copyright"), &copyright()?)?;
    write(&usr.join(DOCS).join("changelog.Debian"), &changelog(&version, release)?)?;
    shell(FOLLOW_POLICY).arg(DOCS).current_dir(&usr).run()?;

    let architecture = Command::new("dpkg").arg("--print-architecture").read()?;
    let architecture = architecture.trim_end();
    let sums = "find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum";
    write(&root.join("DEBIAN/md5sums"), &shell(sums).current_dir(&root).read()?)?;
    let control = format!(
        "Package: elfwright\n\
         Version: {version}\n\
         Architecture: {architecture}\n\
         Maintainer: {maintainer}\n\
         Installed-Size: {size}\n\
         Depends: {libraries}\n\
         Recommends: ca-certificates\n\
         Suggests: clang\n\
         Section: devel\n\
         Priority: optional\n\
         Description: {DESCRIPTION}\n",
        maintainer = release.maintainer,
        size = shell("du -sk --apparent-size usr | cut -f1").current_dir(&root).read()?.trim_end(),
        libraries = needed_libraries(scratch, &usr.join("bin/elfwright"))?,
    );
    write(&root.join("DEBIAN/control"), &control)?;

    let deb = format!("elfwright_{version}_{architecture}.deb");
    Command::new("dpkg-deb")
        .args(["--root-owner-group", "--build"])
        .args([root, scratch.join(&deb)])
        .env("SOURCE_DATE_EPOCH", release.date.to_string())
        .read()?;
    Ok(deb)
}

/// As in `libc6 (>= 2.34)`.
fn needed_libraries(scratch: &Path, program: &Path) -> Result<String> {
    // The tool runs only in what looks like a source package.
    write(&scratch.join("debian/control"), "")?;
    let answer =
        Command::new("dpkg-shlibdeps").arg("-O").arg(program).current_dir(scratch).read()?;
    let libraries = answer.trim_end().strip_prefix("shlibs:Depends=");
    libraries.map(str::to_owned).with_context(|| format!("dpkg-shlibdeps said {answer:?}"))
}

fn copyright() -> Result<String> {
    Ok(format!(
        "elfwright is under the MIT licence below or, at your option, the Apache License\n\
         2.0, which is in /usr/share/common-licenses/Apache-2.0. The licences of the\n\
         libraries in the binary are in the file {} beside this one.\n\n{}",
        licences::FILE,
        fs::read_to_string("LICENSE-MIT")?
    ))
}

fn changelog(version: &str, Release { maintainer, date, .. }: &Release) -> Result<String> {
    let date = Command::new("date").args(["--utc", "--rfc-email", &format!("-d@{date}")]).read()?;
    Ok(format!(
        "elfwright ({version}) unstable; urgency=medium\n\n  \
         * The changes are in changelog.gz.\n\n \
         -- {maintainer}  {date}"
    ))
}
