//! The flags for formats, addresses and memory images.

use std::num::NonZeroUsize;

use elfwright_elf::rules::{AddressChange, Patterns};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::error::{Error, Result};
use crate::file_format::FileFormat;
use crate::options::{DEFAULT_INTERLEAVE, Options};
use crate::values::{address_change, choice, glob, number, number_of};

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(OBJCOPY, &["--change-addresses", "--adjust-vma"], "N", "Add N to all addresses and to the entry point", shift_all),
    option(OBJCOPY, &["--change-section-address", "--adjust-section-vma"], "GLOB{=,+,-}N", "Change both addresses of sections",
        |o, v| {
            let change = moved(o, v)?;
            push(&mut o.edits.addresses.run, change.clone())?;
            push(&mut o.edits.addresses.load, change)
        }),
    option(OBJCOPY, &["--change-section-vma"], "GLOB{=,+,-}N", "Change the address that they run at",
        |o, v| moved(o, v).and_then(|change| push(&mut o.edits.addresses.run, change))),
    option(OBJCOPY, &["--change-section-lma"], "GLOB{=,+,-}N", "Change the address that they are loaded at",
        |o, v| moved(o, v).and_then(|change| push(&mut o.edits.addresses.load, change))),
    switch(OBJCOPY, &["--change-warnings", "--adjust-warnings"], "Warn if those name no section (default)",
        |o, _| set(&mut o.quiet_about_moves, false)),
    switch(OBJCOPY, &["--no-change-warnings", "--no-adjust-warnings"], "Do not", |o, _| set(&mut o.quiet_about_moves, true)),
    option(OBJCOPY, &["--set-start"], "ADDRESS", "Set the entry point", set_entry),
    option(OBJCOPY, &["--change-start", "--adjust-start"], "N", "Add N to the entry point", shift_entry),

    option(BOTH, &["-I", "--input-target"], "FORMAT", "Read binary, ihex or srec", |o, v| set(&mut o.input_format, FileFormat::parse(v)?)),
    option(BOTH, &["-O", "--output-target"], "FORMAT", "Write a format that --info lists",
        |o, v| set(&mut o.output_format, FileFormat::parse(v)?)),
    option(BOTH, &["-F", "--target"], "FORMAT", "Both",
        |o, v| set(&mut o.input_format, FileFormat::parse(v)?).and(set(&mut o.output_format, o.input_format))),
    option(OBJCOPY, &["-B", "--binary-architecture"], "MACHINE", "The machine, if the output format names none",
        |o, v| set(&mut o.architecture, v.to_owned())),
    option(OBJCOPY, &["--binary-symbol-prefix"], "STEM", "Name the symbols of a binary input STEM_start and so on",
        |o, v| set(&mut o.binary_symbol_stem, v.to_owned())),
    option(OBJCOPY, &["--gap-fill"], "BYTE", "Fill the gaps between sections", |o, v| set(&mut o.padding.fill, number_of::<u8>(v)?)),
    option(OBJCOPY, &["--pad-to"], "ADDRESS", "Extend the last section", |o, v| set(&mut o.padding.up_to, number(v)?)),
    option(OBJCOPY, &["--reverse-bytes"], "N", "Reverse each group of N bytes in loaded sections",
        |o, v| set(&mut o.edits.content.reverse, positive(v)?)),
    switch(OBJCOPY, &["-i", "--interleave"], "Keep only some of every N bytes (default 4)",
        |o, v| set(&mut o.interleave, if v.is_empty() { DEFAULT_INTERLEAVE } else { positive(v)? })).value_is_optional("N"),
    option(OBJCOPY, &["-b", "--byte"], "N", "The first of them to keep", |o, v| set(&mut o.interleave_first, number_of::<usize>(v)?)),
    option(OBJCOPY, &["--interleave-width"], "N", "How many to keep (default 1)", |o, v| set(&mut o.interleave_width, positive(v)?)),
    option(OBJCOPY, &["--srec-len"], "N", "The most data bytes in an S-record", |o, v| set(&mut o.record_len, number_of::<usize>(v)?)),
    switch(OBJCOPY, &["--srec-forceS3"], "Write only S3 records", |o, _| set(&mut o.force_s3, true)),
    option(OBJCOPY, &["--verilog-data-width"], "N", "The bytes in a Verilog word",
        |o, v| set(&mut o.verilog_width, choice(v, &[("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)])?)),
];

fn shift_all(options: &mut Options, value: &[u8]) -> Result<()> {
    let addresses = &mut options.edits.addresses;
    addresses.shift = number(value)?;
    set(&mut addresses.entry_shift, addresses.shift)
}

/// LLVM takes the options for the entry point in turn. GNU sets it, then adds the last shift.
fn set_entry(options: &mut Options, value: &[u8]) -> Result<()> {
    if options.is_llvm() {
        options.edits.addresses.entry_shift = 0;
    }
    set(&mut options.edits.addresses.entry, number(value)?)
}

fn shift_entry(options: &mut Options, value: &[u8]) -> Result<()> {
    let earlier = if options.is_llvm() { options.edits.addresses.entry_shift } else { 0 };
    set(&mut options.edits.addresses.entry_shift, earlier.wrapping_add(number(value)?))
}

fn moved(options: &mut Options, value: &[u8]) -> Result<(Patterns, AddressChange)> {
    let (pattern, change) = address_change(value)?;
    options.moved_sections.push(pattern.to_owned());
    Ok((glob(pattern)?, change))
}

fn positive(value: &[u8]) -> Result<NonZeroUsize> {
    NonZeroUsize::new(number_of(value)?).ok_or_else(|| Error::usage("it must be more than zero"))
}
