//! The linker plugin for a replay: none unless there is LTO code, and then the host compiler's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use elfwright_elf::Input;
use rayon::prelude::*;

use super::Trust;
use super::mirror::Mirror;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::format::environment;
use crate::format::manifest::Manifest;
use crate::identity::Family;
use crate::objects::Lto;
use crate::paths::{bytes_of, name_of, path_of};
use crate::tools::{
    CLANG_NAMES, GCC_NAMES, answer, find_program, folders_in, installed, split_tool_name,
};
use crate::{Error, Result};

const GCC_PLUGIN: &str = "liblto_plugin.so";
const LLVM_PLUGIN: &str = "LLVMgold.so";

#[derive(Default)]
pub(super) struct Plugin {
    /// These go first, since plugin options must follow their plugin.
    pub(super) arguments: Vec<Argument>,
    pub(super) environment: Vec<(&'static str, OsString)>,
    pub(super) lto: Option<Lto>,
}

impl Plugin {
    pub(super) fn choose(
        manifest: &Manifest,
        line: &CommandLine,
        mirror: &mut Mirror,
        family: Family,
        trust: Trust,
    ) -> Result<Self> {
        let named = line.last(ArgumentKind::Plugin);
        // lld has LLVM built in, and so only its links can hold LTO code and name no plugin.
        let may_have_lto =
            named.is_some() || (family != Family::Lld && manifest.linker.family() == Family::Lld);
        let lto = if may_have_lto { lto_in(mirror) } else { None };
        let own =
            named.filter(|_| trust == Trust::Plugins).map(|plugin| mirror.spell(plugin.path()));
        let own = own.map(|plugin| mirror.working_directory().join(plugin));
        let path = match lto {
            Some(Lto::Gcc) if family == Family::Lld => {
                return Err(Error::Unsupported(
                    "the link holds GCC's LTO code, which lld cannot link".into(),
                ));
            }
            Some(Lto::Gcc) => return Self::for_gcc(manifest, line, mirror, own),
            Some(Lto::Llvm) if family != Family::Lld => {
                Some(own.map_or_else(|| llvm_plugin(named), Ok)?)
            }
            _ => own.filter(|plugin| name_of(plugin) != GCC_PLUGIN),
        };
        Ok(Self {
            arguments: path.map(|path| Argument::new("-plugin", path)).into_iter().collect(),
            lto,
            ..Self::default()
        })
    }

    fn for_gcc(
        manifest: &Manifest,
        line: &CommandLine,
        mirror: &mut Mirror,
        own: Option<PathBuf>,
    ) -> Result<Self> {
        let recorded = |name| manifest.environment.get(name).map_or(Path::new(""), |value| value);
        let name = Some(name_of(recorded(environment::GCC)))
            .filter(|name| split_tool_name(name, GCC_NAMES).is_some());
        let name = name.unwrap_or("gcc");
        let gcc = find_program(name, &folders_in("PATH")).ok_or_else(|| {
            Error::Tool(format!("the link holds GCC's LTO code, and {name} is not on PATH"))
        })?;
        let ask = |question: String| answer(Command::new(&gcc).arg(question));
        let plugin = own
            .map_or_else(|| ask(format!("-print-file-name={GCC_PLUGIN}")).map(PathBuf::from), Ok)?;
        let joined =
            |start: &str, path: PathBuf| OsString::from_iter([start.as_ref(), path.as_os_str()]);

        let mut options = vec![
            ask("-print-prog-name=lto-wrapper".into())?.into(),
            joined("-fresolution=", mirror.scratch().join("lto.res")),
        ];
        for option in
            line.all(ArgumentKind::PluginOption).filter(|option| option.is_for_gcc_plugin())
        {
            match option.bytes().strip_prefix(b"-pass-through=") {
                Some(library) if library.starts_with(b"-l") && !library.contains(&b'/') => {
                    options.push(option.value.clone())
                }
                Some(file) => options.push(joined("-pass-through=", mirror.spell(path_of(file)))),
                None if option.bytes().starts_with(b"-linker-output") => {
                    options.push(option.value.clone())
                }
                None => {}
            }
        }
        let options = options.into_iter().map(|option| Argument::joined("-plugin-opt", option));

        // The last map that matches wins, so each of the build's own comes after the plain one.
        let mut flags = environment::code_flags(bytes_of(recorded(environment::GCC_FLAGS)));
        let root = mirror.root().display();
        let maps = flags.iter().filter_map(|flag| flag.split_once("-prefix-map=/"));
        let maps: Vec<_> =
            maps.map(|(kind, map)| format!("{kind}-prefix-map={root}/{map}")).collect();
        flags.extend([format!("-fdebug-prefix-map={root}=")].into_iter().chain(maps));
        Ok(Self {
            arguments: [Argument::new("-plugin", plugin)].into_iter().chain(options).collect(),
            environment: vec![
                (environment::GCC, gcc.into()),
                (environment::GCC_FLAGS, environment::quoted(flags).into()),
            ],
            lto: Some(Lto::Gcc),
        })
    }
}

fn lto_in(mirror: &Mirror) -> Option<Lto> {
    let inputs = &mirror.inputs;
    let files: Vec<_> = inputs.files().filter(|path| !inputs.raw.contains(*path)).collect();
    files
        .into_par_iter()
        .find_map_first(|path| Lto::of(&Input::open(inputs.tree.on_disk(path)).ok()?.data()))
}

/// That of an installed clang: the one at the recorded path if there is one, or else the newest.
fn llvm_plugin(recorded: Option<&Argument>) -> Result<PathBuf> {
    let mut names = Vec::from_iter(installed(|name| split_tool_name(name, CLANG_NAMES).is_some()));
    names.sort_by_key(|name| {
        std::cmp::Reverse(name.rsplit('-').next().and_then(|last| last.parse::<u32>().ok()))
    });
    let beside = |name| {
        let clang = find_program(name, &folders_in("PATH"))?.canonicalize().ok()?;
        clang.parent()?.with_file_name("lib").join(LLVM_PLUGIN).canonicalize().ok()
    };
    let plugins: Vec<_> = names.iter().filter_map(beside).collect();
    let recorded = recorded.and_then(|plugin| plugin.path().canonicalize().ok());
    recorded.filter(|plugin| plugins.contains(plugin)).or(plugins.into_iter().next()).ok_or_else(|| {
        let why = "the link holds LLVM bitcode, and no clang on PATH has LLVMgold.so; use lld or --trust-plugins";
        Error::Tool(why.into())
    })
}
