//! The image of a file in which an edit has removed, moved or resized a loaded section.
//!
//! Each loadable segment is cut into *runs* of sections that moved together, and each run becomes
//! a segment. The other program headers then follow the sections that they covered.

use object::elf;
use object::write::elf::SectionHeader;

use super::image::Image;
use crate::model::{Storage, file_range};
use crate::{Context, Elf, Error, Printable, Result, Section, SectionId, Segment};

/// Padding to a larger alignment would make a huge file of a damaged one.
const MAX_ALIGN: u64 = 1 << 30;

#[derive(Clone, Copy)]
struct SegmentSection<'a> {
    id: SectionId,
    was: &'a SectionHeader,
    now: &'a Section,
    /// Whether the section before it in the segment is gone, so the bytes between are not padding.
    follows_gap: bool,
}

/// Part of a segment, by its old addresses.
struct Run<'a> {
    segment: &'a Segment,
    members: Vec<SegmentSection<'a>>,
    /// Whether it has what lay before the segment's first section, and after its last.
    has_head: bool,
    has_tail: bool,
}

/// Whether the program headers no longer fit the sections.
pub(super) fn is_needed(elf: &Elf) -> bool {
    let origin = &*elf.origin;
    let is_disturbed = |(index, was): (usize, &SectionHeader)| {
        was.sh_flags.contains(elf::SHF_ALLOC)
            && match elf.section_at(index) {
                Some(now) => {
                    !now.is_allocated() || !keeps_size(was, now) || shifts(was, now) != (0, 0)
                }
                None => was.sh_size > 0,
            }
    };
    let has_moved = elf.header.encoding != origin.header.encoding
        || origin.sections.iter().enumerate().skip(1).any(is_disturbed);
    has_moved && !origin.segments.is_empty()
}

fn keeps_size(was: &SectionHeader, now: &Section) -> bool {
    was.sh_size == now.content.size() && file_range(was).is_some() == now.has_bytes()
}

/// How far its run and load addresses have moved.
fn shifts(was: &SectionHeader, now: &Section) -> (u64, u64) {
    (now.address.wrapping_sub(was.sh_addr), now.load_shift)
}

/// For a debug file, whose segments load nothing and only need their addresses.
pub(super) fn shift_segments(elf: &Elf, segments: &mut [Segment]) -> Result<()> {
    elf.origin.check_segment_count()?;
    for (segment, was) in segments.iter_mut().zip(elf.segments()) {
        let (run, load) = Run::whole(elf, was).shifts();
        (segment.p_vaddr, segment.p_paddr) =
            (was.p_vaddr.wrapping_add(run), was.p_paddr.wrapping_add(load));
    }
    Ok(())
}

pub(super) fn image(elf: &Elf) -> Result<Image> {
    elf.origin.check_segment_count()?;
    let mut runs: Vec<_> = (elf.segments().iter())
        .flat_map(|segment| match Run::whole(elf, segment) {
            run if segment.p_type == elf::PT_LOAD => run.split(),
            run if run.members.is_empty() && !run.has_head => Vec::new(),
            run => vec![run],
        })
        .collect();
    let mut image = Image::new(elf, runs.iter().map(|run| run.segment.clone()).collect());
    let headers_end = image.end;

    let mut headers_address = None;
    if let Some(run) =
        runs.iter_mut().find(|run| run.is_load() && run.has_head && run.holds_headers())
    {
        run.has_head = run.has_room_for(headers_end);
        headers_address = Some(run.addresses(run.segment.p_vaddr)).filter(|_| run.has_head);
    }
    let (loads, others): (Vec<_>, Vec<_>) =
        runs.iter().enumerate().partition(|(_, run)| run.is_load());
    for (index, run) in loads {
        image.segments[index] = run.place(elf, &mut image, headers_end)?;
    }
    pin_empty_sections(elf, &mut image);
    for (index, run) in others {
        image.segments[index] = if run.segment.p_type == elf::PT_PHDR {
            let no_room = || {
                Error::refused("the program headers no longer fit in front of the first section")
            };
            let (at, (address, load_address)) =
                (image.program_headers_at, headers_address.ok_or_else(no_room)?);
            let (p_vaddr, p_paddr, size) =
                (address.wrapping_add(at), load_address.wrapping_add(at), headers_end - at);
            Segment {
                p_offset: at,
                p_vaddr,
                p_paddr,
                p_filesz: size,
                p_memsz: size,
                ..run.segment.clone()
            }
        } else {
            run.follow(elf, &mut image, headers_end)?
        };
    }
    Ok(image)
}

impl<'a> Run<'a> {
    /// All of `segment`, less the sections that are gone.
    fn whole(elf: &'a Elf, segment: &'a Segment) -> Self {
        let mut run = Self { segment, members: Vec::new(), has_head: true, has_tail: true };
        for (id, was) in elf.origin.members(segment) {
            let stays =
                |now: &&Section| now.is_allocated() == was.sh_flags.contains(elf::SHF_ALLOC);
            match elf.section(id).filter(stays).filter(|now| now.content.size() > 0) {
                Some(now) => {
                    run.members.push(SegmentSection { id, was, now, follows_gap: !run.has_tail });
                    run.has_tail = keeps_size(was, now);
                }
                None if was.sh_size == 0 => {}
                None => {
                    // What lay before the first section goes with it, unless it is the headers.
                    if run.members.is_empty() && !(run.is_load() && run.holds_headers()) {
                        run.has_head = false;
                    }
                    run.has_tail = false;
                }
            }
        }
        run
    }

    /// Cuts it wherever two neighbours have moved by different amounts.
    fn split(self) -> Vec<Self> {
        if self.members.is_empty() {
            return if self.has_head { vec![self] } else { Vec::new() };
        }
        let parts: Vec<_> =
            self.members.chunk_by(|a, b| shifts(a.was, a.now) == shifts(b.was, b.now)).collect();
        let part = |(index, members): (usize, &&[SegmentSection<'a>])| Self {
            segment: self.segment,
            members: members.to_vec(),
            has_head: self.has_head && index == 0,
            has_tail: self.has_tail && index + 1 == parts.len(),
        };
        parts.iter().enumerate().map(part).collect()
    }

    fn is_load(&self) -> bool {
        self.segment.p_type == elf::PT_LOAD
    }

    fn holds_headers(&self) -> bool {
        self.segment.p_offset == 0 && self.segment.p_filesz > 0
    }

    /// Whether it can still start at offset zero, with headers of this size.
    fn has_room_for(&self, headers: u64) -> bool {
        let Some(first) = self.members.first() else { return true };
        let room = first.was.sh_addr - self.segment.p_vaddr;
        let start = first.now.address.checked_sub(room);
        room >= headers && start.is_some_and(|start| start % self.segment.p_align.max(1) == 0)
    }

    fn shifts(&self) -> (u64, u64) {
        self.members.first().map_or((0, 0), |member| shifts(member.was, member.now))
    }

    /// The new run and load address of what was at `address`.
    fn addresses(&self, address: u64) -> (u64, u64) {
        let (run, load) = self.shifts();
        let load_address =
            self.segment.p_paddr.wrapping_add(address.wrapping_sub(self.segment.p_vaddr));
        (address.wrapping_add(run), load_address.wrapping_add(load))
    }

    /// How far into the old segment a section was.
    fn position(&self, member: &SegmentSection) -> u64 {
        match member.now.is_allocated() {
            true => member.was.sh_addr - self.segment.p_vaddr,
            false => member.was.sh_offset - self.segment.p_offset,
        }
    }

    /// Its new header but for the offset, and how far into the old segment it starts.
    fn header(&self) -> (Segment, u64) {
        let lowest = self.members.iter().map(|member| self.position(member)).min();
        let start = lowest.filter(|_| !self.has_head).unwrap_or(0);
        let end = |member: &SegmentSection| {
            self.position(member).saturating_add(member.now.content.size())
        };
        let (file_tail, memory_tail) =
            if self.has_tail { (self.segment.p_filesz, self.segment.p_memsz) } else { (0, 0) };
        let file_end = self
            .members
            .iter()
            .filter(|member| member.now.has_bytes())
            .map(end)
            .fold(file_tail, u64::max);
        let memory_end = self
            .members
            .iter()
            .filter(|member| member.now.is_allocated())
            .map(end)
            .fold(memory_tail, u64::max);
        let (p_vaddr, p_paddr) = self.addresses(self.segment.p_vaddr.wrapping_add(start));
        let (p_filesz, p_memsz) =
            (file_end.saturating_sub(start), memory_end.saturating_sub(start));
        (Segment { p_vaddr, p_paddr, p_filesz, p_memsz, ..self.segment.clone() }, start)
    }

    /// Offsets follow addresses, so sections that share an address would overwrite each other.
    fn check_overlap(&self) -> Result<()> {
        let stored = self.members.iter().filter(|member| member.now.has_bytes());
        for (first, second) in stored.clone().zip(stored.skip(1)) {
            let distance = self.position(second).abs_diff(self.position(first));
            // Notes that shared bytes in the file already agree on them.
            let shared_before = first.was.sh_offset.abs_diff(second.was.sh_offset) == distance
                && distance < first.was.sh_size;
            if distance < first.now.content.size() && !shared_before {
                let why = format!("it overlaps {} in their segment", Printable(&first.now.name));
                return Err(Error::refused(why).in_section(&second.now.name));
            }
        }
        Ok(())
    }

    /// Writes the run at the end of the image, or at its start if it holds the headers.
    fn place(&self, elf: &Elf, image: &mut Image, headers_end: u64) -> Result<Segment> {
        self.check_overlap()?;
        let (mut segment, start) = self.header();
        if segment.p_align > MAX_ALIGN {
            return Err(Error::unsupported(format!(
                "a segment asks for an alignment of {}",
                segment.p_align
            )));
        }
        let with_headers = self.is_load() && self.has_head && self.holds_headers();
        if with_headers && image.end.min(segment.p_filesz) > headers_end {
            return Err(Error::refused(
                "the segment with the headers is not the first to be loaded",
            ));
        }
        segment.p_offset =
            if with_headers { 0 } else { image.next_congruent(segment.p_vaddr, segment.p_align) };
        let mut done = start;
        if with_headers {
            (segment.p_filesz, segment.p_memsz) =
                (segment.p_filesz.max(headers_end), segment.p_memsz.max(headers_end));
            done = headers_end.max(elf.header_ranges()[1].end.min(self.segment.p_filesz));
        }

        let offset_of = |position: u64| segment.p_offset.saturating_add(position - start);
        let old = elf.original().window(self.segment.p_offset, self.segment.p_filesz);
        let copy_padding = |image: &mut Image, from: u64, to: u64| {
            let padding = old.window(from, to.saturating_sub(from));
            if !padding.is_empty() {
                image.write(offset_of(from), padding.into());
            }
        };
        for member in &self.members {
            let position = self.position(member);
            if !member.follows_gap {
                copy_padding(image, done, position.min(start + segment.p_filesz));
            }
            image.pin(member.id, offset_of(position));
            if member.now.has_bytes() {
                image.write(offset_of(position), member.now.content.clone());
            }
            done = done.max(position.saturating_add(member.now.content.size()));
        }
        if self.has_tail {
            copy_padding(image, done, old.len());
        }
        image.end = image.end.max(segment.p_offset.saturating_add(segment.p_filesz));
        Ok(segment)
    }

    /// The header of a segment that is not loadable itself.
    fn follow(&self, elf: &Elf, image: &mut Image, headers_end: u64) -> Result<Segment> {
        if self.segment.p_type == elf::PT_NULL {
            return Ok(self.segment.clone());
        }
        let (segment, start) = self.header();
        let is_plain = |member: &SegmentSection| {
            member.now.storage == Storage::AsItIs && member.now.content.format().is_none()
        };
        match self.members.first().map(|first| (first, image.place_of(first.id))) {
            Some((first, Some(offset))) => {
                let p_offset = offset.saturating_sub(self.position(first) - start);
                // Its sections need not all be in one loadable segment, or in any.
                let p_filesz = segment.p_filesz.min(image.end.saturating_sub(p_offset));
                Ok(Segment { p_offset, p_filesz, ..segment })
            }
            _ if (segment.p_filesz > 0 || !self.members.is_empty())
                && self.members.iter().all(is_plain) =>
            {
                self.place(elf, image, headers_end)
            }
            _ => Ok(Segment { p_offset: 0, p_filesz: 0, ..segment }),
        }
    }
}

/// `.tbss` and empty sections take no room, but their offsets should still follow their addresses.
fn pin_empty_sections(elf: &Elf, image: &mut Image) {
    let mut loads: Vec<_> =
        image.segments.iter().filter(|segment| segment.p_type == elf::PT_LOAD).cloned().collect();
    loads.sort_by_key(|segment| segment.p_vaddr);
    // For each, the highest address that it or an earlier one reaches.
    let mut reach = Vec::with_capacity(loads.len());
    for segment in &loads {
        let end = segment.p_vaddr.saturating_add(segment.p_memsz);
        reach.push(end.max(reach.last().copied().unwrap_or(0)));
    }
    let offset_of = |section: &Section| {
        let segment = loads.get(reach.partition_point(|&end| end < section.address))?;
        let mut position = section.address.checked_sub(segment.p_vaddr)?;
        if section.has_bytes() {
            position = position.min(segment.p_filesz);
        }
        segment.p_offset.checked_add(position)
    };
    for (id, section) in elf.sections() {
        let is_empty = section.content.stored().is_none_or(|stored| stored.is_empty());
        if section.is_allocated()
            && is_empty
            && image.place_of(id).is_none()
            && let Some(offset) = offset_of(section)
        {
            image.pin(id, offset);
        }
    }
}
