//! The words for a size that is larger than its variable. Both objects and IR are searched for one.

use crate::helpers::{Access, Helper};
use crate::wording::typed;
use crate::{Code, Diagnostic, Thousands};

pub(crate) struct Overrun<'a> {
    pub(crate) helper: Helper,
    pub(crate) access: Access,
    pub(crate) size: u64,
    /// Whether `size` is only the most that a variable size can be.
    pub(crate) is_upper_bound: bool,
    pub(crate) variable: &'a str,
    pub(crate) type_name: Option<&'a str>,
    pub(crate) variable_size: u64,
    /// Where in the variable the access starts.
    pub(crate) offset: u64,
}

impl Overrun<'_> {
    pub(crate) fn diagnostic(&self) -> Diagnostic {
        let Self { variable, offset, .. } = *self;
        let room = self.variable_size - offset;
        let (verb, preposition, harm) = match self.access {
            Access::Write => ("writes", "into", "overwrite"),
            Access::Read | Access::Probe => ("reads", "from", "come from"),
        };
        let up_to = if self.is_upper_bound { "up to " } else { "" };
        let past = if offset == 0 { String::new() } else { format!(" past offset {offset}") };
        let message = format!(
            "{} {verb} {up_to}{} bytes {preposition} {}, which holds {}{past}",
            self.helper.name(),
            Thousands(self.size),
            typed(variable, self.type_name),
            Thousands(room),
        );
        let is_pointer = self.type_name.is_some_and(|name| name.ends_with('*'));
        let help = match (is_pointer, offset) {
            (true, _) if self.access != Access::Write => {
                format!("drop the `&`: pass `{variable}` to read what it points to")
            }
            (false, 0) if !self.is_upper_bound => {
                format!("pass `sizeof({variable})`, or make `{variable}` larger")
            }
            _ => format!("pass a size of at most {}", Thousands(room)),
        };
        let excess = Thousands(self.size - room);
        let diagnostic = Diagnostic::error(Code::Overrun, message)
            .note(format!("the other {excess} bytes {harm} whatever lies next to it"))
            .help(help);
        match self.is_upper_bound {
            true => diagnostic.into_warning("the size varies, and may never be that large"),
            false => diagnostic,
        }
    }
}
