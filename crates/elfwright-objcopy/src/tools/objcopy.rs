//! `objcopy`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::rules::{Edits, Mode, unmatched_globs};
use elfwright_elf::{
    BinarySymbols, ByteOrder, Class, Commit, Context as _, Durability, Elf, Encoding, FileKind,
    Plan, Platform, Printable, RawFormat, SectionId, Target, abi,
};

use crate::error::{Error, Result, ensure};
use crate::file_format::FileFormat;
use crate::notice::{Notice, Notify};
use crate::options::Options;
use crate::request::Request;
use crate::rewrite::Rewrite;

/// The data bytes in an S-record, unless `--srec-len` says otherwise.
const DEFAULT_RECORD_LEN: usize = 16;

pub(super) fn run(request: &Request, notify: Notify) -> Result<()> {
    let options = &request.options;
    let (input, output) = (&options.files[0], options.files.get(1));
    let file = Rewrite::open(request, input, output.map(|path| path.as_path()), notify)?;
    let kind = FileKind::of(&file.input.data())?;
    let input_format = options.input_format.unwrap_or(match kind {
        FileKind::IntelHex => FileFormat::IntelHex,
        FileKind::SRecords => FileFormat::SRecords,
        _ => FileFormat::DefaultElf,
    });
    if input_format.is_elf() && file.is_archive()? {
        ensure!(
            request.side_output_count() == 0,
            "{}: sections cannot be taken from an archive",
            Printable::path(input)
        );
        return file.edit();
    }

    let mut elf = read(&file, input_format)?;
    warn_of_unused_moves(&file, &elf)?;
    let commit = stage_side_outputs(&file, &elf)?;
    request.edit(&mut elf)?;
    let output_format = options.output_format.unwrap_or(input_format);
    match raw_format(options, output_format, output.unwrap_or(input)) {
        Some(format) => file.write(elf.into_raw_plan(&format, options.padding)?, commit),
        None => {
            elf.pad_sections(options.padding)?;
            file.finish(elf, commit)
        }
    }
}

fn read(file: &Rewrite, format: FileFormat) -> Result<Elf> {
    let (input, options) = (&file.input, &file.request.options);
    Ok(match format {
        FileFormat::Elf(_) | FileFormat::DefaultElf => Elf::read(input)?,
        FileFormat::Binary => {
            let from_path = || [b"_binary_", input.path().as_os_str().as_bytes()].concat();
            let stem = options.binary_symbol_stem.clone().unwrap_or_else(from_path);
            let symbols = BinarySymbols { stem, visibility: options.new_symbol_visibility };
            Elf::from_binary(input.data(), platform_for_image(file.request)?, &symbols)?
        }
        FileFormat::IntelHex | FileFormat::SRecords => {
            Elf::from_hex_records(&input.data(), platform_for_image(file.request)?)
                .in_file(input.path())?
        }
        FileFormat::Verilog => return Err(Error::usage("verilog is an output format only")),
    })
}

/// The platform of the object that stands for a memory image.
fn platform_for_image(request: &Request) -> Result<Platform> {
    let options = &request.options;
    let platform = match options.output_format {
        Some(FileFormat::Elf(platform)) => platform,
        Some(FileFormat::DefaultElf) => request.invocation.platform.ok_or_else(|| {
            Error::usage("this machine has no default format; --info lists those to name")
        })?,
        // No ELF is written. The byte order only keeps Verilog's words in the order of the input.
        _ => {
            return Ok(Platform {
                encoding: Encoding { class: Class::Elf64, byte_order: ByteOrder::Big },
                machine: abi::EM_NONE,
                os_abi: abi::ELFOSABI_NONE,
                flags: abi::FileFlags(0),
            });
        }
    };
    match &options.architecture {
        Some(name) if platform.machine == abi::EM_NONE => platform
            .with_architecture(name)
            .ok_or_else(|| Error::usage(format_args!("-B: unknown machine '{}'", Printable(name)))),
        _ => Ok(platform),
    }
}

/// How to write a memory image; `None` for ELF.
fn raw_format(options: &Options, format: FileFormat, output: &Path) -> Option<RawFormat> {
    Some(match format {
        FileFormat::Elf(_) | FileFormat::DefaultElf => return None,
        FileFormat::Binary => RawFormat::Binary,
        FileFormat::IntelHex => RawFormat::IntelHex,
        FileFormat::Verilog => RawFormat::Verilog { width: options.verilog_width.unwrap_or(1) },
        FileFormat::SRecords => RawFormat::SRecords {
            name: output.as_os_str().as_bytes().to_owned(),
            record_len: options.record_len.unwrap_or(DEFAULT_RECORD_LEN),
            force_s3: options.force_s3,
        },
    })
}

/// The files of `--dump-section` and `--split-dwo`, which are taken from the input as it is.
fn stage_side_outputs(file: &Rewrite, elf: &Elf) -> Result<Commit> {
    let options = &file.request.options;
    let mut commit = Commit::new(Durability::Cached);
    let found = elf.sections_by_name(options.dumps.iter().map(|(name, _)| &name[..]));
    for ((name, path), id) in options.dumps.iter().zip(found) {
        if let Some(id) = id.filter(|&id| elf[id].has_bytes()) {
            commit = commit.then(file.stage_new(dump(options, elf, id), side_target(file, path)?)?);
            continue;
        }
        let notice =
            Notice::NothingDumped { file: elf.path(), section: name, exists: id.is_some() };
        ensure!(!options.is_llvm(), "{notice}");
        (file.notify)(notice);
    }
    if let Some(path) = &options.dwo_file {
        let mut dwo = elf.clone();
        Edits { mode: Mode::OnlyDwo, ..Edits::default() }.apply(&mut dwo)?;
        commit = commit.then(file.stage_new(dwo.into_plan()?, side_target(file, path)?)?);
    }
    Ok(commit)
}

fn side_target(file: &Rewrite, path: &Path) -> Result<Target> {
    let target = Target::resolve(path)?;
    let is_taken = target.is(&file.input) || target.collides_with(&file.target);
    ensure!(!is_taken, "{}: it is the input or the output too", Printable::path(path));
    Ok(target)
}

/// A section as it is stored, unless the request is to inflate.
fn dump(options: &Options, elf: &Elf, id: SectionId) -> Plan {
    let inflates = options.edits.debug_compression == Some(None);
    let mut plan = Plan::new(elf.path());
    match elf.file_range(id) {
        Some(range) if !inflates => plan.append(elf.original().range(range)),
        _ => plan.append(elf[id].content.clone()),
    }
    plan
}

fn warn_of_unused_moves(file: &Rewrite, elf: &Elf) -> Result<()> {
    let options = &file.request.options;
    if options.quiet_about_moves || options.moved_sections.is_empty() {
        return Ok(());
    }
    let present = elf.sections().flat_map(|(_, it)| [it.name[..].into(), it.plain_name()]);
    let added = options.edits.sections.add.iter().map(|(name, _)| name[..].into());
    for pattern in unmatched_globs(&options.moved_sections, present.chain(added))? {
        (file.notify)(Notice::NothingMoved(pattern));
    }
    Ok(())
}
