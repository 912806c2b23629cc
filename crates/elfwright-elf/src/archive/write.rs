//! GNU's archive format: the symbol index, the table of long names, then the members.

use object::archive::{Header, MAGIC, TERMINATOR};

use super::{Archive, Member, Stamps};
use crate::{Data, Error, Plan, Printable, Result};

pub(super) const HEADER_SIZE: u64 = size_of::<Header>() as u64;
const MEMBER_MODE: &str = "644";

pub(super) fn lay_out(archive: &Archive, stamps: Stamps, plan: &mut Plan) -> Result<()> {
    let mut long_names = Vec::new();
    let mut entries = Vec::new();
    for member in &archive.members {
        entries.push((member_header(member, stamps, &mut long_names)?, member.data.clone()));
    }
    if !long_names.is_empty() {
        long_names.resize(long_names.len().next_multiple_of(2), b'\n');
        let header = Header { name: field("//")?, ..blank()? };
        entries.insert(0, (header, long_names.into()));
    }
    if archive.has_index {
        entries.insert(0, index(&archive.members, &entries)?);
    }

    plan.append(MAGIC.to_vec());
    for (header, data) in entries {
        let len = data.len();
        plan.append(object::bytes_of(&Header { size: field(len.to_string())?, ..header }).to_vec());
        plan.append(data);
        plan.append(Data::repeat(b'\n', len % 2));
    }
    Ok(())
}

pub(super) fn has_stamps(member: &Member, stamps: Stamps) -> bool {
    let Header { date, uid, gid, mode, .. } = &member.header;
    let fields = [&date[..], uid, gid, mode].map(<[u8]>::trim_ascii_end);
    stamps == Stamps::Kept || fields == ["0", "0", "0", MEMBER_MODE].map(str::as_bytes)
}

fn member_header(member: &Member, stamps: Stamps, long_names: &mut Vec<u8>) -> Result<Header> {
    let is_reserved = matches!(&member.name[..], b"" | b"/" | b"//" | b"/SYM64/")
        || member.name.starts_with(b"__.SYMDEF");
    if is_reserved || memchr::memchr2(b'\n', 0, &member.name).is_some() {
        let name = Printable(&member.name);
        return Err(Error::malformed(format!("a member cannot have the name '{name}'")));
    }
    let name = if member.has_short_name {
        // Go's archives have no slash after a name, and its linker allows none.
        member.header.name
    } else if member.name.len() < member.header.name.len() && !member.name.contains(&b'/') {
        field([&member.name[..], b"/"].concat())?
    } else {
        let offset = long_names.len();
        long_names.extend(member.name.iter().chain(b"/\n"));
        field(format!("/{offset}"))?
    };
    match stamps {
        Stamps::Deterministic => stamped(name, MEMBER_MODE),
        Stamps::Kept => Ok(Header { name, ..member.header }),
    }
}

/// `following` are the entries after the index, which end with those of `members`.
fn index(members: &[Member], following: &[(Header, Data)]) -> Result<(Header, Data)> {
    let stored_size = |len: u64| HEADER_SIZE + len.next_multiple_of(2);
    let count_of = |member: &Member| memchr::memchr_iter(0, &member.symbols).count() as u64;
    let count: u64 = members.iter().map(count_of).sum();
    let names: Vec<u8> =
        members.iter().map(|member| &member.symbols[..]).collect::<Vec<_>>().concat();
    let first_entry =
        |width: u64| MAGIC.len() as u64 + stored_size((count + 1) * width + names.len() as u64);
    let rest: u64 = following.iter().map(|(_, data)| stored_size(data.len())).sum();
    // Offsets are 4 bytes wide, unless the archive passes 4 GiB.
    let (name, width) =
        if first_entry(4) + rest <= u32::MAX.into() { ("/", 4) } else { ("/SYM64/", 8) };

    let mut bytes = Vec::new();
    let mut push = |number: u64| bytes.extend(&number.to_be_bytes()[8 - width as usize..]);
    push(count);
    // The table of long names, if there is one, comes between the index and the members.
    let tables = &following[..following.len() - members.len()];
    let mut offset = first_entry(width);
    offset += tables.iter().map(|(_, data)| stored_size(data.len())).sum::<u64>();
    for member in members {
        for _ in 0..count_of(member) {
            push(offset);
        }
        offset += stored_size(member.data.len());
    }
    bytes.extend(names);
    bytes.resize(bytes.len().next_multiple_of(2), 0);
    Ok((stamped(field(name)?, "0")?, bytes.into()))
}

fn blank() -> Result<Header> {
    let (name, date, uid, gid, mode, size) =
        (field("")?, field("")?, field("")?, field("")?, field("")?, field("")?);
    Ok(Header { name, date, uid, gid, mode, size, terminator: TERMINATOR })
}

fn stamped(name: [u8; 16], mode: &str) -> Result<Header> {
    Ok(Header {
        name,
        date: field("0")?,
        uid: field("0")?,
        gid: field("0")?,
        mode: field(mode)?,
        ..blank()?
    })
}

fn field<const N: usize>(text: impl AsRef<[u8]>) -> Result<[u8; N]> {
    let (text, mut field) = (text.as_ref(), [b' '; N]);
    let slot = field
        .get_mut(..text.len())
        .ok_or_else(|| Error::unsupported("a member is too large for an archive"))?;
    slot.copy_from_slice(text);
    Ok(field)
}
