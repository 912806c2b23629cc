/// The tools that share the flag tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Objcopy,
    Strip,
    EuStrip,
}

impl Tool {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Objcopy => "objcopy",
            Self::Strip => "strip",
            Self::EuStrip => "eu-strip",
        }
    }
}
