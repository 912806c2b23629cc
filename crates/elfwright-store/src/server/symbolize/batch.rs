//! Build IDs with addresses, as JSON, and the answer to them.

use std::collections::BTreeSet;
use std::fmt;

use elfwright_symbolize::{
    Demangler, FileAddress, FileOffset, JsonAnswer, ModuleCache, Position, Reason, hex_address,
};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Failure, MAX_BUILDS};
use crate::BuildId;

const MAX_JSON: usize = 4 << 20;
const MAX_ADDRESSES: usize = 100_000;
const MAX_ANSWER: usize = 256 << 20;
/// Bounds the frames that wait to be written.
const ADDRESSES_AT_ONCE: usize = 4096;
/// About what an address with one inlined call takes.
const USUAL_ANSWER: usize = 512;

/// A misspelt field is refused, or it would pass for a build without addresses.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Batch {
    builds: Vec<AskedBuild>,
    demangle: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AskedBuild {
    #[serde(deserialize_with = "build_id")]
    build_id: BuildId,
    #[serde(default)]
    addresses: Vec<Word>,
    #[serde(default)]
    offsets: Vec<Word>,
}

/// An address or an offset as the answer will spell it. It need not be a number.
struct Word(Box<str>);

impl Batch {
    pub(super) fn parse(json: &[u8]) -> Result<Self, Failure> {
        let too_large = || {
            Failure::TooLarge(format!(
                "JSON may have {} MiB, {MAX_BUILDS} builds and {MAX_ADDRESSES} addresses",
                MAX_JSON >> 20
            ))
        };
        // Counting first keeps millions of short numbers from being parsed only to be refused.
        let commas = || json.iter().filter(|&&byte| byte == b',').count();
        if json.len() > MAX_JSON || commas() > MAX_ADDRESSES + 3 * MAX_BUILDS {
            return Err(too_large());
        }
        let batch: Self = serde_json::from_slice(json)
            .map_err(|why| Failure::Malformed(format!("the JSON is not a request: {why}")))?;
        if batch.builds.len() > MAX_BUILDS || batch.len() > MAX_ADDRESSES {
            return Err(too_large());
        }
        Ok(batch)
    }

    fn words(&self) -> impl Iterator<Item = &Word> {
        self.builds.iter().flat_map(|build| build.addresses.iter().chain(&build.offsets))
    }

    /// The number of addresses and offsets.
    pub(super) fn len(&self) -> usize {
        self.words().count()
    }

    pub(super) fn memory_use(&self) -> usize {
        let words: usize = self.words().map(|word| size_of::<Word>() + word.0.len()).sum();
        words + size_of_val(&self.builds[..])
    }

    pub(super) fn build_ids(&self) -> Vec<BuildId> {
        let distinct: BTreeSet<_> = self.builds.iter().map(|build| &build.build_id).collect();
        distinct.into_iter().cloned().collect()
    }

    /// Answers are written as they are found, so the frames of all builds are never held at once.
    pub(super) fn answer(
        &self,
        modules: &ModuleCache,
        demangler: &Demangler,
    ) -> Result<Vec<u8>, Failure> {
        let demangler = self.demangle.unwrap_or(true).then_some(demangler);
        let mut json = Vec::with_capacity(USUAL_ANSWER * self.len());
        json.extend(br#"{"builds":["#);
        for build in &self.builds {
            separate(&mut json);
            json.extend(format!(r#"{{"build_id":"{}","answers":["#, build.build_id).as_bytes());
            build.write_answers(modules, demangler, &mut json)?;
            json.extend(b"]}");
        }
        json.extend(b"]}\n");
        Ok(json)
    }
}

impl AskedBuild {
    fn write_answers(
        &self,
        modules: &ModuleCache,
        demangler: Option<&Demangler>,
        json: &mut Vec<u8>,
    ) -> Result<(), Failure> {
        let addresses = (self.addresses.iter())
            .map(|Word(text)| (text, hex_address(text).map(FileAddress).map(Position::Address)));
        let offsets = (self.offsets.iter())
            .map(|Word(text)| (text, hex_address(text).map(FileOffset).map(Position::Offset)));
        let asked: Vec<_> = addresses.chain(offsets).collect();
        // A build that is on loan stays open, even if it is larger than the cache.
        let id = self.build_id.as_bytes();
        let _on_loan = (asked.len() > ADDRESSES_AT_ONCE).then(|| modules.build(id));
        for part in asked.chunks(ADDRESSES_AT_ONCE) {
            let positions: Vec<_> = part.iter().filter_map(|&(_, position)| position).collect();
            let mut answers = modules.symbolize_build(id, &positions).into_iter();
            for (text, position) in part {
                let found = match position {
                    Some(_) => answers.next().expect("each position has its answer"),
                    None => Reason::NotAnAddress.into(),
                };
                separate(json);
                let answer = JsonAnswer::new(text, &found.answer, demangler).at(&found.place);
                serde_json::to_writer(&mut *json, &answer).expect("it has no map keys");
                if json.len() > MAX_ANSWER {
                    let limit = MAX_ANSWER >> 20;
                    let why = format!("the answer is past {limit} MiB; ask for less at once");
                    return Err(Failure::TooLarge(why));
                }
            }
        }
        Ok(())
    }
}

/// To be called before each item of a list.
fn separate(json: &mut Vec<u8>) {
    if json.last() != Some(&b'[') {
        json.push(b',');
    }
}

fn build_id<'de, D: Deserializer<'de>>(json: D) -> Result<BuildId, D::Error> {
    BuildId::from_hex(String::deserialize(json)?.as_bytes()).ok_or_else(|| {
        de::Error::custom(format!("a build ID must be 1 to {} bytes in hex", BuildId::MAX_LEN))
    })
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(WordVisitor)
    }
}

struct WordVisitor;

impl Visitor<'_> for WordVisitor {
    type Value = Word;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("hexadecimal text, or a whole number that is not negative")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Word, E> {
        Ok(Word(format!("{number:#x}").into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Word, E> {
        Ok(Word(text.into()))
    }
}
