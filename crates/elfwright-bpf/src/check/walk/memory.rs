//! Loads and stores.

use super::arithmetic::truncated;
use super::held::{Free, Held, Pointer, Region, Typed};
use super::path::{Cell, Path};
use super::{Mistake, Purpose, Step, Walker};

use crate::program_type::{ProgramType, SKB_BOUNDS, iterated_objects, packet_bounds};

/// The verifier's `BPF_MAX_VAR_OFF`, which is also its limit on a size.
pub(super) const MAX_VARIABLE_OFFSET: u64 = 1 << 29;

impl Walker<'_, '_> {
    pub(super) fn load(
        &mut self,
        path: &mut Path,
        base: Held,
        offset: i64,
        size: i64,
    ) -> Step<Held> {
        path.check_null_test(base)?;
        if let Held::Free(Free { typed: Some(typed), .. }) = base {
            return Ok(self.load_typed(path, typed, offset, size));
        }
        let Some(pointer) = self.access(path, base, offset, size)? else {
            return Ok(if size == 8 { Held::Unknown } else { Held::Vague });
        };
        let exact = pointer.offset.filter(|_| pointer.reach == 0);
        Ok(match (pointer.region, exact) {
            (Region::Stack(depth), Some(offset)) => load_from_stack(path, depth, offset, size),
            (Region::Context, Some(offset))
                if self.section() == "socket" && SKB_BOUNDS.contains(&offset) =>
            {
                return Err(Mistake::NoPacket.into());
            }
            (Region::Context, Some(offset)) => self.load_from_context(path, offset, size),
            (Region::Settings(source), Some(offset)) => {
                Held::Setting { source: source.wrapping_add_signed(offset), compiled: None }
            }
            (Region::Memory(_), _) if size == 8 && self.has_kptrs => {
                path.maybe_typed(size, Typed::Other)
            }
            (Region::Memory(_) | Region::Packet(_), _) => Held::Free(path.any_number(size)),
            _ if size == 8 => Held::Unknown,
            _ => Held::Vague,
        })
    }

    pub(super) fn store(
        &mut self,
        path: &mut Path,
        base: Held,
        offset: i64,
        size: i64,
        value: Held,
    ) -> Step {
        if let Some(Pointer { region: Region::Stack(depth), offset: Some(offset), reach: 0 }) =
            self.access(path, base, offset, size)?
            && let Some(frame) = path.frames.get_mut(depth)
        {
            frame.put(Cell { offset, size, value: Some(truncated(value, size)) });
        }
        Ok(())
    }

    /// Judges an access, and returns its address if it is through a pointer of a kind that is known.
    fn access(&mut self, path: &Path, base: Held, offset: i64, size: i64) -> Step<Option<Pointer>> {
        let start = match base {
            Held::Constant(0) => return Err(Mistake::Null.into()),
            Held::Free(Free { typed: None, .. }) => return Err(Mistake::ThroughNumber.into()),
            Held::Pointer(pointer) => pointer,
            _ => {
                self.outcome.meet_strange_pointer();
                return Ok(None);
            }
        };
        let pointer = start.plus(offset);
        let end =
            pointer.offset.map(|it| it.saturating_add(size).saturating_add_unsigned(pointer.reach));
        let limit = match pointer.region {
            Region::Memory(memory) if memory.may_be_null => return Err(Mistake::Untested.into()),
            Region::Memory(memory) => memory.size.and_then(|size| i64::try_from(size).ok()),
            // An access at a constant offset has a finding of its own.
            Region::Stack(_) => Some(0).filter(|_| pointer.reach > 0),
            Region::Settings(_) => None,
            Region::StalePacket => return Err(Mistake::StalePacket.into()),
            Region::Released => return Err(Mistake::Released.into()),
            Region::Packet(place) => {
                let facts = &path.learnt.packet;
                let lengths = facts.lengths.iter().filter(|(it, _)| *it == place);
                let tested = lengths.map(|&(_, length)| length).max().unwrap_or(0);
                match end.filter(|_| !facts.is_vague) {
                    Some(needed) if needed > tested => {
                        return Err(Mistake::PastPacket { needed, tested }.into());
                    }
                    Some(_) => {}
                    None => self.outcome.is_judged = false,
                }
                None
            }
            Region::Context if start.offset == Some(0) && !self.is_tracepoint_header(offset) => {
                None
            }
            Region::Context | Region::Map(_) | Region::PacketEnd => {
                self.outcome.meet_strange_pointer();
                return Ok(None);
            }
        };
        if pointer.reach >= MAX_VARIABLE_OFFSET
            || end.zip(limit).is_some_and(|(end, limit)| end > limit)
        {
            return Err(Mistake::Index.into());
        }
        self.outcome.is_judged &= end.is_some();
        Ok(Some(pointer))
    }

    pub(super) fn section(&self) -> &str {
        &self.object.functions[self.root].section_name
    }

    fn is_tracepoint_header(&self, offset: i64) -> bool {
        offset < 8 && ProgramType::of(self.section()) == ProgramType::Tracepoint
    }

    fn load_from_context(&self, path: &mut Path, offset: i64, size: i64) -> Held {
        /// Where `data_meta` is in `struct xdp_md` and in `struct __sk_buff`, by where `data` is.
        const METADATA: [(i64, i64); 2] = [(0, 8), (76, 140)];
        match (ProgramType::of(self.section()), packet_bounds(self.section())) {
            (_, Some([start, _])) if offset == start => Held::start_of(Region::Packet(0)),
            (_, Some([_, end])) if offset == end => Held::start_of(Region::PacketEnd),
            // No rewrite touches what such a context leads to.
            (ProgramType::Other, bounds)
                if self.purpose == Purpose::Accesses && (size == 8 || bounds.is_none()) =>
            {
                Held::Pointer(Pointer::within(Region::Packet(0)))
            }
            (_, Some([start, _])) if size == 8 || METADATA.contains(&(start, offset)) => {
                Held::Unknown
            }
            (ProgramType::Trampoline | ProgramType::TypedHook, _) if size == 8 => {
                path.maybe_typed(size, Typed::Argument(offset as usize / 8))
            }
            // The result of earlier security hooks has a range that the verifier knows.
            (ProgramType::TypedHook, _) => Held::Vague,
            (ProgramType::Iterator, _)
                if size == 8 && iterated_objects(self.section()).contains(&offset) =>
            {
                path.maybe_typed(size, Typed::Iterated)
            }
            (ProgramType::Iterator | ProgramType::Other, None) => {
                path.maybe_typed(size, Typed::Other)
            }
            _ => Held::Free(path.any_number(size)),
        }
    }
}

fn load_from_stack(path: &mut Path, depth: usize, offset: i64, size: i64) -> Held {
    let end = offset.saturating_add(size);
    let overlaps = |it: &&Cell| it.offset < end && offset < it.offset.saturating_add(it.size);
    match path.frames.get(depth).and_then(|frame| frame.cells.iter().rfind(overlaps)).copied() {
        Some(Cell { offset: start, size: stored, value: Some(value) })
            if (start, stored) == (offset, size) =>
        {
            value
        }
        // One byte that a helper has written makes the verifier forget the others.
        Some(Cell { value: None, .. }) => Held::Free(path.any_number(size)),
        _ if size == 8 => Held::Unknown,
        _ => Held::Vague,
    }
}
