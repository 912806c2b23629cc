//! What a case is called.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use super::Link;

const MAX_NAME: usize = 160;

impl Link {
    /// From the plainest to one that no other link has.
    pub(super) fn names(&self) -> [String; 3] {
        let tame = |text: &str| -> String {
            let is_tame = |letter: char| letter.is_alphanumeric() || "+,-.=@_ ".contains(letter);
            let text = text.trim_start_matches(['.', '-']);
            text[..text.floor_char_boundary(MAX_NAME)].replace(|letter| !is_tame(letter), "_")
        };
        let program = self.name.as_ref().map(OsStr::new).or(self.output.file_name());
        let own = self.folder().and_then(Path::file_name).or(program);
        let mut plain = tame(&own.unwrap_or_default().to_string_lossy());
        if plain.is_empty() {
            plain = "link".into();
        }
        let with_architecture = match self.summary.architecture.as_deref().map(tame) {
            Some(architecture) => format!("{plain}-{architecture:.20}"),
            None => plain.clone(),
        };
        let with_hash = format!("{with_architecture}-{}", self.id.short(8));
        [plain, with_architecture, with_hash]
    }
}

/// A name for each of `links`: its output's, plus its architecture and then a short hash on a clash.
pub(super) fn unique_names(links: &[Link]) -> Vec<String> {
    let names: Vec<_> = links.iter().map(Link::names).collect();
    let mut wanted_by = HashMap::<&str, usize>::new();
    for name in names.iter().flatten() {
        *wanted_by.entry(name).or_default() += 1;
    }
    let choose = |[plain, with_architecture, with_hash]: &[String; 3]| {
        // A link with no architecture has asked for its plain name twice.
        let own_claims = if plain == with_architecture { 2 } else { 1 };
        let free = [plain, with_architecture]
            .into_iter()
            .find(|name| wanted_by[name.as_str()] == own_claims);
        free.unwrap_or(with_hash).clone()
    };
    names.iter().map(choose).collect()
}
