//! A copy of the mirror that lasts, with a script that links it. It needs neither elfwright nor the
//! case, and may be moved.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

use elfwright_elf::{confirm_written, signals};
use memchr::memmem;
use walkdir::WalkDir;

use super::Replay;
use crate::access::Access;
use crate::error::IoContext;
use crate::paths::{bytes_of, folder_of, relative};
use crate::scratch::TempFolder;
use crate::{Error, Result};

const SCRIPT: &str = "link.sh";
const OUTPUT: &str = "output";

const START: &str = r#"#!/bin/sh
# Usage: [UNDER='TOOL FLAGS'] link.sh [LINKER [FLAGS...]]
# Links the files under root/. The symlink `output` leads to the result.
set -eu
top=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd)
"#;
const CHOOSE_LINKER: &str = r#"linker=$1
shift
case $linker in /*) ;; */*) linker=$PWD/$linker ;; esac
"#;

impl Replay<'_> {
    /// Leaves the link's files in `folder`, which must be new or empty, with the script `link.sh`.
    pub fn keep(&self, folder: &Path) -> Result<()> {
        check_free(folder)?;
        let folder = &std::path::absolute(folder).cannot("find", folder)?;
        let parent = folder_of(folder);
        fs::create_dir_all(parent).cannot("create the folder", parent)?;
        let access = self.case.link.access_in(parent);
        let staged = TempFolder::new(parent, access.limit(0o777))?;
        let top = self.mirror.top();
        for entry in WalkDir::new(top).min_depth(1) {
            signals::check()?;
            let entry = entry.cannot("read", top)?;
            let to = staged.path().join(relative(entry.path(), top));
            self.copy(&entry, &to, access).cannot("write", folder)?;
        }
        let script = self.script()?;
        let output = self.output.strip_prefix(top).expect("it is in the mirror");
        write_new(&staged.path().join(SCRIPT), access.limit(0o777), &mut &script[..])
            .and_then(|()| symlink(output, staged.path().join(OUTPUT)))
            .and_then(|()| fs::rename(staged.path(), folder))
            .cannot("write", folder)
    }

    /// The mirror's links to the case's files become copies, and its other symlinks become relative.
    fn copy(&self, entry: &walkdir::DirEntry, to: &Path, access: Access) -> io::Result<()> {
        let path = entry.path();
        match fs::read_link(path) {
            Ok(target) if target.starts_with(self.mirror.top()) => {
                symlink(relative(&target, folder_of(path)), to)
            }
            _ if entry.file_type().is_dir() => fs::create_dir(to),
            _ if !path.is_file() => Ok(()),
            _ => {
                let mut file = File::open(path)?;
                write_new(to, access.limit(file.metadata()?.mode() | 0o200), &mut file)
            }
        }
    }

    fn script(&self) -> Result<Vec<u8>> {
        let quote = |text: &[u8]| quoted(text, bytes_of(self.mirror.top()));
        let mut script = Vec::from(START);
        let mut add = |parts: &[&[u8]]| script.extend(parts.concat());

        let default = self.linker.words().into_iter().chain(self.linker.flags.iter().cloned());
        let default: Vec<_> = default.map(|word| quote(bytes_of(&word))).collect();
        add(&[b"[ $# -gt 0 ] || set -- ", &default.join(&b' '), b"\n", CHOOSE_LINKER.as_bytes()]);

        // These linker scripts name files by absolute path, and so depend on where the tree is.
        for path in self.mirror.rewritten_scripts() {
            let text = fs::read(&path).cannot("read", &path)?;
            add(&[b"printf %s ", &quote(&text), b" > ", &quote(bytes_of(&path)), b"\n"]);
        }
        add(&[b"unset ", crate::format::environment::CHANGE_A_LINK.join(" ").as_bytes(), b"\n"]);
        for (name, value) in &self.environment {
            add(&[b"export ", name.as_bytes(), b"=", &quote(bytes_of(value)), b"\n"]);
        }
        add(&[b"cd ", &quote(bytes_of(&self.mirror.working_directory())), b"\n"]);
        let words: Vec<_> = self.words.iter().map(|word| quote(bytes_of(word))).collect();
        let words = words.join(&b" \\\n    "[..]);
        let run: &[u8] = br#"exec ${UNDER-} "$linker" "#;
        if self.response_file.is_some() {
            let escape = br#" | sed 's/["\\]/\\&/g; s/.*/"&"/' > "$top/tmp/arguments""#;
            add(&[b"printf '%s\\n' ", &words, escape, b"\n", run, br#""@$top/tmp/arguments""#]);
        } else {
            add(&[run, &words]);
        }
        add(&[b" \"$@\"\n"]);
        Ok(script)
    }
}

/// Fails unless [`Replay::keep`] could take `folder`.
pub fn check_free(folder: &Path) -> Result<()> {
    let is_empty = || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    match folder.symlink_metadata().is_err() || is_empty() {
        true => Ok(()),
        false => Err(Error::Exists(folder.to_owned(), "is not an empty folder")),
    }
}

fn write_new(path: &Path, mode: u32, content: &mut impl io::Read) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    io::copy(content, &mut file)?;
    file.flush().and_then(|()| confirm_written(&file))
}

/// `text` as one word of a shell script, with `$top` wherever it has `top`.
fn quoted(text: &[u8], top: &[u8]) -> Vec<u8> {
    let literal = |part: &[u8]| match part {
        [] if !text.is_empty() => Vec::new(),
        _ => {
            let pieces: Vec<_> = part.split(|&byte| byte == b'\'').collect();
            [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
        }
    };
    let (mut word, mut done) = (Vec::new(), 0);
    for at in memmem::find_iter(text, top) {
        word.extend(literal(&text[done..at]));
        word.extend(br#""$top""#);
        done = at + top.len();
    }
    word.extend(literal(&text[done..]));
    word
}
