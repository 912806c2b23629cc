//! Adds functions, and the strings that they need, to a profile.

use std::collections::HashMap;
use std::sync::Arc;

use elfwright_demangle::demangle;

use super::proto::{Function, Line, Profile};
use crate::answer::Frame;

/// What tells one function from another.
#[derive(PartialEq, Eq, Hash)]
struct FunctionKey {
    name: Arc<str>,
    file: Arc<str>,
    start_line: u32,
}

/// The functions and strings that have been added, so that each is added once.
pub(super) struct AddedFunctions {
    ids: HashMap<FunctionKey, u64>,
    string_indices: HashMap<String, i64>,
    last_id: u64,
}

impl AddedFunctions {
    pub(super) fn new(profile: &Profile) -> Self {
        let last_id = profile.functions.iter().map(|function| function.id).max().unwrap_or(0);
        Self { ids: HashMap::new(), string_indices: HashMap::new(), last_id }
    }

    /// `frame` as a profile has it. Its function is added if it is new.
    pub(super) fn line(&mut self, profile: &mut Profile, frame: Frame) -> Line {
        let key = FunctionKey {
            name: frame.function.unwrap_or_default(),
            file: frame.file.unwrap_or_default(),
            start_line: frame.start_line,
        };
        let known = self.ids.get(&key).copied();
        let function = known.unwrap_or_else(|| self.add_function(profile, key));
        Line { function, line: frame.line.into(), column: frame.column.into() }
    }

    fn add_function(&mut self, profile: &mut Profile, key: FunctionKey) -> u64 {
        self.last_id = self.last_id.wrapping_add(1);
        let function = Function {
            id: self.last_id,
            name: self.string_index(profile, &demangle(&key.name)),
            system_name: self.string_index(profile, &key.name),
            file_name: self.string_index(profile, &key.file),
            start_line: key.start_line.into(),
        };
        profile.functions.push(function);
        self.ids.insert(key, self.last_id);
        self.last_id
    }

    fn string_index(&mut self, profile: &mut Profile, text: &str) -> i64 {
        *self.string_indices.entry(text.to_owned()).or_insert_with(|| {
            profile.strings.push(text.into());
            profile.strings.len() as i64 - 1
        })
    }
}
