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

impl Declaration {
    fn symbol_name(&self) -> Option<&[u8]> {
        self.linkage_name.as_ref().or(self.name.as_ref()).map(Text::as_bytes)
    }

    /// Whether `symbol` names this function.
    pub(crate) fn has_symbol(&self, symbol: &[u8]) -> bool {
        let Some(name) = self.symbol_name() else { return false };
        // A copy or a version of a function has a suffix, as in `init.constprop.0`.
        let is_same = matches!(symbol.strip_prefix(name), Some([] | [b'.' | b'@', ..]));
        // GCC gives C++ functions that are local to a file no linkage name.
        let is_mangled = self.linkage_name.is_none()
            && symbol.starts_with(b"_Z")
            && symbol.windows(name.len().max(1)).any(|part| part == name);
        is_same || is_mangled
    }

    /// The same, but it is true in doubt. GCC's DWARF and symbols differ on some of C++'s names.
    pub(crate) fn may_have_symbol(&self, symbol: &[u8]) -> bool {
        let Some(name) = self.symbol_name() else { return true };
        let is_initializer = name.starts_with(b"_GLOBAL_") && symbol.starts_with(b"_GLOBAL_");
        let is_operator_or_template = symbol.starts_with(b"_Z")
            && self.linkage_name.is_none()
            && !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.has_symbol(symbol)
            || is_initializer
            || is_operator_or_template
            || is_variant_of(name, symbol)
    }
}

/// A constructor or a destructor is declared as `C4` or `D4`, and its code has another digit.
fn is_variant_of(declared: &[u8], symbol: &[u8]) -> bool {
    let same = declared.iter().zip(symbol).take_while(|(left, right)| left == right).count();
    match (declared.split_at(same), &symbol[same..]) {
        (([.., b'C' | b'D'], [b'4', rest @ ..]), [_, after @ ..]) => after.starts_with(rest),
        _ => false,
    }
}
