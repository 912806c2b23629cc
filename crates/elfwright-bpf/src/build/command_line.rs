//! Tells a compile for BPF from clang's other command lines.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The flags whose value is the next argument.
const WITH_VALUE: &str = "-D -I -MF -MJ -MQ -MT -U -Xclang -Xpreprocessor -fdebug-compilation-dir \
    -idirafter -imacros -include -iquote -isysroot -isystem -mllvm -target -x --sysroot";

/// The flags that make clang write something other than an object.
const NOT_AN_OBJECT: &str = "-### -E -M -MM -S -emit-llvm -flto -fsyntax-only --help --version";

fn is_among(flag: &OsStr, flags: &str) -> bool {
    flags.split(' ').any(|it| flag == it)
}

pub(super) fn takes_value(flag: &OsStr) -> bool {
    is_among(flag, WITH_VALUE)
}

pub(super) fn changes_output(flag: &OsStr) -> bool {
    is_among(flag, NOT_AN_OBJECT)
}

/// A command line of clang's that makes BPF objects from C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileCommand {
    /// Each source, and its object.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// For [`Build::flags`](crate::Build::flags).
    pub flags: Vec<OsString>,
}

impl CompileCommand {
    /// Nothing if the arguments ask for anything else, such as a compile for the host, preprocessing,
    /// assembly, or code that is not optimised.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        // A build adds `-g`, which clang does not.
        let (mut flags, mut sources) = (vec![OsString::from("-g0")], Vec::new());
        let (mut output, mut target, mut language) = (None, None, None);
        let (mut compiles, mut optimises) = (false, false);
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            match argument.as_bytes() {
                b"-c" => compiles = true,
                b"-o" => output = Some(PathBuf::from(arguments.next()?)),
                [b'-', b'o', name @ ..] => output = Some(OsStr::from_bytes(name).into()),
                b"-" => return None,
                _ if changes_output(argument) => return None,
                _ if takes_value(argument) => {
                    let value = arguments.next()?;
                    match argument.as_bytes() {
                        b"-target" => target = Some(value.as_bytes()),
                        b"-x" => language = Some(value.as_bytes()),
                        _ => {}
                    }
                    flags.extend([argument.clone(), value.clone()]);
                }
                flag @ [b'-', ..] => {
                    target = flag.strip_prefix(b"--target=").or(target);
                    language = flag.strip_prefix(b"-x").or(language);
                    optimises = flag.strip_prefix(b"-O").map_or(optimises, |level| level != b"0");
                    flags.push(argument.clone());
                }
                name if name.ends_with(b".c") || language == Some(b"c") => {
                    sources.push(PathBuf::from(argument))
                }
                // It is the value of a flag that is not listed above.
                _ if flags.last().is_some_and(|it| it.as_bytes().starts_with(b"-")) => {
                    flags.push(argument.clone())
                }
                _ => return None,
            }
        }
        let is_bpf = target?.starts_with(b"bpf") && language.is_none_or(|it| it == b"c");
        let has_outputs = sources.len() == 1 || (sources.len() > 1 && output.is_none());
        let with_object = |source: PathBuf| {
            let beside = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
            (source, output.clone().unwrap_or(beside))
        };
        (is_bpf && compiles && optimises && has_outputs)
            .then(|| Self { files: sources.into_iter().map(with_object).collect(), flags })
    }
}
