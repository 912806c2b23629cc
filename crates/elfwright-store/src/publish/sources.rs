//! The sources of one input. What is stored stays, so one that may have been edited since the build
//! is kept out.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use elfwright_debuginfo::batch::largest_first;
use elfwright_elf::{Input, Plan};
use elfwright_locate::Located;
use md5::{Digest, Md5};

use super::candidate::Candidate;
use super::landmarks::Landmarks;
use super::{Added, Published, Publisher};
use crate::store::Writer;
use crate::{BuildId, Refusal, Result, Slot};

type Sums = BTreeSet<[u8; 16]>;

enum Fate {
    Stored(Added),
    /// It is missing, or outside the folders that are allowed.
    LeftOut,
    Differs(PathBuf),
    IsNewer(PathBuf),
    HasMoved(PathBuf),
}

/// What tells whether a source that has no sum is the one that was compiled.
struct Evidence<'a> {
    built: Option<SystemTime>,
    located: &'a Located,
    /// Read when a new source first needs them.
    landmarks: OnceLock<Landmarks>,
}

impl Publisher<'_> {
    /// One source that fails does not keep out the others.
    pub(super) fn sources(&self, located: Located, published: &mut Published) -> Result<()> {
        let program = located.program().path().to_owned();
        let built = located.best().input().and_then(Input::modified);
        let evidence = Evidence { built, located: &located, landmarks: OnceLock::new() };
        let named = located.source_files();
        let ambiguous = ambiguous(named.keys());
        let publish = |(path, sums): (&Vec<u8>, _)| match ambiguous.contains(path) {
            true => Ok(Fate::LeftOut),
            false => self.source(&published.id, path, sums, &evidence),
        };
        let [mut differing, mut newer, mut moved] = [const { BTreeSet::new() }; 3];
        for fate in largest_first(named.iter().collect(), |_| 0, publish) {
            match fate? {
                Fate::Stored(added) => published.sources += added,
                Fate::LeftOut => published.sources_left_out += 1,
                Fate::Differs(path) => _ = differing.insert(path),
                Fate::IsNewer(path) => _ = newer.insert(path),
                Fate::HasMoved(path) => _ = moved.insert(path),
            }
        }
        published.lacks_all_sources = published.sources_left_out == named.len();
        let count = differing.iter().chain(&newer).chain(&moved).collect::<BTreeSet<_>>().len();
        match (differing.pop_first(), moved.pop_first(), newer.pop_first()) {
            (Some(first), _, _) => Err(Refusal::OtherSources { count, first }.at(program)),
            (_, Some(first), _) => Err(Refusal::MovedSources { count, first }.at(program)),
            (_, _, Some(first)) => Err(Refusal::NewerSources { count, first }.at(program)),
            (None, None, None) => Ok(()),
        }
    }

    fn source(&self, id: &BuildId, named: &[u8], sums: &Sums, evidence: &Evidence) -> Result<Fate> {
        let Some(input) = self.options.sources.open(OsStr::from_bytes(named).as_ref())? else {
            return Ok(Fate::LeftOut);
        };
        let slot = Slot::source(named);
        let first = self.writer.record(id, &slot)?;
        if !first.as_ref().is_some_and(|first| first.is_from(Some(&input)))
            && let Some(doubt) = self.doubt(named, &input, sums, evidence)?
        {
            // It is usual to edit a source once its build has been published.
            return Ok(if first.is_some() { Fate::Stored(Added::NOTHING) } else { doubt });
        }
        let recipe = || {
            let mut plan = Plan::new(input.path());
            plan.append(input.data());
            Ok(plan.into())
        };
        let fingerprint = || Ok(Writer::name_of(&input.data())?.blake3);
        let candidate = Candidate {
            is_other_form_of: &|_| Ok(false),
            id,
            slot,
            path: input.path(),
            input: Some(&input),
            has_reproducer: false,
            first,
        };
        candidate.publish(&self.writer, fingerprint, recipe).map(Fate::Stored)
    }

    /// Sums settle it where the compiler wrote them, as clang does in DWARF 5. Else dates and the
    /// places of functions must do.
    fn doubt(
        &self,
        named: &[u8],
        source: &Input,
        sums: &Sums,
        evidence: &Evidence,
    ) -> Result<Option<Fate>> {
        let path = source.path().to_owned();
        if !sums.is_empty() {
            let sum: [u8; 16] = Md5::digest(source.data().read()?).into();
            return Ok((!sums.contains(&sum)).then_some(Fate::Differs(path)));
        }
        if self.options.ignore_source_dates {
            return Ok(None);
        }
        if evidence.built.is_some() && source.modified() > evidence.built {
            return Ok(Some(Fate::IsNewer(path)));
        }
        let landmarks = evidence.landmarks.get_or_init(|| Landmarks::read(evidence.located));
        Ok(landmarks.have_moved(named, &source.data().read()?).then_some(Fate::HasMoved(path)))
    }
}

/// The paths that a request could not tell from that of another file: in a URL, `a.c`, `../a.c`
/// and `/a.c` are all one.
fn ambiguous<'a>(paths: impl Iterator<Item = &'a Vec<u8>>) -> BTreeSet<&'a Vec<u8>> {
    // Below this many folders, no `..` is lost.
    let somewhere = b"/.../".repeat(32);
    let mut by_request = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let start = if path.starts_with(b"/") { &[][..] } else { &somewhere };
        let file = Slot::source(&[start, path].concat());
        by_request.entry(Slot::source(path)).or_default().push((path, file));
    }
    let disagree = |named: &Vec<(_, Slot)>| named.iter().any(|(_, file)| *file != named[0].1);
    by_request.into_values().filter(disagree).flatten().map(|(path, _)| path).collect()
}
