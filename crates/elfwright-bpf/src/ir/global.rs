//! A global variable. Its initial value may be a long table, so its line is split only once.

use super::syntax;

#[derive(Clone, Copy)]
pub(crate) struct Global<'a> {
    /// All that follows the `=`.
    pub(crate) definition: &'a str,
    pub(crate) ty: &'a str,
    /// Empty if it has none.
    pub(crate) initial_value: &'a str,
    pub(crate) section: Option<&'a str>,
}

impl<'a> Global<'a> {
    pub(super) fn parse(definition: &'a str) -> Self {
        let keyword = |it| definition.split_once(it).map(|(head, rest)| (head.len(), rest));
        let (_, rest) =
            ["global ", "constant "].into_iter().filter_map(keyword).min().unwrap_or_default();
        let mut parts = syntax::split(rest, b',');
        let (ty, initial_value) = syntax::take_type(parts.next().unwrap_or_default());
        let section = parts.find_map(|it| it.strip_prefix("section \"")?.strip_suffix('"'));
        Self { definition, ty, initial_value, section }
    }

    /// The number of the node that is attached under this name.
    pub(crate) fn attachment(self, name: &str) -> Option<usize> {
        syntax::attachment(self.definition, name)
    }
}
