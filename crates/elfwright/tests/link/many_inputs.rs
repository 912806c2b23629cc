//! Links of many small objects, which a recording stores in bundles.

use testkit::Text;

use crate::Project;

/// 600 objects that differ, and `link`, which links them.
fn with_objects() -> Project {
    let project = Project::new();
    project.sh("echo 'int f_____(void) { return 1; }' | gcc -xc -c - -o pattern");
    let pattern = project.0.read("my src/pattern");
    let at = pattern.windows(5).position(|bytes| bytes == b"_____").unwrap();
    for number in 0..600 {
        let mut object = pattern.clone();
        object[at..at + 5].copy_from_slice(format!("{number:05}").as_bytes());
        project.write(&format!("{number}.o"), object);
    }
    project
}

#[test]
fn they_take_few_files_and_a_change_to_one_adds_little() {
    let counts = with_objects().sh("record -- ld -shared *.o -o all.so; ls ../links/files | wc -l
        gcc -c one.c -o 300.o; record --embed -- ld -shared *.o -o all.so; ls ../links/files | wc -l
        elfwright link replay --check all.so >&2; ld -shared *.o -o all.so; replays_identically all.so");
    let counts: Vec<u32> = counts.lines().map(|count| count.parse().unwrap()).collect();
    assert!(counts[0] < 20 && (1..=2).contains(&(counts[1] - counts[0])), "{counts:?}");
}

#[test]
fn one_private_object_closes_the_bundles() {
    let open = with_objects()
        .sh("chmod 600 7.o; record -- ld -shared *.o -o all.so; find ../links/{files,links} -type f -perm /044");
    assert_eq!(open, "");
}

#[test]
fn a_damaged_bundle_is_refused() {
    with_objects()
        .fails("record -- ld -shared *.o -o all.so; truncate -s -9 $(ls ../links/files/*.bundle | sed -n 1p)
            elfwright link extract ../links -o suite")
        .has("damaged reproducer");
}

#[test]
fn a_recording_of_version_1_opens_and_is_added_to() {
    let version =
        Project::new().sh("record -- gcc hello.c -o old; echo 1 > ../links/elfwright-recording
        elfwright link replay --check ../links >&2; record -- gcc hello.c -o new
        cat ../links/elfwright-recording; replays_identically old new");
    assert_eq!(version, "2\n");
}
