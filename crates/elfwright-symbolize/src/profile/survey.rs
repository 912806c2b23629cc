//! What a profile still needs: its locations without lines, and the mappings that they are in.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use super::proto::{function, line, location, mapping, profile};
use super::wire::{Field, Fields};
use crate::address::{FileOffset, RuntimeAddress};
use crate::recorded::RecordedMapping;

/// Linux opens no longer path. Any number of mappings can share one string, and each gets a copy.
const MAX_NAME: usize = 4096;

pub(super) struct Survey<'a> {
    /// By mapping.
    pub(super) wanted: Vec<Wanted>,
    pub(super) locations: usize,
    pub(super) strings: u64,
    pub(super) last_function_id: u64,
    pub(super) recorded_at: Option<SystemTime>,
    /// Encoded, by their IDs.
    mappings: HashMap<u64, &'a [u8]>,
    /// For each function of `wanted`, the index of its symbol's name.
    function_names: HashMap<u64, u64>,
    /// Those strings that the rest refers to, by their indices.
    texts: HashMap<u64, &'a [u8]>,
}

/// A location that has no line.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub(super) mapping: u64,
    /// Its position among the locations.
    pub(super) index: usize,
    pub(super) address: RuntimeAddress,
    /// The function that it has been named after, if it has.
    pub(super) function: Option<u64>,
}

pub(super) fn with_tag(message: &[u8], tag: u64) -> impl Iterator<Item = &[u8]> {
    Fields(message).filter(move |field| field.tag == tag).map(|field| field.content)
}

impl<'a> Survey<'a> {
    /// A table may come before or after those that refer to it, so this takes three passes.
    pub(super) fn of(encoded: &'a [u8]) -> Self {
        let mut survey = Self {
            wanted: Vec::new(),
            locations: 0,
            strings: 0,
            last_function_id: 0,
            recorded_at: None,
            mappings: HashMap::new(),
            function_names: HashMap::new(),
            texts: HashMap::new(),
        };
        Fields(encoded).for_each(|field| survey.add(field));
        survey.wanted.sort_unstable_by_key(|wanted| (wanted.mapping, wanted.index));
        survey.read_function_names(encoded);
        survey.read_texts(encoded);
        survey
    }

    fn add(&mut self, Field { tag, number, content, .. }: Field<'a>) {
        match tag {
            profile::MAPPING => {
                _ = self.mappings.insert(Fields(content).number(mapping::ID), content)
            }
            profile::LOCATION => {
                self.wanted.extend(Wanted::of(content, self.locations));
                self.locations += 1;
            }
            profile::FUNCTION => {
                let id = Fields(content).number(function::ID);
                self.last_function_id = self.last_function_id.max(id);
            }
            profile::STRING => self.strings += 1,
            profile::TIME_NANOS if number != 0 => {
                self.recorded_at = SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(number));
            }
            _ => {}
        }
    }

    fn read_function_names(&mut self, encoded: &[u8]) {
        let used: HashSet<_> = self.wanted.iter().filter_map(|wanted| wanted.function).collect();
        for content in with_tag(encoded, profile::FUNCTION) {
            let [id, name, symbol] = [function::ID, function::NAME, function::SYSTEM_NAME]
                .map(|tag| Fields(content).number(tag));
            if used.contains(&id) {
                self.function_names.insert(id, if symbol == 0 { name } else { symbol });
            }
        }
    }

    fn read_texts(&mut self, encoded: &'a [u8]) {
        let of_mappings = self.mappings.values().flat_map(|content| {
            [mapping::FILE_NAME, mapping::BUILD_ID].map(|tag| Fields(content).number(tag))
        });
        let used: HashSet<_> = of_mappings.chain(self.function_names.values().copied()).collect();
        let strings = (0..).zip(with_tag(encoded, profile::STRING));
        self.texts = strings.filter(|(index, _)| used.contains(index)).collect();
    }

    pub(super) fn mapping(&self, id: u64) -> Option<RecordedMapping> {
        let content = self.mappings.get(&id)?;
        let number = |tag| Fields(content).number(tag);
        let text = |tag| {
            let text = self.texts.get(&number(tag)).copied().unwrap_or_default();
            text.get(..MAX_NAME).unwrap_or(text)
        };
        Some(RecordedMapping {
            addresses: RuntimeAddress(number(mapping::START))
                ..RuntimeAddress(number(mapping::LIMIT)),
            offset: FileOffset(number(mapping::FILE_OFFSET)),
            path: OsStr::from_bytes(text(mapping::FILE_NAME)).into(),
            // Go writes its own kind of ID, which is not hexadecimal, when the program has no other.
            build_id: hex::decode(text(mapping::BUILD_ID)).ok().filter(|id| !id.is_empty()),
        })
    }

    /// In no order.
    pub(super) fn mappings(&self) -> impl Iterator<Item = RecordedMapping> {
        self.mappings.keys().filter_map(|&id| self.mapping(id))
    }

    /// The name that a location has been given.
    pub(super) fn name_of(&self, wanted: &Wanted) -> Option<&'a [u8]> {
        self.texts.get(self.function_names.get(&wanted.function?)?).copied()
    }
}

impl Wanted {
    /// `None` if the location has a line, or inlined calls.
    fn of(content: &[u8], index: usize) -> Option<Self> {
        let mut lines = with_tag(content, location::LINE);
        let function = match (lines.next(), lines.next()) {
            (None, _) => None,
            (Some(only), None) if Fields(only).number(line::LINE) == 0 => {
                Some(Fields(only).number(line::FUNCTION_ID))
            }
            _ => return None,
        };
        let address = RuntimeAddress(Fields(content).number(location::ADDRESS));
        Some(Self {
            mapping: Fields(content).number(location::MAPPING_ID),
            index,
            address,
            function,
        })
    }
}
