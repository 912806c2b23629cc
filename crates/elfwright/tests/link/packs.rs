//! The formats that a reproducer comes in.

use testkit::Text;

use crate::Project;

fn with_case() -> Project {
    let project = Project::new();
    project.sh("gcc -fPIC -c one.c; ln -s one.o link.o; record -- ld -shared link.o -o one.so
        elfwright link extract ../links -o suite");
    project
}

#[test]
fn a_pack_is_what_its_name_says() {
    with_case().sh(
        r#"for pair in tar:cat tar.gz:'gzip -d' tgz:'gzip -d' tar.xz:'xz -d' tar.lz4:'lz4 -d' \
            tar.zst:'zstd -d --format=zstd' repro:'zstd -d'; do
            name=out.${pair%:*}; elfwright link pack suite/one.so -o $name
            ${pair#*:} < $name > plain.tar; cmp plain.tar out.tar
            elfwright link replay --check $name
        done
        elfwright link pack ../links -o out.zip; unzip -q out.zip; diff -r --no-dereference repro suite/one.so
        elfwright link replay --check out.zip"#,
    );
}

#[test]
fn a_format_or_level_that_cannot_be_written_is_refused() {
    let project = with_case();
    project.fails("elfwright link pack suite -o out.tar.bz2").has("end the name in .tar,");
    project.fails("elfwright link pack suite -o out.tar.gz --level 19").has("from 1 to 9");
    project.sh("test ! -e out.tar.bz2 -a ! -e out.tar.gz");
}

#[test]
fn what_other_archivers_make_of_a_case_is_read() {
    with_case().sh(
        "tar czf a.tar.gz -C suite one.so; tar cJf b.tar.xz -C suite one.so; zip -q c.zip a.tar.gz
        (cd suite; zip -qry ../d.zip one.so; cd one.so; zip -qrD ../../e.zip .)
        for source in a.tar.gz b.tar.xz c.zip d.zip e.zip; do elfwright link replay --check $source; done
        ld.lld -shared one.o -o by-lld --reproduce=lld.tar; zip -q lld.zip lld.tar
        elfwright link replay lld.zip -o again; cmp again by-lld",
    );
}

#[test]
fn a_flipped_byte_or_a_cut_is_refused() {
    let project = with_case();
    for name in ["good.tar.gz", "good.tar.xz", "good.zip"] {
        project.sh(format!("elfwright link pack suite -o {name}"));
        let good = project.0.read(format!("my src/{name}"));
        let mut flipped = good.clone();
        flipped[200] ^= 1;
        for bad in [flipped, good[..good.len() - 30].to_vec()] {
            project.write("bad", bad);
            project.fails("elfwright link extract bad -o out").has("bad: damaged reproducer");
        }
    }
}

#[test]
fn a_pack_of_a_damaged_recording_blames_the_recording_and_writes_nothing() {
    let project = with_case();
    project.sh(r#"truncate -s -9 "$(ls -S ../links/files/*.lz4 | head -1)""#);
    for name in ["out.tar.zst", "out.zip"] {
        project.fails(format!("elfwright link pack ../links -o {name}")).has("links: damaged");
        project.sh(format!("test ! -e {name}"));
    }
}
