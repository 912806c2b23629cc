//! Spells a type as C does, be it from DWARF or from IR.

/// One step from a variable towards the type that has a name.
pub(crate) enum Layer {
    Pointer,
    Array(Vec<u64>),
    /// A keyword such as `struct `, and the name if there is one.
    Named(&'static str, Option<String>),
    Function,
    Qualifier,
}

pub(crate) fn spell(layers: impl Iterator<Item = Layer>) -> String {
    let mut suffix = String::new();
    for layer in layers {
        match layer {
            Layer::Pointer => suffix = format!(" *{}", suffix.trim_start()),
            Layer::Array(counts) => suffix.extend(counts.iter().map(|count| format!("[{count}]"))),
            Layer::Named(keyword, name) => {
                return format!("{keyword}{}{suffix}", name.as_deref().unwrap_or("{...}"));
            }
            Layer::Function => return format!("function{suffix}"),
            Layer::Qualifier => {}
        }
    }
    format!("void{suffix}")
}
