//! Archives that are damaged, too large, or reach outside their folder.

use tar::{Builder, EntryType, Header};
use testkit::Text;

use crate::Project;

/// A name, a type, and the target of a link or the content of a file.
type Entry<'a> = (&'a str, EntryType, &'a str);

/// A reproducer with `entries` after its first two. Names are not checked.
fn tar_with(entries: &[Entry]) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    let start = [
        ("r/response.txt", EntryType::Regular, "-o app\n"),
        ("r/version.txt", EntryType::Regular, "LLD"),
    ];
    for &(name, kind, text) in start.iter().chain(entries) {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        let content = if kind.is_file() { text } else { "" };
        if !kind.is_file() {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn nothing_is_written_outside_the_target() {
    use EntryType::{Fifo, Link, Regular, Symlink};
    let project = Project::new();
    let outside = project.0.path("my src/out");
    let (outside, absolute) = (outside.to_str().unwrap(), format!("{}/file", outside.display()));
    let attempts: [&[Entry]; 8] = [
        &[("r/../../out/file", Regular, "x")],
        &[(&absolute, Regular, "x")],
        &[("r/link", Symlink, outside), ("r/link/file", Regular, "x")],
        &[("r/link", Symlink, "../../out"), ("r/link/file", Regular, "x")],
        &[("r/a/up", Symlink, ".."), ("r/link", Symlink, "a/up/../../out")],
        &[("r/a/up", Symlink, ".."), ("r/a/up/link", Symlink, "../..")],
        &[("r/link", Link, "r/../../hello.c")],
        &[("r/pipe", Fifo, "x")],
    ];
    for entries in attempts {
        project.write("bad.tar", tar_with(entries));
        project.fails("mkdir -p out; elfwright link extract bad.tar -o suite");
        assert_eq!(project.sh("find out suite -mindepth 1"), "", "{entries:?}");
    }
}

#[test]
fn a_cut_or_a_flipped_byte_is_refused_and_leaves_nothing() {
    let project = Project::new();
    project.sh("record --embed -- gcc hello.c -o app; elfwright link pack app -o good.zst
        zstd -q -d good.zst -o good.tar; objcopy --dump-section .lld_repro=good.lz4 app");
    for name in ["good.zst", "good.lz4", "good.tar"] {
        let good = project.0.read(format!("my src/{name}"));
        let mut flipped = good.clone();
        flipped[if name == "good.tar" { 0 } else { good.len() / 2 }] ^= 1;
        let cuts = [600, good.len() / 2, good.len() - 1024].map(|len| good[..len].to_vec());
        for bad in cuts.into_iter().chain([flipped]) {
            project.write("bad", bad);
            project
                .fails("mkdir -p suite; elfwright link extract bad -o suite")
                .has("bad: damaged reproducer");
            project.fails("elfwright link pack bad -o packed").has("bad: damaged reproducer");
            assert_eq!(project.sh("ls -A suite"), "");
        }
    }
}

#[test]
fn a_recording_that_lost_a_file_is_refused() {
    Project::new()
        .fails("record -- gcc hello.c; rm $(ls ../links/files/* | sed -n 1p); elfwright link extract ../links -o suite")
        .has("damaged reproducer")
        .has("No such file");
}

#[test]
fn an_absurd_size_is_refused_before_it_is_read() {
    let project = Project::new();
    let claiming = |kind, size| {
        let mut header = Header::new_gnu();
        header.set_path("r/huge").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        let start = tar_with(&[]);
        [&start[..start.len() - 1024], header.as_bytes(), &vec![0; 4 << 20]].concat()
    };
    project.write("file.tar", claiming(EntryType::Regular, 1 << 50));
    project.write("name.tar", claiming(EntryType::GNULongName, 1 << 40));
    project.write("small.tar", tar_with(&[]));
    project.fails("elfwright link extract file.tar -o suite").has("too large").has("--max-size");
    project.fails("elfwright link extract name.tar -o suite").has("over 1 MiB between two files");
    project.fails("elfwright link extract small.tar --max-size 5 -o suite").has("too large");
}

#[test]
fn a_newer_format_is_named() {
    let project = Project::new();
    project.write("case/elfwright.json", "{\"format\": 2}");
    project.fails("elfwright link list case").has("format version 2 needs a newer elfwright");
}
