//! Copies of functions. A copy shares the debug info of its original until it is printed. LLVM wants
//! each function to have its own, and makes the function's BTF from it.

use std::collections::{BTreeMap, HashMap};
use std::iter::successors;

use super::syntax::with_nodes_replaced;
use super::{Additions, Edits, Function, Module, Node};

/// Blocks nest no deeper in real code, and damaged ones may loop.
const MAX_NESTING: usize = 1024;

impl Module<'_> {
    /// Adds a copy of the function `id`, with `suffix` after its name, and returns the id of that.
    pub(crate) fn copy_function(&mut self, id: usize, suffix: &str) -> usize {
        let mut copy = self.functions[id].clone();
        while self.function_ids.contains_key(&copy.symbol)
            || self.globals.contains_key(&*copy.symbol)
        {
            copy.lengthen_name(suffix);
        }
        self.function_ids.insert(copy.symbol.clone(), self.functions.len());
        self.functions.push(copy);
        self.functions.len() - 1
    }

    /// Adds each copy, with the text that `changed` has for it if it has any.
    pub(super) fn define_copies(
        &self,
        mut changed: BTreeMap<usize, String>,
        additions: &mut Additions,
    ) {
        for (id, copy) in self.functions.iter().enumerate().skip(self.spans.len()) {
            let text = changed.remove(&id).unwrap_or_else(|| copy.print(&Edits::default()));
            let text = self.with_own_debug_info(copy, &text, additions);
            additions.functions.insert(copy.symbol.clone(), text);
        }
    }

    fn with_own_debug_info(
        &self,
        copy: &Function,
        text: &str,
        additions: &mut Additions,
    ) -> String {
        let subprogram = copy.subprogram();
        let mut copier = NodeCopier {
            module: self,
            subprogram,
            additions,
            numbers: HashMap::new(),
            pending: Vec::new(),
        };
        let text = copier.renumbered(text);
        while let Some((node, number)) = copier.pending.pop() {
            let text = match Some(node.number) == subprogram {
                true => subprogram_of(copy, node),
                false => node.text.into(),
            };
            let text = copier.renumbered(&text);
            copier.additions.metadata.insert(number, text);
        }
        text
    }
}

struct NodeCopier<'a> {
    module: &'a Module<'a>,
    subprogram: Option<usize>,
    additions: &'a mut Additions,
    /// The number that the copy has in the place of each that has been met.
    numbers: HashMap<usize, usize>,
    /// The nodes that have a new number, and no text yet.
    pending: Vec<(Node<'a>, usize)>,
}

impl NodeCopier<'_> {
    fn renumbered(&mut self, text: &str) -> String {
        with_nodes_replaced(text, |old| {
            *self.numbers.entry(old).or_insert_with(|| {
                let node = self.module.metadata.get(old);
                let Some(node) = node.filter(|&it| belongs_to(it, self.subprogram)) else {
                    return old;
                };
                let new = self.additions.add_node(self.module, String::new());
                self.pending.push((node, new));
                new
            })
        })
    }
}

/// Types are shared, and so are the blocks and variables of a function that was inlined.
fn belongs_to(node: Node, subprogram: Option<usize>) -> bool {
    match node.text.trim_start_matches("distinct ").split(['(', '{']).next() {
        Some("!DILocation" | "!DIAssignID") => true,
        // A list that is distinct describes a loop.
        Some("!") => node.text.starts_with("distinct "),
        _ if node.tag().is_empty() => {
            let mut scopes = successors(Some(node), |it| it.child("scope")).take(MAX_NESTING);
            scopes.any(|scope| Some(scope.number) == subprogram)
        }
        _ => false,
    }
}

/// The original's `DISubprogram`, with the name of `copy` and a list of variables that is not shared.
fn subprogram_of(copy: &Function, original: Node) -> String {
    let variables =
        original.children("retainedNodes").filter(|it| it.text.starts_with("!DILocalVariable"));
    let variables: Vec<_> = variables.map(|it| format!("!{}", it.number)).collect();
    let field = |part: &str| match part.split_once(": ") {
        Some(("name", _)) => format!("name: \"{}\"", copy.symbol[1..].trim_matches('"')),
        Some(("retainedNodes", _)) => format!("retainedNodes: !{{{}}}", variables.join(", ")),
        _ => part.into(),
    };
    format!(
        "distinct !DISubprogram({})",
        original.parts().map(field).collect::<Vec<_>>().join(", ")
    )
}
