//! Adds a section to the end of a file that a linker has just written, in place.
//!
//! The usual write path would copy the whole output and its reproducer once more, which costs as
//! much as the link. Here the section, a new table of names and new section headers are appended,
//! and one last write points the file header at them. So the file is valid at every moment.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use elfwright_elf::{Class, Elf, abi, confirm_written};
use object::{Endianness, pod};

use crate::Result;
use crate::error::IoContext;

/// Whether [`append_section`] can be used: the number of sections must fit in the file header.
pub(super) fn can_append(elf: &Elf) -> bool {
    elf.sections().count() + 2 < usize::from(abi::SHN_LORESERVE) && elf.payload().is_none()
}

/// `file` is `elf`, open for writing, and `fill` writes the content of the section to it.
pub(super) fn append_section(
    elf: &Elf,
    mut file: File,
    name: &str,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    let start = file.seek(SeekFrom::End(0)).cannot("write", elf.path())?;
    let appended = fill(&mut file).and_then(|()| describe(elf, &mut file, name, start));
    if appended.is_err() {
        file.set_len(start).cannot("write", elf.path())?;
    }
    appended
}

fn describe(elf: &Elf, file: &mut File, name: &str, start: u64) -> Result<()> {
    let names_id = elf.section_names().expect("the caller has checked");
    let old_names = elf.section(names_id).expect("it was read").read()?;
    let names_at = file.stream_position().cannot("write", elf.path())?;
    let mut tail = [&old_names, name.as_bytes(), b"\0"].concat();
    let names_size = tail.len();
    let headers_at = (names_at + names_size as u64).next_multiple_of(8);
    tail.resize((headers_at - names_at) as usize, 0);

    let order = elf.header().encoding.byte_order;
    let mut file_header = elf.original().prefix(elf.header_ranges()[0].end).read()?.into_owned();
    macro_rules! add_header {
        ($file_header:ident, $section_header:ident, $word:ty) => {{
            type Section = abi::$section_header<Endianness>;
            <$word>::try_from(headers_at)
                .map_err(|_| io::ErrorKind::FileTooLarge)
                .cannot("write", elf.path())?;
            let (header, _) =
                pod::from_bytes_mut::<abi::$file_header<Endianness>>(&mut file_header)
                    .expect("it was parsed");
            let count = header.e_shnum.get(order);
            let size = usize::from(count) * size_of::<Section>();
            let mut table = elf
                .original()
                .window(header.e_shoff.get(order).into(), size as u64)
                .read()?
                .into_owned();
            table.resize(size + size_of::<Section>(), 0);
            let sections =
                pod::slice_from_all_bytes_mut::<Section>(&mut table).expect("it was sized so");
            sections[names_id.index()].sh_offset.set(order, names_at as $word);
            sections[names_id.index()].sh_size.set(order, names_size as $word);
            let added = &mut sections[usize::from(count)];
            added.sh_name.set(order, old_names.len() as u32);
            added.sh_type.set(order, abi::SHT_PROGBITS);
            added.sh_offset.set(order, start as $word);
            added.sh_size.set(order, (names_at - start) as $word);
            added.sh_addralign.set(order, 1);
            header.e_shoff.set(order, headers_at as $word);
            header.e_shnum.set(order, count + 1);
            tail.extend(table);
        }};
    }
    match elf.header().encoding.class {
        Class::Elf32 => add_header!(FileHeader32, SectionHeader32, u32),
        Class::Elf64 => add_header!(FileHeader64, SectionHeader64, u64),
    }
    // The header must not point at the tail until the file system has taken that.
    file.write_all(&tail)
        .and_then(|()| confirm_written(&*file))
        .and_then(|()| file.write_all_at(&file_header, 0))
        .and_then(|()| confirm_written(&*file))
        .cannot("write", elf.path())
}
