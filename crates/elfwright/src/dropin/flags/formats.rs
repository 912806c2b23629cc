//! The flags for formats, addresses and memory images.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use elfwright_elf::rules::{AddressChange, Patterns};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::dropin::request::{DEFAULT_INTERLEAVE, Request};
use crate::dropin::targets::format;
use crate::dropin::values::{address_change, choice, glob, number, number_of};

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(OBJCOPY, &["--change-addresses", "--adjust-vma"], "N", "Add N to all addresses and to the entry point", shift_all),
    option(OBJCOPY, &["--change-section-address", "--adjust-section-vma"], "GLOB{=,+,-}N", "Change both addresses of sections",
        |r, v| {
            let change = moved(r, v)?;
            push(&mut r.edits.addresses.run, change.clone())?;
            push(&mut r.edits.addresses.load, change)
        }),
    option(OBJCOPY, &["--change-section-vma"], "GLOB{=,+,-}N", "Change the address that they run at",
        |r, v| moved(r, v).and_then(|change| push(&mut r.edits.addresses.run, change))),
    option(OBJCOPY, &["--change-section-lma"], "GLOB{=,+,-}N", "Change the address that they are loaded at",
        |r, v| moved(r, v).and_then(|change| push(&mut r.edits.addresses.load, change))),
    switch(OBJCOPY, &["--change-warnings", "--adjust-warnings"], "Warn if those name no section (default)",
        |r, _| set(&mut r.quiet_about_moves, false)),
    switch(OBJCOPY, &["--no-change-warnings", "--no-adjust-warnings"], "Do not", |r, _| set(&mut r.quiet_about_moves, true)),
    option(OBJCOPY, &["--set-start"], "ADDRESS", "Set the entry point", |r, v| set(&mut r.edits.addresses.entry, number(v)?)),
    option(OBJCOPY, &["--change-start", "--adjust-start"], "N", "Add N to the entry point",
        |r, v| set(&mut r.edits.addresses.entry_shift, number(v)?)),

    option(BOTH, &["-I", "--input-target"], "FORMAT", "Read binary, ihex or srec", |r, v| set(&mut r.input_format, format(v)?)),
    option(BOTH, &["-O", "--output-target"], "FORMAT", "Write a format that --info lists",
        |r, v| set(&mut r.output_format, format(v)?)),
    option(BOTH, &["-F", "--target"], "FORMAT", "Both",
        |r, v| set(&mut r.input_format, format(v)?).and(set(&mut r.output_format, r.input_format))),
    option(OBJCOPY, &["-B", "--binary-architecture"], "MACHINE", "The machine, if the output format names none",
        |r, v| set(&mut r.architecture, v.to_owned())),
    option(OBJCOPY, &["--binary-symbol-prefix"], "STEM", "Name the symbols of a binary input STEM_start and so on",
        |r, v| set(&mut r.binary_symbol_stem, v.to_owned())),
    option(OBJCOPY, &["--gap-fill"], "BYTE", "Fill the gaps between sections", |r, v| set(&mut r.padding.fill, number_of::<u8>(v)?)),
    option(OBJCOPY, &["--pad-to"], "ADDRESS", "Extend the last section", |r, v| set(&mut r.padding.up_to, number(v)?)),
    option(OBJCOPY, &["--reverse-bytes"], "N", "Reverse each group of N bytes in loaded sections",
        |r, v| set(&mut r.edits.content.reverse, positive(v)?)),
    switch(OBJCOPY, &["-i", "--interleave"], "Keep only some of every N bytes (default 4)",
        |r, v| set(&mut r.interleave, if v.is_empty() { DEFAULT_INTERLEAVE } else { positive(v)? })).value_is_optional("N"),
    option(OBJCOPY, &["-b", "--byte"], "N", "The first of them to keep", |r, v| set(&mut r.interleave_first, number_of::<usize>(v)?)),
    option(OBJCOPY, &["--interleave-width"], "N", "How many to keep (default 1)", |r, v| set(&mut r.interleave_width, positive(v)?)),
    option(OBJCOPY, &["--srec-len"], "N", "The most data bytes in an S-record", |r, v| set(&mut r.record_len, number_of::<usize>(v)?)),
    switch(OBJCOPY, &["--srec-forceS3"], "Write only S3 records", |r, _| set(&mut r.force_s3, true)),
    option(OBJCOPY, &["--verilog-data-width"], "N", "The bytes in a Verilog word",
        |r, v| set(&mut r.verilog_width, choice(v, &[("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)])?)),
];

fn shift_all(request: &mut Request, value: &[u8]) -> Result<()> {
    let addresses = &mut request.edits.addresses;
    addresses.shift = number(value)?;
    set(&mut addresses.entry_shift, addresses.shift)
}

fn moved(request: &mut Request, value: &[u8]) -> Result<(Patterns, AddressChange)> {
    let (pattern, change) = address_change(value)?;
    request.moved_sections.push(pattern.to_owned());
    Ok((glob(pattern)?, change))
}

fn positive(value: &[u8]) -> Result<NonZeroUsize> {
    NonZeroUsize::new(number_of(value)?).context("it must be more than zero")
}
