//! Gets a list of diagnostics ready to be shown.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use elfwright_elf::Input;

use crate::Diagnostic;

/// A larger file is not quoted from.
const MAX_SOURCE_SIZE: u64 = 32 << 20;

/// Drops repeats, which unrolling and inlining make, and quotes each source line.
pub(crate) fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    let mut files = HashMap::new();
    for location in diagnostics.iter_mut().filter_map(|diagnostic| diagnostic.location.as_mut()) {
        if location.text.is_none() {
            let lines = files.entry(location.file.clone()).or_insert_with_key(|file| lines(file));
            location.text = lines.get((location.line as usize).wrapping_sub(1)).cloned();
        }
    }
}

/// Sources are often gone by the time an object is checked, and a diagnostic stands without them.
fn lines(file: &Path) -> Vec<String> {
    let data = Input::open(file).ok().map(|input| input.data());
    let data = data.filter(|data| data.len() <= MAX_SOURCE_SIZE);
    let bytes = data.as_ref().and_then(|data| data.read().ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}
