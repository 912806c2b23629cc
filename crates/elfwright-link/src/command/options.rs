//! The options of GNU ld, gold, lld, mold and wild that take a value or change what is read.

/// What an argument means for recording and replaying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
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
const LONG: &[(Role, &[&str])] = &[
    (Role::Plugin, &["plugin"]),
    (Role::PluginOption, &["plugin-opt", "mllvm"]),
    (Role::Library, &["library"]),
    (Role::LibraryFolder, &["library-path"]),
    (Role::Script, &["script", "default-script", "dT"]),
    (Role::SideInput, &[
        "bp-startup-sort-file", "call-graph-ordering-file", "dynamic-list",
        "export-dynamic-symbol-list", "in-implib", "incremental-base", "irpgo-profile",
        "lto-sample-profile", "retain-symbols-file", "section-ordering-file",
        "symbol-ordering-file", "version-script",
    ]),
    (Role::SymbolsOrRpath, &["just-symbols"]),
    (Role::Rpath, &["rpath"]),
    (Role::RpathLink, &["rpath-link"]),
    (Role::Sysroot, &["sysroot"]),
    (Role::Output, &["output"]),
    (Role::SideOutput, &[
        "Map", "base-file", "dependency-file", "lto-cs-profile-file", "lto-obj-path",
        "opt-remarks-filename", "out-implib", "output-def", "print-archive-stats",
        "print-symbol-counts", "print-symbol-order", "reproduce", "thinlto-cache-dir",
        "thinlto-object-suffix-replace", "thinlto-prefix-replace", "why-extract",
    ]),
    (Role::OptionalSideOutput, &[
        "plugin-save-temps", "print-gc-sections", "print-icf-sections", "repro", "save-temps",
        "stats", "thinlto-emit-imports-files", "thinlto-emit-index-files", "time-trace",
    ]),
    (Role::Program, &[
        "error-handling-script", "load-pass-plugin", "run", "thinlto-distributor",
        "thinlto-distributor-arg", "thinlto-remote-compiler", "thinlto-remote-compiler-arg",
        "thinlto-remote-compiler-prepend-arg",
    ]),
    (Role::Redirect, &["chroot", "directory", "mri-script", "remap-inputs", "remap-inputs-file"]),
    (Role::Format, &["format"]),
    (Role::Flavor, &["flavor"]),
    (Role::Value, &[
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
    (Role::Static, &["Bstatic", "dn", "nmagic", "non_shared", "omagic", "static"]),
    (Role::Dynamic, &["Bdynamic", "call_shared", "dy"]),
    (Role::PushState, &["push-state"]),
    (Role::PopState, &["pop-state"]),
    (Role::Relocatable, &["Ur", "relocatable"]),
    (Role::Incremental, &["incremental", "incremental-full", "incremental-update"]),
    (Role::Query, &["help", "print-sysroot", "target-help", "version"]),
    // These would be taken for abbreviations.
    (Role::Other, &["export-dynamic", "trace"]),
];

/// Options whose value can only be joined on, and is no file.
const FREE_TEXT: &[&str] = &["package-metadata", "encoded-package-metadata"];

impl Role {
    pub(super) fn takes_value(self) -> bool {
        use Role::*;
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
        use Role::*;
        matches!(self, Input | LibraryFolder | Script | SideInput | SymbolsOrRpath | RpathLink)
    }
}

fn long_names() -> impl Iterator<Item = (Role, &'static [u8])> {
    LONG.iter().flat_map(|&(role, names)| names.iter().map(move |name| (role, name.as_bytes())))
}

pub(super) fn long(name: &[u8], has_value: bool) -> Option<Role> {
    if has_value && FREE_TEXT.iter().any(|free| free.as_bytes() == name) {
        return Some(Role::Value);
    }
    long_names().find(|&(_, known)| known == name).map(|(role, _)| role)
}

/// GNU ld takes any unambiguous start of a name, so `--plugi` must be seen to load a plugin.
pub(super) fn abbreviated(name: &[u8]) -> Option<Role> {
    let names_a_file =
        |role: Role| role.takes_value() && !matches!(role, Role::Value | Role::Flavor);
    let mut matches =
        long_names().filter(|&(role, known)| names_a_file(role) && known.starts_with(name));
    matches.next().filter(|_| name.len() > 1).map(|(role, _)| role)
}

pub(super) fn short(letter: u8) -> Option<Role> {
    Some(match letter {
        b'l' => Role::Library,
        b'L' | b'Y' => Role::LibraryFolder,
        b'T' => Role::Script,
        b'R' => Role::SymbolsOrRpath,
        b'o' => Role::Output,
        b'm' => Role::Emulation,
        b'b' => Role::Format,
        b'c' | b'C' => Role::Redirect,
        b'r' | b'i' => Role::Relocatable,
        b'n' | b'N' => Role::Static,
        b'a' | b'A' | b'e' | b'f' | b'F' | b'G' | b'h' | b'I' | b'O' | b'P' | b'u' | b'y'
        | b'z' => Role::Value,
        _ => return None,
    })
}

/// The other letters also start long options that are written with one dash, such as `-build-id`.
pub(super) fn short_with_value(letter: u8) -> Option<Role> {
    short(letter).filter(|_| b"lLYTRomIhz".contains(&letter))
}
