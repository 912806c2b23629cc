//! What is added to a profile: lines, and the functions and strings that they need.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use elfwright_demangle::demangle;

use super::proto::{function, line, location, mapping, profile};
use super::survey::Survey;
use super::wire::{Field, Fields, put_content, put_number};
use crate::answer::Frame;

/// What tells one function from another.
#[derive(PartialEq, Eq, Hash)]
struct FunctionKey {
    name: Arc<str>,
    file: Arc<str>,
    start_line: u32,
}

pub(super) struct Additions {
    /// The new functions and strings, encoded as fields of a profile.
    tables: Vec<u8>,
    function_ids: HashMap<FunctionKey, u64>,
    last_function_id: u64,
    string_indices: HashMap<String, u64>,
    next_string: u64,
    /// The new lines, encoded as fields of a location.
    lines: Vec<u8>,
    /// The index of each location that has new lines, and where those are.
    named: Vec<(usize, Range<usize>)>,
    /// For the ID of each mapping that has new names, whether it has new lines too.
    mappings: HashMap<u64, bool>,
}

impl Additions {
    pub(super) fn to(survey: &Survey) -> Self {
        Self {
            tables: Vec::new(),
            function_ids: HashMap::new(),
            last_function_id: survey.last_function_id,
            string_indices: HashMap::from([(String::new(), 0)]),
            next_string: survey.strings,
            lines: Vec::new(),
            named: Vec::new(),
            mappings: HashMap::new(),
        }
    }

    /// Gives `frames` to the location at `index`, in place of any that it has.
    pub(super) fn name(&mut self, mapping: u64, index: usize, frames: Vec<Frame>) {
        *self.mappings.entry(mapping).or_default() |= frames.iter().any(|frame| frame.line != 0);
        let start = self.lines.len();
        for Frame { function, file, start_line, line, column, .. } in frames {
            let (name, file) = (function.unwrap_or_default(), file.unwrap_or_default());
            let mut content = Vec::new();
            let id = self.function_id(FunctionKey { name, file, start_line });
            put_number(&mut content, line::FUNCTION_ID, id);
            put_number(&mut content, line::LINE, line.into());
            put_number(&mut content, line::COLUMN, column.into());
            put_content(&mut self.lines, location::LINE, &content);
        }
        self.named.push((index, start..self.lines.len()));
    }

    fn function_id(&mut self, key: FunctionKey) -> u64 {
        if let Some(&id) = self.function_ids.get(&key) {
            return id;
        }
        self.last_function_id = self.last_function_id.wrapping_add(1);
        let mut content = Vec::new();
        put_number(&mut content, function::ID, self.last_function_id);
        put_number(&mut content, function::NAME, self.string_index(&demangle(&key.name)));
        put_number(&mut content, function::SYSTEM_NAME, self.string_index(&key.name));
        put_number(&mut content, function::FILE_NAME, self.string_index(&key.file));
        put_number(&mut content, function::START_LINE, key.start_line.into());
        put_content(&mut self.tables, profile::FUNCTION, &content);
        self.function_ids.insert(key, self.last_function_id);
        self.last_function_id
    }

    fn string_index(&mut self, text: &str) -> u64 {
        *self.string_indices.entry(text.to_owned()).or_insert_with(|| {
            put_content(&mut self.tables, profile::STRING, text.as_bytes());
            self.next_string += 1;
            self.next_string - 1
        })
    }

    /// The profile `encoded`, with all that has been added. Every other field keeps its bytes.
    pub(super) fn apply(mut self, encoded: Vec<u8>) -> Vec<u8> {
        if self.named.is_empty() {
            return encoded;
        }
        self.named.sort_unstable_by_key(|&(index, _)| index);
        let (mut named, mut indices) = (self.named.iter().peekable(), 0..);
        let mut result = Vec::with_capacity(encoded.len() + self.lines.len() + self.tables.len());
        for field in Fields(&encoded) {
            let changed = match field.tag {
                profile::MAPPING => self.marked(field),
                profile::LOCATION => {
                    let here = indices.next();
                    named.next_if(|&&(index, _)| Some(index) == here).map(|(_, lines)| {
                        [&without(field, &[location::LINE]), &self.lines[lines.clone()]].concat()
                    })
                }
                _ => None,
            };
            match changed {
                Some(content) => put_content(&mut result, field.tag, &content),
                None => result.extend(field.encoded),
            }
        }
        result.extend(self.tables);
        result
    }

    /// A mapping with the flags that tell pprof that it need not symbolize it itself.
    fn marked(&self, field: Field) -> Option<Vec<u8>> {
        use mapping::{HAS_FILE_NAMES, HAS_FUNCTIONS, HAS_INLINE_FRAMES, HAS_LINE_NUMBERS};
        let flags: &[u64] = match self.mappings.get(&Fields(field.content).number(mapping::ID))? {
            true => &[HAS_FUNCTIONS, HAS_FILE_NAMES, HAS_LINE_NUMBERS, HAS_INLINE_FRAMES],
            false => &[HAS_FUNCTIONS],
        };
        let mut content = without(field, flags);
        flags.iter().for_each(|&flag| put_number(&mut content, flag, 1));
        Some(content)
    }
}

/// The content of `message`, less the fields that have one of `tags`.
fn without(message: Field, tags: &[u64]) -> Vec<u8> {
    let kept = Fields(message.content).filter(|field| !tags.contains(&field.tag));
    kept.flat_map(|field| field.encoded).copied().collect()
}
