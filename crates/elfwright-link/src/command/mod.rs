//! A linker's command line, parsed so that paths can be found and replaced and all else kept.

mod options;
pub(crate) mod response;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) use options::ArgumentKind;

use crate::identity::Family;
use crate::paths::{bytes_of, path_of, unrooted};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Argument {
    pub(crate) kind: ArgumentKind,
    /// The option as it was spelled, with any `=`. Empty for an input or an option with no value.
    option: OsString,
    pub(crate) value: OsString,
    is_two_words: bool,
}

impl Argument {
    /// `option value`.
    pub(crate) fn new(option: &str, value: impl Into<OsString>) -> Self {
        CommandLine::parse([option.into(), value.into()]).arguments.remove(0)
    }

    /// `--option=value`.
    pub(crate) fn joined(option: &str, value: impl Into<OsString>) -> Self {
        Self::new(option, value).into_one_word()
    }

    pub(crate) fn path(&self) -> &Path {
        Path::new(&self.value)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        bytes_of(&self.value)
    }

    pub(crate) fn with_value(&self, value: impl Into<OsString>) -> Self {
        Self { value: value.into(), ..self.clone() }
    }

    /// The same with `change` made to each path in the value.
    pub(crate) fn with_paths(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        if self.kind != ArgumentKind::RpathLink {
            return self.with_value(change(self.path()));
        }
        let folders = env::split_paths(&self.value).map(|folder| change(&folder).into_os_string());
        self.with_value(folders.collect::<Vec<_>>().join(OsStr::new(":")))
    }

    /// What may be a file, in an option that is for LLVM or is not in our table: the `x.prof` of
    /// `-mllvm -profile=x.prof`. The option may read it, write it or mean something else.
    pub(crate) fn named_file(&self) -> Option<&Path> {
        let is_unknown = matches!(self.kind, ArgumentKind::Other | ArgumentKind::PluginOption);
        if !is_unknown || self.is_for_gcc_plugin() {
            return None;
        }
        let (name, value) = self.bytes().split_at(memchr::memchr(b'=', self.bytes())? + 1);
        (looks_like_path(value) || name.ends_with(b"profile=")).then(|| path_of(value))
    }

    /// The same with `change` made to its [`named_file`](Self::named_file).
    pub(crate) fn with_named_file(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let Some(file) = self.named_file() else { return self.clone() };
        let name = &self.bytes()[..self.value.len() - bytes_of(file).len()];
        self.with_value(path_of(&[name, bytes_of(&change(file))].concat()))
    }

    pub(crate) fn is_for_gcc_plugin(&self) -> bool {
        let starts = |start: &[u8]| self.bytes().starts_with(start);
        self.bytes().ends_with(b"lto-wrapper")
            || starts(b"-fresolution=")
            || starts(b"-pass-through=")
            || starts(b"-linker-output")
    }

    pub(crate) fn into_one_word(mut self) -> Self {
        if std::mem::take(&mut self.is_two_words) && self.option.len() > 2 {
            self.option.push("=");
        }
        self
    }

    pub(crate) fn words(&self) -> Vec<OsString> {
        if self.is_two_words {
            return vec![self.option.clone(), self.value.clone()];
        }
        vec![OsString::from_iter([&*self.option, &self.value])]
    }

    /// For a message.
    pub(crate) fn text(&self) -> String {
        self.words().join(OsStr::new(" ")).to_string_lossy().into_owned()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CommandLine {
    pub(crate) arguments: Vec<Argument>,
}

impl CommandLine {
    /// `words` have had their response files expanded.
    pub(crate) fn parse(words: impl IntoIterator<Item = OsString>) -> Self {
        let mut words = words.into_iter();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            let (kind, value_at) = classify(bytes_of(&word));
            let whole =
                |kind, value| Argument { kind, option: "".into(), value, is_two_words: false };
            arguments.push(match value_at {
                Some(at) => {
                    let (option, value) = bytes_of(&word).split_at(at);
                    let option = OsStr::from_bytes(option).into();
                    Argument { option, ..whole(kind, path_of(value).into()) }
                }
                None if kind.takes_value() => match words.next() {
                    Some(value) => Argument { kind, option: word, value, is_two_words: true },
                    // Left bare, it would take whatever is appended to the line.
                    None => whole(ArgumentKind::Redirect, word),
                },
                None => whole(kind, word),
            });
        }
        Self { arguments }
    }

    pub(crate) fn all(&self, kind: ArgumentKind) -> impl DoubleEndedIterator<Item = &Argument> {
        self.arguments.iter().filter(move |argument| argument.kind == kind)
    }

    pub(crate) fn last(&self, kind: ArgumentKind) -> Option<&Argument> {
        self.all(kind).next_back()
    }

    /// Takes out `--`, after which GNU ld ignores all and gold sees only inputs. Others refuse it.
    pub(crate) fn resolve_end_of_options(&mut self, family: impl FnOnce() -> Family) {
        let is_end = |argument: &Argument| argument.kind == ArgumentKind::EndOfOptions;
        let Some(end) = self.arguments.iter().position(is_end) else { return };
        let as_input = |word: OsString| match bytes_of(&word).starts_with(b"-") {
            true => Path::new(".").join(word).into(),
            false => word,
        };
        match family() {
            Family::Gnu => self.arguments.truncate(end),
            Family::Gold => {
                let rest = self.arguments.split_off(end);
                let inputs = rest[1..].iter().flat_map(Argument::words).map(as_input);
                self.arguments.extend(Self::parse(inputs).arguments);
            }
            _ => {}
        }
    }

    /// Makes `--option word` into `--option=word`, where the option is not in our table and `word`
    /// is known to be no file. Says whether there was such a pair.
    pub(crate) fn take_as_value(&mut self, word: &Path) -> bool {
        let is_pair = |pair: &[Argument]| {
            let (option, next) = (&pair[0], &pair[1]);
            let lacks_value = option.bytes().len() > 2 && !option.bytes().contains(&b'=');
            option.kind == ArgumentKind::Other
                && lacks_value
                && next.kind == ArgumentKind::Input
                && next.path() == word
        };
        // An option that names a file would not replay without it.
        let is_plain = !looks_like_path(bytes_of(word));
        let Some(at) = self.arguments.windows(2).position(is_pair).filter(|_| is_plain) else {
            return false;
        };
        let value = self.arguments.remove(at + 1).value;
        self.arguments[at].value.extend(["=".as_ref(), &*value]);
        true
    }

    /// Whether it asks for an ELF link, and not for a version, a Windows program or `mold -run`.
    pub(crate) fn is_link(&self) -> bool {
        let is_pe = |emulation: &Argument| {
            [&b"pe"[..], b"pep"].iter().any(|suffix| emulation.bytes().ends_with(suffix))
        };
        [ArgumentKind::Input, ArgumentKind::Library, ArgumentKind::Script]
            .iter()
            .any(|&kind| self.last(kind).is_some())
            && self.last(ArgumentKind::Query).is_none()
            && !self.arguments[0].option.as_bytes().ends_with(b"-run")
            && !self.last(ArgumentKind::Emulation).is_some_and(is_pe)
    }

    pub(crate) fn output(&self) -> &Path {
        self.last(ArgumentKind::Output).map_or(Path::new("a.out"), Argument::path)
    }

    /// `/` if there is none.
    pub(crate) fn sysroot(&self) -> &Path {
        let named = self.last(ArgumentKind::Sysroot).filter(|sysroot| !sysroot.value.is_empty());
        named.map_or(Path::new("/"), Argument::path)
    }
}

/// `path` with a leading `=` or `$SYSROOT` spelled out.
pub(crate) fn with_sysroot(path: &Path, sysroot: &Path) -> PathBuf {
    let bytes = bytes_of(path);
    match bytes.strip_prefix(b"=").or_else(|| bytes.strip_prefix(b"$SYSROOT")) {
        Some(rest) => sysroot.join(unrooted(path_of(rest))),
        None => path.to_owned(),
    }
}

fn looks_like_path(word: &[u8]) -> bool {
    word.iter().any(|byte| b"/.".contains(byte))
}

/// The kind of a word, and where its value starts if it is in the same word.
fn classify(word: &[u8]) -> (ArgumentKind, Option<usize>) {
    let (dashes, body) = match word {
        b"--" => return (ArgumentKind::EndOfOptions, None),
        [b'-', b'-', body @ ..] => (2, body),
        [b'-', letter] => return (options::short(*letter).unwrap_or(ArgumentKind::Other), None),
        [b'-', body @ ..] if !body.is_empty() => (1, body),
        _ => return (ArgumentKind::Input, Some(0)),
    };
    let equals = memchr::memchr(b'=', body);
    let name = &body[..equals.unwrap_or(body.len())];
    let as_long = |kind| (kind, equals.map(|at| dashes + at + 1));
    let as_short = || options::short_with_value(body[0]).map(|kind| (kind, Some(2)));
    let exact = || options::long(name, equals.is_some()).map(as_long);
    let abbreviated = || options::abbreviated(name).map(as_long);
    match (dashes, body.first()) {
        // `-output` writes the file `utput`, and `-lib` is a library.
        (1, Some(b'o')) if equals.is_none() => as_short(),
        (1, Some(b'l')) => exact().or_else(as_short),
        (1, _) => exact().or_else(abbreviated).or_else(as_short),
        _ => exact().or_else(abbreviated),
    }
    .unwrap_or((ArgumentKind::Other, None))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_spelling_of_an_option_is_recognized() {
        for (line, kind, value) in [
            ("-o a", ArgumentKind::Output, "a"),
            ("-output", ArgumentKind::Output, "utput"),
            ("--output=a", ArgumentKind::Output, "a"),
            ("-lib", ArgumentKind::Library, "ib"),
            ("-L=/lib", ArgumentKind::LibraryFolder, "=/lib"),
            ("-Tlink.ld", ArgumentKind::Script, "link.ld"),
            ("-Ttext 0x100", ArgumentKind::Value, "0x100"),
            ("--plugi x.so", ArgumentKind::Plugin, "x.so"),
            ("-Ma=x", ArgumentKind::SideOutput, "x"),
            ("--version-scr v", ArgumentKind::SideInput, "v"),
            ("-melf_i386", ArgumentKind::Emulation, "elf_i386"),
            ("-export-dynamic", ArgumentKind::Other, "-export-dynamic"),
            ("-build-id", ArgumentKind::Other, "-build-id"),
        ] {
            let parsed = CommandLine::parse(line.split(' ').map(Into::into)).arguments;
            let found: Vec<_> = parsed.iter().map(|one| (one.kind, one.bytes())).collect();
            assert_eq!(found, [(kind, value.as_bytes())], "{line}");
        }
    }

    proptest! {
        #![proptest_config(testkit::seeded(512))]
        #[test]
        fn parsing_loses_nothing(words in prop::collection::vec("-{0,2}[a-zLTM=]{0,4}", 0..8)) {
            let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
            let parsed = CommandLine::parse(words.clone()).arguments;
            prop_assert_eq!(Vec::from_iter(parsed.iter().flat_map(Argument::words)), words);
        }
    }
}
