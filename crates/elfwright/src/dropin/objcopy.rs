//! `objcopy`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use elfwright_elf::rules::{Edits, Mode};
use elfwright_elf::{
    BinarySymbols, ByteOrder, Class, Commit, Context as _, Durability, Elf, Encoding, FileKind,
    Input, Plan, Platform, Printable, RawFormat, SectionId, Target, abi,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::request::Request;
use super::rewrite::Rewrite;
use super::targets::{self, FileFormat};
use super::values::glob;
use crate::terminal;

pub(super) fn run(mut request: Request) -> Result<ExitCode> {
    request.finish(if request.dwo_file.is_some() { Mode::WithoutDwo } else { Mode::Copy })?;
    let (input, output) = match &request.files[..] {
        [input] => (input, None),
        [input, output] => (input, Some(output.as_path())),
        _ => bail!("expected an input and at most one output; --help lists the options"),
    };
    if request.input_format.is_none() {
        request.input_format = match FileKind::of(&Input::open(input)?.data())? {
            FileKind::IntelHex => Some(FileFormat::IntelHex),
            FileKind::SRecords => Some(FileFormat::SRecords),
            _ => None,
        };
    }
    let file = Rewrite::open(&request, input, output)?;
    if request.reads_elf() && file.is_archive()? {
        let has_side_outputs = !request.dumps.is_empty() || request.dwo_file.is_some();
        ensure!(
            !has_side_outputs,
            "{}: sections cannot be taken from an archive",
            Printable::path(input)
        );
        file.edit()?;
    } else {
        copy(&request, &file, output.unwrap_or(input))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn copy(request: &Request, file: &Rewrite, output: &Path) -> Result<()> {
    let mut elf = read(request, &file.input)?;
    warn_of_unused_moves(request, &elf)?;
    let mut commit = Commit::new(Durability::Cached);
    let dumped = elf.sections_by_name(request.dumps.iter().map(|(name, _)| &name[..]));
    if !dumped.is_empty() {
        // Each output is an open file until the commit.
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
    for ((name, path), id) in request.dumps.iter().zip(dumped) {
        let plan = dump(request, &elf, name, id)?;
        commit = commit.then(file.stage_new(plan, side_target(file, path)?)?);
    }
    if let Some(path) = &request.dwo_file {
        let mut dwo = elf.clone();
        Edits { mode: Mode::OnlyDwo, ..Edits::default() }.apply(&mut dwo)?;
        commit = commit.then(file.stage_new(dwo.into_plan()?, side_target(file, path)?)?);
    }

    request.apply(request.edits.mode, &mut elf)?;
    let format = match request.output_format.or(request.input_format) {
        None | Some(FileFormat::Elf(_)) => {
            elf.pad_sections(request.padding)?;
            return file.finish(elf, commit);
        }
        Some(FileFormat::Binary) => RawFormat::Binary,
        Some(FileFormat::IntelHex) => RawFormat::IntelHex,
        Some(FileFormat::Verilog) => {
            RawFormat::Verilog { width: request.verilog_width.unwrap_or(1) }
        }
        Some(FileFormat::SRecords) => RawFormat::SRecords {
            name: output.as_os_str().as_bytes().to_owned(),
            record_len: request.record_len.unwrap_or(16),
            force_s3: request.force_s3,
        },
    };
    file.write(elf.into_raw_plan(&format, request.padding)?, commit)
}

fn read(request: &Request, input: &Input) -> Result<Elf> {
    Ok(match request.input_format {
        None | Some(FileFormat::Elf(_)) => Elf::read(input)?,
        Some(FileFormat::Binary) => {
            let from_path = || [b"_binary_", input.path().as_os_str().as_bytes()].concat();
            let stem = request.binary_symbol_stem.clone().unwrap_or_else(from_path);
            let symbols = BinarySymbols { stem, visibility: request.new_symbol_visibility };
            Elf::from_binary(input.data(), platform_for_image(request)?, &symbols)?
        }
        Some(FileFormat::IntelHex | FileFormat::SRecords) => {
            Elf::from_hex_records(&input.data(), platform_for_image(request)?)
                .in_file(input.path())?
        }
        Some(FileFormat::Verilog) => bail!("verilog is an output format only"),
    })
}

fn platform_for_image(request: &Request) -> Result<Platform> {
    let Some(FileFormat::Elf(platform)) = request.output_format else {
        let encoding = Encoding { class: Class::Elf64, byte_order: ByteOrder::Big };
        return Ok(Platform {
            encoding,
            machine: abi::EM_NONE,
            os_abi: abi::ELFOSABI_NONE,
            flags: abi::FileFlags(0),
        });
    };
    let Some(name) = request.architecture.as_ref().filter(|_| platform.machine == abi::EM_NONE)
    else {
        return Ok(platform);
    };
    let machine = targets::machine(name)
        .with_context(|| format!("-B: unknown machine '{}'", Printable(name)))?;
    Ok(Platform { machine, ..platform })
}

fn side_target(file: &Rewrite, path: &Path) -> Result<Target> {
    let target = Target::resolve(path)?;
    let is_taken = target.is(&file.input) || target.collides_with(&file.target);
    ensure!(!is_taken, "{}: it is the input or the output too", Printable::path(path));
    Ok(target)
}

/// A section as it is stored, unless the request is to inflate.
fn dump(request: &Request, elf: &Elf, name: &[u8], id: Option<SectionId>) -> Result<Plan> {
    let id = id.filter(|&id| elf[id].has_bytes()).with_context(|| {
        format!(
            "{}: there is no section {} with content to dump",
            Printable::path(elf.path()),
            Printable(name)
        )
    })?;
    let mut plan = Plan::new(elf.path());
    match elf.file_range(id).filter(|_| request.edits.debug_compression != Some(None)) {
        Some(range) => plan.append(elf.original().range(range)),
        None => plan.append(elf[id].content.clone()),
    }
    Ok(plan)
}

fn warn_of_unused_moves(request: &Request, elf: &Elf) -> Result<()> {
    let patterns =
        request.moved_sections.iter().map(Vec::as_slice).filter(|_| !request.quiet_about_moves);
    let spelled_out = elf.sections_by_name(patterns.clone());
    for (pattern, _) in patterns.zip(spelled_out).filter(|(_, found)| found.is_none()) {
        let set = glob(pattern)?;
        let is_added = request.edits.sections.add.iter().any(|(name, _)| set.matches(name));
        if !is_added && !elf.sections().any(|(_, section)| set.matches_section(section)) {
            terminal::warning(format_args!(
                "no section matches {}, so no address changes",
                Printable(pattern)
            ));
        }
    }
    Ok(())
}
