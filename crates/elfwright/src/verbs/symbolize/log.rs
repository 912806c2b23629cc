//! `--log`.

use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use elfwright_elf::Printable;
use elfwright_symbolize::{Demangler, Frame, LogReader, LoggedFrame, LoggedKernel, ModuleCache};

use crate::lookup::{self, Page, SaidOnce};
use crate::terminal;

/// Every byte of the log comes out again. Names go at the end of a frame's line, and on lines below it.
pub(super) fn copy_with_names(
    path: Option<&Path>,
    cache: &ModuleCache,
    kernel: LoggedKernel,
    demangler: Option<&Demangler>,
) -> Result<ExitCode> {
    let log = match path {
        Some(path) => {
            File::open(path).with_context(|| format!("{}: cannot open", Printable::path(path)))?
        }
        None => {
            std::io::stdin().as_fd().try_clone_to_owned().context("cannot read the input")?.into()
        }
    };
    let (mut reader, mut warned) = (LogReader::new(cache, kernel), SaidOnce::default());
    // A pipe's time says nothing about its text.
    let of_file = log.metadata().ok().filter(Metadata::is_file);
    if let Some(time) = of_file.and_then(|metadata| metadata.modified().ok()) {
        reader = reader.written_at(time);
    }
    lookup::filter_lines(log, |page, lines| {
        for (line, frames) in lines.iter().zip(reader.frames_in_each(lines)) {
            copy_line(page, line, frames, &mut warned, demangler);
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn copy_line(
    page: &mut Page,
    line: &[u8],
    frames: Vec<LoggedFrame>,
    warned: &mut SaidOnce,
    demangler: Option<&Demangler>,
) {
    let text = line.strip_suffix(b"\n").unwrap_or(line);
    let (text, ending) = line.split_at(text.strip_suffix(b"\r").unwrap_or(text).len());
    page.bytes(text);
    for LoggedFrame { module, answer } in frames {
        match answer {
            Ok(answer) if says_more(&answer.frames, text) => {
                add_frames(page, &answer.frames, ending, demangler)
            }
            // A report may name its kernel only after its first frame, which has another reason.
            Err(reason) if warned.is_new(&format!("{module}: {reason}")) => {
                terminal::warning(format_args!("{module}: {reason}"))
            }
            _ => {}
        }
    }
    page.bytes(ending);
}

/// A kernel's frame, for one, has the name of its function already.
fn says_more(frames: &[Frame], line: &[u8]) -> bool {
    let is_new = |name: &str| !String::from_utf8_lossy(line).contains(&format!("{name}+0"));
    frames.iter().any(|frame| frame.file.is_some() || frame.function.as_deref().is_some_and(is_new))
}

fn add_frames(page: &mut Page, frames: &[Frame], ending: &[u8], demangler: Option<&Demangler>) {
    for (depth, frame) in frames.iter().enumerate() {
        if depth > 0 {
            page.bytes(if ending == b"\r\n" { ending } else { b"\n" });
        }
        page.frame(if depth == 0 { " in " } else { "        inlined in " }, frame, demangler);
    }
}
