//! The options of GNU ld, gold, lld, mold and wild that take a value or change what is read.

/// What an argument means for recording and replaying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgumentKind {
    /// An object, an archive, a library or a script, named by path.
    Input,
    Library,
    LibraryFolder,
    Script,
    /// A list of symbols, a version script or a profile.
    SideInput,
    /// `-R`: an object to take symbols from, or else an rpath.
    SymbolsOrRpath,
    Rpath,
    RpathLink,
    Sysroot,
    Output,
    /// A map, a trace or a cache: written, but not part of the output.
    SideOutput,
    /// The same, where the value may be left out.
    OptionalSideOutput,
    Plugin,
    /// Passed on to a plugin or to LLVM.
    PluginOption,
    /// Names code to load or run.
    Program,
    /// Changes which files are read in a way that is not followed here.
    Redirect,
    Format,
    Emulation,
    /// Chooses one of the linkers within lld.
    Flavor,

    /// Has a value that is no file to read or write.
    Value,
    Static,
    Dynamic,
    PushState,
    PopState,
    Relocatable,
    /// gold patches its last output, or prepares one to be patched.
    Incremental,
    /// `--`.
    EndOfOptions,
    /// The linker prints something and stops.
    Query,
    /// Any other option.
    Other,
}

/// Long names, which take one dash or two.
#[rustfmt::skip]
const LONG: &[(ArgumentKind, &[&str])] = &[
    (ArgumentKind::Plugin, &["plugin"]),
    (ArgumentKind::PluginOption, &["plugin-opt", "mllvm"]),
    (ArgumentKind::Library, &["library"]),
    (ArgumentKind::LibraryFolder, &["library-path"]),
    (ArgumentKind::Script, &["script", "default-script", "dT"]),
    (ArgumentKind::SideInput, &[
        "bp-startup-sort-file", "call-graph-ordering-file", "dynamic-list",
        "export-dynamic-symbol-list", "in-implib", "incremental-base", "irpgo-profile",
        "lto-sample-profile", "retain-symbols-file", "section-ordering-file",
        "symbol-ordering-file", "version-script",
    ]),
    (ArgumentKind::SymbolsOrRpath, &["just-symbols"]),
    (ArgumentKind::Rpath, &["rpath"]),
    (ArgumentKind::RpathLink, &["rpath-link"]),
    (ArgumentKind::Sysroot, &["sysroot"]),
    (ArgumentKind::Output, &["output"]),
    (ArgumentKind::SideOutput, &[
        "Map", "base-file", "dependency-file", "lto-cs-profile-file", "lto-obj-path",
        "opt-remarks-filename", "out-implib", "output-def", "print-archive-stats",
        "print-symbol-counts", "print-symbol-order", "reproduce", "thinlto-cache-dir",
        "thinlto-object-suffix-replace", "thinlto-prefix-replace", "why-extract",
    ]),
    (ArgumentKind::OptionalSideOutput, &[
        "plugin-save-temps", "print-gc-sections", "print-icf-sections", "repro", "save-temps",
        "stats", "thinlto-emit-imports-files", "thinlto-emit-index-files", "time-trace",
    ]),
    (ArgumentKind::Program, &[
        "error-handling-script", "load-pass-plugin", "run", "thinlto-distributor",
        "thinlto-distributor-arg", "thinlto-remote-compiler", "thinlto-remote-compiler-arg",
        "thinlto-remote-compiler-prepend-arg",
    ]),
    (ArgumentKind::Redirect, &["chroot", "directory", "mri-script", "remap-inputs", "remap-inputs-file"]),
    (ArgumentKind::Format, &["format"]),
    (ArgumentKind::Flavor, &["flavor"]),
    (ArgumentKind::Value, &[
        "Tbss", "Tdata", "Tldata-segment", "Trodata-segment", "Ttext", "Ttext-segment",
        "architecture", "assert", "audit", "auxiliary", "compress-debug-sections",
        "compress-sections", "defsym", "depaudit", "dynamic-linker", "entry", "error-limit",
        "exclude-libs", "export-dynamic-symbol", "filter", "fini", "gpsize",
        "hash-style", "ignore-unresolved-symbol", "image-base", "init", "keep-unique", "oformat",
        "opt-remarks-format", "opt-remarks-hotness-threshold", "opt-remarks-passes",
        "orphan-handling", "require-defined", "section-start", "soname", "sort-section",
        "spare-dynamic-tags", "task-link", "thread-count", "trace-symbol", "undefined",
        "undefined-glob", "unresolved-symbols", "version-exports-section", "wrap",
    ]),
    (ArgumentKind::Static, &["Bstatic", "dn", "nmagic", "non_shared", "omagic", "static"]),
    (ArgumentKind::Dynamic, &["Bdynamic", "call_shared", "dy"]),
    (ArgumentKind::PushState, &["push-state"]),
    (ArgumentKind::PopState, &["pop-state"]),
    (ArgumentKind::Relocatable, &["Ur", "relocatable"]),
    (ArgumentKind::Incremental, &["incremental", "incremental-full", "incremental-update"]),
    (ArgumentKind::Query, &["help", "print-sysroot", "target-help", "version"]),
    // These would be taken for abbreviations.
    (ArgumentKind::Other, &["export-dynamic", "trace"]),
];

/// Options whose value can only be joined on, and is no file.
const FREE_TEXT: &[&str] = &["package-metadata", "encoded-package-metadata"];

impl ArgumentKind {
    pub(super) fn takes_value(self) -> bool {
        use ArgumentKind::*;
        !matches!(
            self,
            OptionalSideOutput
                | Static
                | Dynamic
                | PushState
                | PopState
                | Relocatable
                | Incremental
                | EndOfOptions
                | Query
                | Other
        )
    }

    /// Whether the value is a file or a folder that the linker reads.
    pub(crate) fn is_read(self) -> bool {
        use ArgumentKind::*;
        matches!(self, Input | LibraryFolder | Script | SideInput | SymbolsOrRpath | RpathLink)
    }
}

fn long_names() -> impl Iterator<Item = (ArgumentKind, &'static [u8])> {
    LONG.iter().flat_map(|&(kind, names)| names.iter().map(move |name| (kind, name.as_bytes())))
}

pub(super) fn long(name: &[u8], has_value: bool) -> Option<ArgumentKind> {
    if has_value && FREE_TEXT.iter().any(|free| free.as_bytes() == name) {
        return Some(ArgumentKind::Value);
    }
    long_names().find(|&(_, known)| known == name).map(|(kind, _)| kind)
}

/// GNU ld takes any unambiguous start of a name, so `--plugi` must be seen to load a plugin.
pub(super) fn abbreviated(name: &[u8]) -> Option<ArgumentKind> {
    let names_a_file = |kind: ArgumentKind| {
        kind.takes_value() && !matches!(kind, ArgumentKind::Value | ArgumentKind::Flavor)
    };
    let mut matches =
        long_names().filter(|&(kind, known)| names_a_file(kind) && known.starts_with(name));
    matches.next().filter(|_| name.len() > 1).map(|(kind, _)| kind)
}

pub(super) fn short(letter: u8) -> Option<ArgumentKind> {
    Some(match letter {
        b'l' => ArgumentKind::Library,
        b'L' | b'Y' => ArgumentKind::LibraryFolder,
        b'T' => ArgumentKind::Script,
        b'R' => ArgumentKind::SymbolsOrRpath,
        b'o' => ArgumentKind::Output,
        b'm' => ArgumentKind::Emulation,
        b'b' => ArgumentKind::Format,
        b'c' | b'C' => ArgumentKind::Redirect,
        b'r' | b'i' => ArgumentKind::Relocatable,
        b'n' | b'N' => ArgumentKind::Static,
        b'a' | b'A' | b'e' | b'f' | b'F' | b'G' | b'h' | b'I' | b'O' | b'P' | b'u' | b'y'
        | b'z' => ArgumentKind::Value,
        _ => return None,
    })
}

/// The other letters also start long options that are written with one dash, such as `-build-id`.
pub(super) fn short_with_value(letter: u8) -> Option<ArgumentKind> {
    short(letter).filter(|_| b"lLYTRomIhz".contains(&letter))
}
