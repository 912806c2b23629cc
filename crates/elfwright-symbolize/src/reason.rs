use std::sync::Arc;

use elfwright_locate::{Attempt, Verdict, Wanted, summarize};
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// Why an address has no frames, or has them only in part.
///
/// It is serialized as its [`code`](Self::code) and its `message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum Reason {
    #[error("it is not a hexadecimal address")]
    NotAnAddress,
    #[error("nothing is mapped at this address")]
    NotMapped,
    #[error("it is in memory that no ELF file backs ({0}), such as a JIT compiler's")]
    NoFile(Arc<str>),
    #[error("the file cannot be used: {0}")]
    Unreadable(Arc<str>),
    #[error("it is outside the file's sections; a run-time address needs the load bias taken off")]
    OutsideFile,
    #[error("no DWARF was found ({0})")]
    NoDebugInfo(Arc<str>),
    #[error("no DWARF was found, but a store or server failed to answer ({0})")]
    SearchFailed(Arc<str>),
    #[error("its address in the file is not known: {0}")]
    UnknownLayout(Arc<str>),
    #[error(
        "the kernel hides its addresses from this user: run as root, or lower kernel.kptr_restrict"
    )]
    Hidden,
    #[error(
        "it is in {0} or in a filter after that; only the running kernel tells the size of a BPF program, and only with CAP_SYS_ADMIN"
    )]
    UnknownSize(Arc<str>),
    #[error("it was compiled at run time, and {0} gives no lines")]
    Jit(&'static str),
    #[error("the DWARF does not describe it: it is padding, a stub, or was compiled without -g")]
    NotDescribed,
    #[error("it is data, not code")]
    NotCode,
    #[error("the compiler gave it no source line")]
    NoLine,
    #[error("{0}")]
    MissingPart(Arc<str>),
    #[error("the debug info is damaged: {0}")]
    Damaged(Arc<str>),
}

impl Reason {
    /// A stable word for the kind of reason.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotAnAddress => "not_an_address",
            Self::NotMapped => "not_mapped",
            Self::NoFile(_) => "no_file",
            Self::Unreadable(_) => "unreadable",
            Self::OutsideFile => "outside_file",
            Self::NoDebugInfo(_) => "no_debug_info",
            Self::SearchFailed(_) => "search_failed",
            Self::UnknownLayout(_) => "unknown_layout",
            Self::Hidden => "hidden",
            Self::UnknownSize(_) => "unknown_size",
            Self::Jit(_) => "jit",
            Self::NotDescribed => "not_described",
            Self::NotCode => "not_code",
            Self::NoLine => "no_line",
            Self::MissingPart(_) => "missing_part",
            Self::Damaged(_) => "damaged",
        }
    }

    /// Why a search that made these attempts has found no DWARF.
    pub fn not_found(attempts: &[Attempt]) -> Self {
        let for_dwarf = || attempts.iter().filter(|attempt| attempt.wanted == Wanted::Dwarf);
        let places = summarize(for_dwarf()).into();
        if for_dwarf().any(|attempt| matches!(attempt.verdict, Verdict::SourceFailed(_))) {
            return Self::SearchFailed(places);
        }
        Self::NoDebugInfo(places)
    }

    pub(crate) fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string().into())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Reason", 2)?;
        fields.serialize_field("code", self.code())?;
        fields.serialize_field("message", &self.to_string())?;
        fields.end()
    }
}

impl From<elfwright_dwarf::Error> for Reason {
    fn from(error: elfwright_dwarf::Error) -> Self {
        match error {
            elfwright_dwarf::Error::Damaged(why) => Self::Damaged(why),
            elfwright_dwarf::Error::MissingPart(why) => Self::MissingPart(why),
            elfwright_dwarf::Error::Unreadable(why) => Self::Unreadable(why),
        }
    }
}

impl From<gimli::Error> for Reason {
    fn from(error: gimli::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<elfwright_elf::Error> for Reason {
    fn from(error: elfwright_elf::Error) -> Self {
        Self::damaged(error)
    }
}
