//! A scratch folder and a shell for black-box tests.
//!
//! A test builds its inputs from source, runs `elfwright` as a user would, and asks another tool
//! about the result. A tool that is missing fails the test, as any command that fails does.

pub mod guest;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// A new [`Sandbox`] with the `elfwright` under test first on its `PATH`.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_elfwright"))
    };
}

/// A folder that is deleted at the end of the test.
///
/// Scripts run in it under `bash -euo pipefail`. `$TOOLS` is where `cargo xtask test` puts what it
/// fetches: `$TOOLS/NAME/bin` for each conda-forge environment.
///
/// A script inherits no variable, and has an empty home. Its `PATH` has the program under test and
/// `$TOOLS/path`, which links to Rust and to the programs of the packages in `xtask/src/test.rs`.
/// So nothing else on the machine can change a result, and a tool that is not listed is not found.
pub struct Sandbox {
    folder: TempDir,
    home: TempDir,
    binary: PathBuf,
}

/// How a script ended.
#[derive(Debug)]
pub struct Run {
    /// The exit status, or `None` after a signal.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Sandbox {
    /// Use [`sandbox!`].
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let new_folder = |prefix| TempDir::with_prefix(prefix).unwrap();
        Self {
            folder: new_folder("elfwright-test-"),
            home: new_folder("elfwright-home-"),
            binary: binary.into(),
        }
    }

    /// The full path of `name`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, and any folders that lead to it.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a file.
    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command that runs `script`, for a test that must spawn it itself.
    pub fn command(&self, script: &str) -> Command {
        let programs = tools().join("path");
        assert!(programs.is_dir(), "the tests need `cargo xtask test --setup-only` first");
        let path = env::join_paths([self.binary.parent().unwrap(), &programs]).unwrap();
        let mut command = Command::new(programs.join("bash"));
        command
            .args(["-euo", "pipefail", "-c", &format!("umask 022; {script}")])
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.home.path())
            .env("TOOLS", tools())
            .env("LC_ALL", "C")
            // Otherwise each test would compile Go's library again.
            .env("GOCACHE", tools().join("go-cache"))
            .stdin(Stdio::null());
        command
    }

    /// Runs a script, however it ends.
    pub fn run(&self, script: impl AsRef<str>) -> Run {
        let output = self.command(script.as_ref()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a script that must end with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, script: impl AsRef<str>) -> Run {
        let script = script.as_ref();
        let run = self.run(format!("trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n{script}"));
        assert_eq!(run.code, Some(code), "\n$ {script}\n{}{}", run.stdout, run.stderr);
        run
    }

    /// Runs a script that must succeed, and returns its standard output.
    #[track_caller]
    pub fn sh(&self, script: impl AsRef<str>) -> String {
        self.exits(0, script).stdout
    }

    /// Runs a script that must exit 1, and returns its standard error.
    #[track_caller]
    pub fn fails(&self, script: impl AsRef<str>) -> String {
        self.exits(1, script).stderr
    }
}

/// Where `cargo xtask test` puts what it fetches.
pub fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("tools")
}

/// Settings for a property test that runs the same `cases` every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Assertions on a tool's output that show all of it when they fail.
pub trait Text: AsRef<str> {
    /// It must contain `part`.
    #[track_caller]
    fn has(&self, part: impl AsRef<str>) -> &Self {
        let (text, part) = (self.as_ref(), part.as_ref());
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
        self
    }

    /// It must not contain `part`.
    #[track_caller]
    fn lacks(&self, part: impl AsRef<str>) -> &Self {
        let (text, part) = (self.as_ref(), part.as_ref());
        assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
        self
    }
}

impl<T: AsRef<str> + ?Sized> Text for T {}

#[test]
fn a_script_sees_nothing_of_the_machines_own_set_up() {
    let s = Sandbox::new(env::current_exe().unwrap());
    assert_eq!(s.sh("compgen -e | xargs"), "GOCACHE HOME LC_ALL PATH PWD SHLVL TOOLS\n");
    assert_eq!(s.sh("ls -A ~"), "");
    assert_eq!(s.sh("type -P ccache clang ld.lld llvm-symbolizer mold rustup || true"), "");
    s.sh("cc --version").has("Free Software Foundation");
    s.sh("rustc --version; cargo --version");
}
