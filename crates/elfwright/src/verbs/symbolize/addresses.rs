//! Reads addresses, and prints an answer for each.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use elfwright_elf::Printable;
use elfwright_symbolize::{Demangler, JsonAnswer, PlacedAnswer, Reason};

use crate::lookup::{self, Page, Request, hex_address};
use crate::terminal;

pub(super) struct Printer {
    pub(super) is_json: bool,
    pub(super) demangler: Option<&'static Demangler>,
}

impl Printer {
    /// Prints a reply to each word of `arguments`, or else of standard input.
    pub(super) fn answer<Address>(
        &self,
        arguments: &[OsString],
        to_address: impl Fn(u64) -> Address,
        mut ask: impl FnMut(&[Address]) -> Vec<PlacedAnswer>,
    ) -> Result<ExitCode> {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let mut any_bad = false;
        lookup::for_each_batch(&arguments, Request::Word, |words| {
            let numbers: Vec<_> = words.iter().map(|word| hex_address(word)).collect();
            let addresses: Vec<_> = numbers.iter().flatten().copied().map(&to_address).collect();
            any_bad |= addresses.len() < words.len();

            let mut answered = ask(&addresses).into_iter();
            let replies = numbers.iter().map(|number| match number {
                Some(_) => answered.next().expect("each address has its reply"),
                None => Reason::NotAnAddress.into(),
            });
            lookup::print_all(words.iter().zip(replies).collect(), |page, (word, reply)| {
                if self.is_json {
                    page.json_line(
                        &JsonAnswer::new(word, &reply.answer, self.demangler).at(&reply.place),
                    );
                } else {
                    self.print_text(page, word, reply);
                }
            })
        })?;
        Ok(terminal::exit_code(any_bad))
    }

    fn print_text(
        &self,
        page: &mut Page,
        word: &str,
        PlacedAnswer { answer, place }: &PlacedAnswer,
    ) {
        page.name("", word);
        match (&place.module, place.address) {
            (Some(path), Some(address)) => {
                write!(page, " ({}+{address:#x})", Printable::path(path))
            }
            (Some(path), None) => write!(page, " ({})", Printable::path(path)),
            (None, _) => {}
        }
        if answer.frames.is_empty() {
            writeln!(page, ": ??");
        }
        for (depth, frame) in answer.frames.iter().enumerate() {
            page.frame(if depth == 0 { ": " } else { "  inlined in " }, frame, self.demangler);
            writeln!(page);
        }
        if let Some(reason) = &answer.reason {
            writeln!(page, "  why: {reason}");
        }
    }
}
