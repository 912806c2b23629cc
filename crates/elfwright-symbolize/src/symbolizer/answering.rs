//! The DWARF or its index is asked first, then Go's table, the PLT and the symbols. Each fills in only
//! what is still missing.

use super::{Holds, Symbolizer};
use crate::address::FileAddress;
use crate::answer::{Answer, Frame};
use crate::index::{Index, SymbolsIn, Unanswered};
use crate::reason::Reason;
use crate::symbols::NamedSymbol;
use crate::{dwarf, go};

impl Symbolizer {
    pub(super) fn answer_all(&self, addresses: &[FileAddress]) -> Result<Vec<Answer>, Reason> {
        let mut answers = vec![Answer::from(Reason::OutsideFile); addresses.len()];
        let asked = addresses.iter().copied().zip(&mut answers);
        let inside = asked.filter(|&(address, _)| self.check_is_inside(address).is_ok());
        if let Some(indexed) = &self.indexed {
            if self.ask_index(&indexed.index, inside.collect()).is_err() {
                return Ok(indexed.in_full()?.symbolize_all(addresses));
            }
        } else if let Err(reason) = self.ask_dwarf(inside) {
            answers.fill(reason.into());
        }
        for (answer, &address) in answers.iter_mut().zip(addresses) {
            if answer.frames.is_empty() {
                self.ask_go_table(answer, address);
            }
            if answer.frames.is_empty() && self.is_stub(address) {
                self.ask_plt(answer, address);
            }
            if answer.needs_symbol_name() {
                self.ask_symbols(answer, address);
            }
            self.explain(answer, address);
        }
        Ok(answers)
    }

    fn ask_dwarf<'q>(
        &self,
        asked: impl Iterator<Item = (FileAddress, &'q mut Answer)>,
    ) -> Result<(), Reason> {
        self.with_dwarf(|dwarf| {
            dwarf::answer_all(dwarf, asked);
            Ok(())
        })
    }

    fn ask_index(
        &self,
        index: &Index,
        mut asked: Vec<(FileAddress, &mut Answer)>,
    ) -> Result<(), Unanswered> {
        // Where no other table comes before them, the symbols too are asked on all threads.
        let are_symbols_next = index.symbols_in == SymbolsIn::Index && !index.has_go_table;
        index.answer_all(&mut asked, |address, answer| {
            if are_symbols_next
                && answer.needs_symbol_name()
                && !self.is_stub(address)
                && let Some(symbol) = index.symbol_at(address)?
            {
                name_outermost_frame(answer, symbol);
            }
            Ok(())
        })?;
        let needs_go_table = |(address, answer): &(FileAddress, &mut Answer)| {
            answer.frames.is_empty() && self.sections.get(address.0) == Some(Holds::Code)
        };
        if index.has_go_table && asked.iter().any(needs_go_table) {
            Err(Unanswered)
        } else {
            Ok(())
        }
    }

    fn ask_go_table(&self, answer: &mut Answer, address: FileAddress) {
        let find = || go::find(&self.located, || self.address_of(b"runtime.text"));
        let Some(table) = self.go.get_or_init(find) else { return };
        match table.as_ref().map_err(Reason::clone).and_then(|table| table.frames(address)) {
            Ok(frames) if frames.is_empty() => {}
            Ok(frames) => *answer = Answer { frames, ..Answer::default() },
            Err(reason) => answer.reason = Some(reason),
        }
    }

    fn is_stub(&self, address: FileAddress) -> bool {
        self.sections.get(address.0) == Some(Holds::Stubs)
    }

    fn ask_plt(&self, answer: &mut Answer, address: FileAddress) {
        let name_at = |at| self.symbol_at(at).map(|symbol| symbol.name.to_owned());
        let frame = match self.with_dynamic_tables() {
            Ok(holder) => self.plt.frame_at(holder, address, name_at),
            Err(reason) => return answer.reason = Some(reason),
        };
        answer.frames.extend(frame);
    }

    fn ask_symbols(&self, answer: &mut Answer, address: FileAddress) {
        match self.find_symbol(address) {
            Ok(Some(symbol)) => name_outermost_frame(answer, symbol),
            Ok(None) => {}
            Err(reason) => answer.reason = Some(reason),
        }
    }

    /// Gives an answer that is not whole its reason. One that says more replaces a general one.
    fn explain(&self, answer: &mut Answer, address: FileAddress) {
        let reason = match (answer.reason.take(), answer.frames.first()) {
            (Some(reason), _) => reason,
            (None, Some(Frame { function: Some(_), file: Some(_), line: 1.., .. })) => return,
            (None, Some(Frame { function: Some(_), file: Some(_), .. })) => Reason::NoLine,
            (None, _) => Reason::NotDescribed,
        };
        answer.reason = Some(match (reason, self.sections.get(address.0)) {
            (Reason::NoDebugInfo(_), None) if answer.frames.is_empty() => Reason::OutsideFile,
            (Reason::NoDebugInfo(_) | Reason::NotDescribed, Some(Holds::Data)) => Reason::NotCode,
            (reason, _) => reason,
        });
    }
}

fn name_outermost_frame(answer: &mut Answer, symbol: NamedSymbol) {
    if answer.frames.is_empty() {
        answer.frames.push(Frame::default());
    }
    let outermost = answer.frames.last_mut().expect("there is one now");
    // A symbol says more than the DWARF's bare name only if it is mangled.
    if outermost.function.is_none() || symbol.name.starts_with(b"_Z") {
        outermost.function = Some(String::from_utf8_lossy(symbol.name).into());
        outermost.start_address.get_or_insert(symbol.start);
    }
    answer.has_bare_name = false;
}
