//! The maps, traces and profiles that the user's own flags ask for. They are written in the
//! mirror, which is about to go.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use elfwright_elf::Input;
use memchr::memmem;
use walkdir::WalkDir;

use super::Replay;
use super::mirror::Mirror;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::error::IoContext;
use crate::paths::{bytes_of, folder_of, path_of, relative};
use crate::{Error, Result};

/// Where [`Replay::save_side_files`] puts them.
#[derive(Clone, Copy, Debug)]
pub struct SideFiles<'a> {
    /// A file that is named after the output, as lld's time trace is, is named after this.
    pub output: &'a Path,
    /// Any other goes where it would if the linker had run in this folder.
    pub folder: &'a Path,
    /// Goes before the name of each of those, to tell the files of several links apart.
    pub prefix: &'a str,
}

/// A map called `app.map` must not replace the case's version script of that name.
pub(super) fn check_apart_from_inputs(
    flags: &[OsString],
    output: &Path,
    mirror: &mut Mirror,
) -> Result<()> {
    let writes = |flag: &Argument| {
        use ArgumentKind::*;
        matches!(flag.kind, Output | SideOutput | OptionalSideOutput) && flag.path().is_relative()
    };
    let mut written = CommandLine::parse(flags.to_vec()).arguments.into_iter().filter(writes);
    let output = mirror.unspelled(output);
    let hits_input =
        |flag: &Argument| meanings(flag.path(), &output).iter().any(|path| mirror.holds_file(path));
    match written.find(hits_input) {
        Some(flag) => Err(Error::Unsupported(format!(
            "{} would overwrite an input of the case; name another file",
            flag.text()
        ))),
        None => Ok(()),
    }
}

/// The files that a flag may write. GNU ld names a map after the output if it is given a folder, or a `%`.
fn meanings(given: &Path, output: &Path) -> [PathBuf; 2] {
    let derived = match bytes_of(given).iter().position(|&byte| byte == b'%') {
        Some(at) => match (&bytes_of(given)[..at], &bytes_of(given)[at + 1..]) {
            (before, []) => [before, bytes_of(output), b".map"].concat(),
            (before, after) => [before, bytes_of(output), after].concat(),
        },
        None => [bytes_of(&given.join(output.file_name().unwrap_or_default())), b".map"].concat(),
    };
    [given.to_owned(), path_of(&derived).to_owned()]
}

/// Makes the folders that words such as `-Map=maps/app.map` count on. If one cannot be made, the
/// linker says so.
pub(super) fn make_folders_for(words: &[OsString], working_directory: &Path) {
    for word in words {
        let value = bytes_of(word).rsplit(|&byte| byte == b'=').next().unwrap_or_default();
        let folder = path_of(&value[..memchr::memrchr(b'/', value).unwrap_or_default()]);
        let stays_inside = folder.is_relative() && !folder.iter().any(|part| part == "..");
        if stays_inside && !value.starts_with(b"-") {
            let _ = std::fs::create_dir_all(working_directory.join(folder));
        }
    }
}

impl Replay<'_> {
    /// Copies out what the linker's added flags and its tool have written, and returns the paths.
    pub fn save_side_files(&self, to: SideFiles) -> Result<Vec<PathBuf>> {
        if self.own_words.is_empty() {
            return Ok(Vec::new());
        }
        let mut saved = Vec::new();
        for entry in WalkDir::new(self.mirror.top()).sort_by_file_name().into_iter().flatten() {
            let path = entry.path();
            let is_new = entry.file_type().is_file() && !self.mirror.is_input(path);
            if let Some(place) = is_new.then(|| self.place_for(path, to)).flatten() {
                let file = Input::open(path)?;
                let folder = folder_of(&place);
                std::fs::create_dir_all(folder).cannot("create the folder", folder)?;
                self.case.save(file.data(), file.metadata().mode(), &place)?;
                saved.push(place);
            }
        }
        Ok(saved)
    }

    /// `None` unless the user has asked for `file`: a case must not choose a name in their folder.
    fn place_for(&self, file: &Path, to: SideFiles) -> Option<PathBuf> {
        let output = self.plain_output();
        let way = relative(file, &self.mirror.working_directory());
        let holds =
            |word: &OsStr, name: &OsStr| memmem::find(bytes_of(word), bytes_of(name)).is_some();
        let is_named = self.own_words.iter().any(|word| holds(word, way.as_os_str()));
        match bytes_of(file).strip_prefix(bytes_of(&output)) {
            Some([]) => return None,
            Some(suffix @ [b'.', ..]) if !is_named && !suffix.contains(&b'/') => {
                return Some(
                    OsString::from_iter([to.output, path_of(suffix)].map(Path::as_os_str)).into(),
                );
            }
            _ => {}
        }
        // A tool has names of its own, such as `perf.data`.
        let first = way.iter().next()?;
        let mut case_words = self.manifest().arguments.iter();
        let is_tools = first != ".." && !case_words.any(|word| holds(word.as_os_str(), first));
        let name = OsString::from_iter([to.prefix.as_ref(), way.file_name()?]);
        (is_named || (is_tools && !self.linker.tool.is_empty()))
            .then(|| to.folder.join(way.with_file_name(name)))
    }

    /// The output's path as a walk of the mirror spells it.
    fn plain_output(&self) -> PathBuf {
        let folder = folder_of(&self.output).canonicalize().unwrap_or_default();
        folder.join(self.output.file_name().unwrap_or_default())
    }
}
