//! `elfwright.json`: all there is to know about a link but the bytes of its inputs.
//!
//! It holds no time, no host name and no temp name, so its digest identifies the link.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde::{Deserialize, Serialize, Serializer};

use super::digest::Digest;
use crate::command::CommandLine;
use crate::{Error, Identity, Result};

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format: u32,
    pub(crate) linker: Identity,
    /// What the program is called, if the name of the output does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    pub(crate) architecture: Option<String>,
    /// Whether a build system made the link only to test the toolchain.
    pub(crate) probe: bool,
    /// As a shell gives it. Unknown for another tool's reproducer.
    pub(crate) status: Option<i32>,
    pub(crate) output: Option<Fingerprint>,
    pub(crate) directory: Text,
    pub(crate) arguments: Vec<Text>,
    pub(crate) environment: BTreeMap<String, Text>,
    /// Whether a script names a file relative to `directory`.
    pub(crate) scripts_use_directory: bool,
    /// Those that hold nothing, but that some path passes through.
    pub(crate) folders: Vec<Text>,
    pub(crate) symlinks: Vec<Symlink>,
    pub(crate) files: Vec<StoredFile>,
    /// The arguments as they were recorded, if an edit to `response.txt` has changed them.
    #[serde(skip)]
    pub(crate) before_edits: Option<Vec<Text>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(crate) size: u64,
    pub(crate) blake3: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredFile {
    pub(crate) path: Text,
    pub(crate) size: u64,
    pub(crate) blake3: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Symlink {
    pub(crate) path: Text,
    pub(crate) target: Text,
}

impl Manifest {
    /// `source` is the file to blame.
    pub(crate) fn parse(json: &[u8], source: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let parsed = serde_json::from_slice::<Self>(json);
        // Another format need not have these keys.
        let version = || serde_json::from_slice(json).map(|Versioned { format }| format);
        let format = parsed.as_ref().map_or_else(|_| version(), |manifest| Ok(manifest.format));
        if let Some(other) = format.ok().filter(|&format| format != FORMAT) {
            return Err(Error::Version(source.to_owned(), other));
        }
        let manifest = parsed.map_err(|cause| {
            Error::damaged(source, format_args!("{}: {cause}", super::MANIFEST))
        })?;
        let symlinks = manifest.symlinks.iter().flat_map(|link| [&link.path, &link.target]);
        let files = manifest.files.iter().map(|file| &file.path);
        let paths = files.chain(symlinks).chain(&manifest.folders).chain([&manifest.directory]);
        let is_odd = |path: &&Text| path.is_relative() || path.iter().any(|part| part == "..");
        let odd = paths.into_iter().find(is_odd);
        match odd {
            Some(path) => {
                let why = format!("{} is not a plain absolute path", path.display());
                Err(Error::damaged(source, why))
            }
            None => Ok(manifest),
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec_pretty(self).expect("all keys are strings");
        json.push(b'\n');
        json
    }

    /// Absolute, as when it was recorded.
    pub(crate) fn output_path(&self) -> PathBuf {
        let command = self.command();
        // The directory has no symlinks on its way, so going up from it needs no disk.
        let up = command.output().iter().take_while(|part| *part == "..").count();
        let folder = self.directory.ancestors().nth(up).unwrap_or(Path::new("/"));
        folder.iter().chain(command.output().iter().skip(up).filter(|part| *part != ".")).collect()
    }

    pub(crate) fn input_size(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.size))
    }

    pub(crate) fn command(&self) -> CommandLine {
        command_of(&self.arguments)
    }

    /// `None` if there are no edits.
    pub(crate) fn command_before_edits(&self) -> Option<CommandLine> {
        self.before_edits.as_deref().map(command_of)
    }
}

fn command_of(words: &[Text]) -> CommandLine {
    CommandLine::parse(words.iter().map(|word| word.as_os_str().to_owned()))
}

/// A path or an argument: a JSON string if it is UTF-8, and otherwise an array of bytes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "JsonText")]
pub(crate) struct Text(PathBuf);

#[derive(Deserialize)]
#[serde(untagged)]
enum JsonText {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl Text {
    pub(crate) fn new(text: impl Into<PathBuf>) -> Self {
        Self(text.into())
    }
}

impl std::ops::Deref for Text {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl From<JsonText> for Text {
    fn from(stored: JsonText) -> Self {
        Self(match stored {
            JsonText::Utf8(text) => text.into(),
            JsonText::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(self.as_os_str().as_encoded_bytes()),
        }
    }
}

/// The exit code, or 128 plus the signal.
pub fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}
