//! `response.txt`: the link as lld would take it, and the link that a user's edit of it means.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use foldhash::HashSet;

use super::manifest::{Manifest, Text};
use crate::command::{Argument, ArgumentKind, CommandLine, response, with_sysroot};
use crate::inputs::NULL_DEVICE;
use crate::paths::unrooted;

/// An argument of the link, of `response.txt`, or of both.
struct Translation {
    recorded: Option<Argument>,
    written: Option<Argument>,
}

impl Manifest {
    /// What `ld.lld @response.txt` needs, when run in the top folder.
    pub(super) fn response_for_lld(&self) -> Vec<u8> {
        let written = self.translations().into_iter().filter_map(|both| both.written);
        written.flat_map(|argument| response::line(argument.words())).collect()
    }

    /// Makes the link the one that `response` describes. What the user has left alone gets its
    /// recorded spelling back, since that can end up in the output.
    pub(crate) fn follow_edits(&mut self, response: &[u8]) {
        let edited = CommandLine::parse(response::split(response)).arguments;
        let translations = self.translations();
        let written = translations.iter().filter_map(|both| both.written.as_ref());
        if written.flat_map(Argument::words).eq(edited.iter().flat_map(Argument::words)) {
            return;
        }
        // What `response.txt` never had goes first, as a plugin must come before its options.
        let mut arguments = Vec::new();
        let mut recorded_as = HashMap::<_, VecDeque<_>>::new();
        for Translation { recorded, written } in translations {
            match written {
                Some(written) => {
                    recorded_as.entry(written.words()).or_default().push_back(recorded)
                }
                None => arguments.extend(recorded),
            }
        }
        for argument in edited {
            match recorded_as.get_mut(&argument.words()).and_then(VecDeque::pop_front) {
                Some(recorded) => arguments.extend(recorded),
                None => arguments.push(from_top_folder(argument)),
            }
        }
        let words = arguments.iter().flat_map(Argument::words).map(Text::new).collect();
        self.before_edits = Some(std::mem::replace(&mut self.arguments, words));
        // An edit may be the very thing that mends a link that failed.
        self.status = self.status.filter(|&status| status == 0);
    }

    fn translations(&self) -> Vec<Translation> {
        let command = self.command();
        let sysroot = self.directory.join(command.sysroot());
        let in_tar = |path: &Path| match self.directory.join(with_sysroot(path, &sysroot)) {
            path if path == Path::new(NULL_DEVICE) => path,
            path if path == Path::new("/") => ".".into(),
            path => unrooted(&path).to_owned(),
        };
        let symlinks = self.symlinks.iter().map(|link| &link.path);
        let stored = self.files.iter().map(|file| &file.path).chain(symlinks);
        let names: HashSet<_> = stored.clone().map(|path| path.file_name()).collect();
        let paths: HashSet<&Path> = stored.map(|path| &**path).collect();
        let is_searched_for = |name: &Path| {
            name.is_relative()
                && name.iter().count() == 1
                && !paths.contains(&*self.directory.join(name))
        };
        let translate = |argument: &Argument| match argument.kind {
            ArgumentKind::Output => Some(argument.with_value(argument.path().file_name()?)),
            ArgumentKind::Sysroot => {
                (sysroot != Path::new("/")).then(|| argument.with_paths(in_tar))
            }
            ArgumentKind::Script | ArgumentKind::SideInput if is_searched_for(argument.path()) => {
                Some(argument.clone())
            }
            ArgumentKind::SymbolsOrRpath if !names.contains(&argument.path().file_name()) => {
                Some(argument.clone())
            }
            ArgumentKind::SideOutput
            | ArgumentKind::Plugin
            | ArgumentKind::Program
            | ArgumentKind::RpathLink => None,
            kind if kind.is_read() => Some(argument.with_paths(in_tar)),
            _ if argument.named_file().is_some_and(|file| names.contains(&file.file_name())) => {
                Some(argument.with_named_file(in_tar))
            }
            _ => Some(argument.clone()),
        };
        let only_written = |argument| Translation { recorded: None, written: Some(argument) };
        let both =
            |argument| Translation { written: translate(&argument), recorded: Some(argument) };
        let mut translations = vec![only_written(Argument::new("--chroot", "."))];
        translations.extend(command.arguments.iter().cloned().map(both));
        if self.scripts_use_directory {
            translations.push(only_written(Argument::new("-L", in_tar(&self.directory))));
        }
        translations
    }
}

/// A path in `response.txt` starts at the top folder, which is `/` to the link.
fn from_top_folder(argument: Argument) -> Argument {
    let names_a_path = argument.kind.is_read() || argument.kind == ArgumentKind::Sysroot;
    let is_in_sysroot = argument.bytes().starts_with(b"=") || argument.bytes().starts_with(b"$");
    match names_a_path && !is_in_sysroot {
        true => argument.with_paths(|path| Path::new("/").join(path)),
        false => argument,
    }
}
