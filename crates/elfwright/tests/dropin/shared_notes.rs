//! Note sections that overlap, as postject leaves them in a Node single executable.

use object::{LittleEndian, elf, pod};
use testkit::{Sandbox, Text};

use crate::common::{Questions, built_by};

type SectionHeader = elf::SectionHeader64<LittleEndian>;

/// How the added headers describe the notes.
#[derive(Clone, Copy, Debug)]
enum Kind {
    /// Allocated and within a segment, but with no address, as postject has them.
    WithoutAddress,
    WithAddress,
    NotLoaded,
}

const KINDS: [Kind; 3] = [Kind::WithoutAddress, Kind::WithAddress, Kind::NotLoaded];
const NOTE_SIZE: u64 = 16;

/// A program with four notes in `.note.all`, and two unnamed sections that each cover some of them.
fn with_overlapping_notes(kind: Kind) -> Sandbox {
    let flags = if let Kind::NotLoaded = kind { "" } else { "a" };
    let s = built_by(&format!(
        r#"echo '.section .note.all,"{flags}",@note; .balign 4; .rept 4; .long 4, 0, 7; .asciz "Own"; .endr' > notes.s
           gcc -g -O1 -Wa,--noexecstack prog.c notes.s -o prog"#
    ));
    let mut file = s.read("prog");
    let (header, _) = pod::from_bytes::<elf::FileHeader64<LittleEndian>>(&file).unwrap();
    let table = &file[header.e_shoff.get(LittleEndian) as usize..];
    let count = header.e_shnum.get(LittleEndian);
    let mut sections =
        pod::slice_from_bytes::<SectionHeader>(table, count.into()).unwrap().0.to_vec();
    let is_ours = |section: &&SectionHeader| {
        section.sh_type.get(LittleEndian) == elf::SHT_NOTE
            && section.sh_size.get(LittleEndian) == 4 * NOTE_SIZE
    };
    let all = *sections.iter().find(is_ours).unwrap();
    for (first, notes) in [(1, 2), (2, 1)] {
        let mut part = all;
        let address = match kind {
            Kind::WithAddress => all.sh_addr.get(LittleEndian) + first * NOTE_SIZE,
            _ => 0,
        };
        part.sh_name.set(LittleEndian, 0);
        part.sh_addr.set(LittleEndian, address);
        part.sh_offset.set(LittleEndian, all.sh_offset.get(LittleEndian) + first * NOTE_SIZE);
        part.sh_size.set(LittleEndian, notes * NOTE_SIZE);
        sections.push(part);
    }
    // The table is the last thing in the file, so it can grow.
    file.extend(pod::bytes_of_slice(&sections[count.into()..]));
    let (header, _) = pod::from_bytes_mut::<elf::FileHeader64<LittleEndian>>(&mut file).unwrap();
    header.e_shnum.set(LittleEndian, count + 2);
    s.write("prog", &file);
    s.write("orig", &file);
    s
}

fn notes(s: &Sandbox, file: &str) -> String {
    s.sh(format!("readelf -n {file} | grep -cw Own"))
}

#[test]
fn reading_verbs_take_them() {
    let s = with_overlapping_notes(Kind::WithoutAddress);
    s.sh("elfwright inspect prog; elfwright publish prog --store store");
    s.sh("elfwright addr2line -e prog $(nm prog | awk '/ main$/ { print $1 }')").has("prog.c");
}

#[test]
fn a_split_merges_exactly() {
    for kind in KINDS {
        let s = with_overlapping_notes(kind);
        s.sh("elfwright split prog; ./prog; elfwright compress --to zstd prog.debug");
        assert_eq!(notes(&s, "prog.debug"), "7\n", "{kind:?}");
        s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
        s.sh("elfwright merge prog prog.debug -o merged; cmp merged orig");
    }
}

#[test]
fn edits_keep_every_note() {
    for kind in KINDS {
        let s = with_overlapping_notes(kind);
        for flags in ["-S", "--compress-debug-sections", "-R .eh_frame_hdr"] {
            s.sh(format!("elfwright objcopy {flags} prog out; ./out"));
            assert_eq!(notes(&s, "out"), "7\n", "{kind:?} {flags}");
        }
        s.sh("elfwright objcopy -R .note.all prog out; ./out");
        assert_eq!(notes(&s, "out"), "3\n", "{kind:?}");
    }
}

#[test]
fn an_update_that_would_change_a_neighbour_is_refused() {
    let s = with_overlapping_notes(Kind::WithAddress);
    s.fails("head -c 64 /dev/zero > new; elfwright objcopy --update-section .note.all=new prog")
        .has("shares bytes");
}
