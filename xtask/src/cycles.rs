//! Finds modules of one crate that depend on each other.
//!
//! A module counts together with all that is inside it, so it is siblings that must form no cycle,
//! at every level. One depends on another if it spells a path that leads there, directly or through
//! a re-export. Modules called `tests` are left out, and so are paths inside macros.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use syn::visit::Visit;
use walkdir::WalkDir;

/// The names that lead from the root of a crate to a module or an item.
type ItemPath = Vec<String>;

/// What one file says, with paths as it spells them.
#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Each `use`, by the name that it binds.
    imports: BTreeMap<String, ItemPath>,
    mentions: BTreeSet<ItemPath>,
}

struct Crate(BTreeMap<ItemPath, Module>);

/// For each module, the siblings that it depends on, each with a file that shows it.
type Graph<'a> = BTreeMap<ItemPath, BTreeMap<ItemPath, &'a Path>>;

pub(crate) fn check() -> Result<()> {
    let mut lines = Vec::new();
    for folder in fs::read_dir("crates")? {
        lines.extend(Crate::read(&folder?.path().join("src"))?.cycles());
    }
    lines.sort();
    ensure!(lines.is_empty(), "modules depend on each other:\n{}", lines.join("\n"));
    Ok(())
}

impl Crate {
    fn read(source_folder: &Path) -> Result<Self> {
        let mut modules = BTreeMap::new();
        for entry in WalkDir::new(source_folder) {
            let file = entry?.into_path();
            let path = module_path(file.strip_prefix(source_folder)?);
            let is_rust = file.extension().is_some_and(|extension| extension == "rs");
            if is_rust && !path.iter().any(|name| name == "tests") {
                let syntax = syn::parse_file(&fs::read_to_string(&file)?)
                    .with_context(|| format!("cannot parse {}", file.display()))?;
                let mut module = Module { file, ..Module::default() };
                module.visit_file(&syntax);
                modules.insert(path, module);
            }
        }
        Ok(Self(modules))
    }

    /// The module that defines what `from` calls `path`. `None` if that is in another crate.
    fn resolve(&self, from: &ItemPath, path: &[String]) -> Option<ItemPath> {
        let mut module = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                // A local name, another crate, or an import, which is a mention of its own.
                _ if index == 0 => return None,
                _ => match self.0.get(&module)?.imports.get(name) {
                    Some(original) => return self.resolve(&module, original),
                    None => break,
                },
            }
        }
        Some(module)
    }

    fn graph(&self) -> Graph<'_> {
        let mut graph = Graph::new();
        for (from, module) in &self.0 {
            for to in module.mentions.iter().filter_map(|path| self.resolve(from, path)) {
                // If the two paths never part, one module is inside the other.
                if let Some(fork) = from.iter().zip(&to).position(|(left, right)| left != right) {
                    let siblings = graph.entry(from[..=fork].to_vec()).or_default();
                    siblings.entry(to[..=fork].to_vec()).or_insert(&module.file);
                }
            }
        }
        graph
    }

    /// A line for each dependency that is part of a cycle.
    fn cycles(&self) -> Vec<String> {
        let graph = self.graph();
        let mut lines = Vec::new();
        for (from, siblings) in &graph {
            for (to, file) in siblings.iter().filter(|(to, _)| leads_to(&graph, to, from)) {
                lines.push(format!(
                    "{}: {} uses {}",
                    file.display(),
                    from.join("::"),
                    to.join("::")
                ));
            }
        }
        lines
    }
}

fn leads_to(graph: &Graph, start: &ItemPath, goal: &ItemPath) -> bool {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(module) = waiting.pop() {
        if seen.insert(module) {
            waiting.extend(graph.get(module).into_iter().flat_map(BTreeMap::keys));
        }
    }
    seen.contains(goal)
}

fn module_path(file: &Path) -> ItemPath {
    let mut path: ItemPath =
        file.with_extension("").iter().map(|name| name.to_string_lossy().into()).collect();
    if path == ["lib"] || path == ["main"] || file.ends_with("mod.rs") {
        path.pop();
    }
    path
}

impl Module {
    fn add_use(&mut self, mut path: ItemPath, tree: &syn::UseTree) {
        let (original, bound) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            syn::UseTree::Glob(_) => {
                self.mentions.insert(path);
                return;
            }
            syn::UseTree::Name(name) => (&name.ident, &name.ident),
            syn::UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        path.push(original.to_string());
        self.imports.insert(bound.to_string(), path.clone());
        self.mentions.insert(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.insert(path.segments.iter().map(|part| part.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            syn::visit::visit_item_mod(self, item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycle_length(files: &[(&str, &str)]) -> usize {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Crate::read(folder.path()).unwrap().cycles().len()
    }

    #[test]
    fn a_cycle_is_found_through_a_re_export_a_child_and_an_inline_path() {
        let files = [
            ("lib.rs", "pub use a::A;"),
            ("a.rs", "use crate::{b::B};"),
            ("b/mod.rs", ""),
            ("b/inner.rs", "fn f() { super::super::c::g() }"),
            ("c.rs", "use crate::A;"),
        ];
        assert_eq!(cycle_length(&files), 3);
    }

    #[test]
    fn tests_and_a_modules_own_children_make_no_cycle() {
        let files = [
            ("lib.rs", ""),
            ("a.rs", "use crate::b::B;"),
            ("b/mod.rs", "use inner::I; mod tests { use crate::a::A; }"),
            ("b/inner.rs", "use super::B;"),
        ];
        assert_eq!(cycle_length(&files), 0);
    }
}
