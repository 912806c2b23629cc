use crate::text::Text;

/// What a function or a variable is called, and where the source declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Declaration {
    /// The name as it is in the source, without its scope.
    pub name: Option<Text>,
    /// The name as the linker knows it, if that differs.
    pub linkage_name: Option<Text>,
    /// The source file.
    pub file: Option<Text>,
    /// The line in that file, or zero.
    pub line: u32,
    /// Whether other units can refer to it.
    pub is_external: bool,
}
