//! Publishing from packages.

use testkit::Text;

use crate::world::World;

/// Each function packs the folder `$1` as the file `$2`.
const PACKERS: &str = r#"
    deb() {
        mkdir -p $1/DEBIAN
        printf 'Package: p\nVersion: 1\nArchitecture: all\nMaintainer: p\nDescription: p\n' > $1/DEBIAN/control
        dpkg-deb "${@:3}" -b $1 $2 >&2; rm -r $1/DEBIAN
    }
    rpm() {
        printf '%s\n' 'Name: p' 'Version: 1' 'Release: 1' 'License: MIT' 'Summary: p' 'AutoReqProv: no' \
            %description %install "cp -a $PWD/$1/. %buildroot" %files '/*' > p.spec
        rpmbuild --quiet -bb p.spec -D "_topdir $PWD/top" -D "_rpmdir $PWD" -D "_rpmfilename $2" \
            -D "_dbpath $PWD/top" -D '__os_install_post %nil' -D '_build_id_links none' \
            -D "_binary_payload ${3:-w1.zstdio}" >&2
    }
"#;

/// `bin/` has two stripped programs, `dbg/` their debug files, and `dwz/` what those share.
fn with_three_trees() -> World {
    let w = World::folder();
    w.sh("mkdir -p bin/usr/bin dwz/usr/lib/debug/.dwz; cd bin/usr/bin
          gcc -g -O1 ../../../prog.c -o a; gcc -g -O1 -no-pie ../../../prog.c -o b; cp a ../../../orig
          dwz -m ../../../dwz/usr/lib/debug/.dwz/p -M /usr/lib/debug/.dwz/p a b
          ln a twin; ln -s a link; echo text > $'caf\\xc3\\xa9'; cd ../../..
          elfwright split bin --debug-dir dbg/usr/lib/debug");
    w
}

#[track_caller]
fn assert_store_serves_orig(w: &World) {
    let found =
        w.sh("strip orig -o bare; elfwright symbolize bare --store store $(address_of orig main)");
    found.has("main at").has("prog.c:4").lacks("why:");
}

#[test]
fn every_format_stores_what_its_unpacked_files_would() {
    let w = with_three_trees();
    w.sh("mkdir all; cp -a bin/. dbg/. dwz/. all; publish all --executables; mv store expected");
    for pack in [
        "deb all p.deb -Zxz",
        "deb all p.ddeb -Zzstd",
        "deb all p.deb -Zgzip",
        "deb all p.deb -Znone",
        "rpm all p.rpm",
        "rpm all p.rpm w1.xzdio",
        "rpm all p.rpm w1.gzdio",
        "tar -cf p.tar --format=v7 all",
        "tar -caf p.tar.gz --format=pax all",
        "tar -caf p.tar.bz2 all",
        "tar -caf p.tar.zst --sparse all",
        "tar -cJf p.unusual all",
        "zip -qry p.whl all",
    ] {
        w.sh(format!(
            "{PACKERS} rm -rf store p.*; {pack}; rm -f p.spec
             publish p.* --executables; diff -r {{expected,store}}/blobs"
        ));
    }
    w.sh("publish p.whl --executables").has("published 0 files");
    assert_store_serves_orig(&w);
}

#[test]
fn parts_are_matched_across_the_packages_of_a_folder() {
    let w = with_three_trees();
    w.sh(format!(
        "{PACKERS} mkdir pool; deb bin pool/a.deb; rpm dbg pool/b.rpm; tar -czf pool/C.TGZ dwz
         tar -cf pool/doc.tar prog.c; rm -r bin dbg dwz"
    ));
    w.fails("publish pool/b.rpm --keep lines").has("pool/b.rpm/usr/lib/debug").has("incomplete");
    w.sh("publish pool --keep lines").has("published 2 files").has("without ELF files (1)");
    w.sh("publish pool/{a.deb,b.rpm,C.TGZ} --keep lines");
    assert_store_serves_orig(&w);
}

#[test]
fn split_dwarf_and_compressed_modules_are_found_in_packages() {
    for pack in ["mv *.dwo side", "dwp -e app/prog -o side/prog.dwp; rm *.dwo"] {
        let w = World::folder();
        w.sh(format!(
            "mkdir app side; gcc -g -gdwarf-4 -gsplit-dwarf -c prog.c; gcc prog.o -o app/prog
             cp app/prog orig; {pack}; objcopy --only-keep-debug orig side/1234.debug; strip app/prog
             gcc -g -c free.c; ld -r --build-id free.o -o app/m.ko; xz app/m.ko
             tar -cf app.tar app; tar -cf side.tar side; rm -r app side"
        ));
        w.sh("publish app.tar side.tar").has("2 debug files");
        assert_store_serves_orig(&w);
    }
}

#[test]
fn nothing_is_written_to_a_path_that_a_package_names() {
    let w = World::folder();
    w.sh(r#"mkdir work; tar -cPf work/p.tar --transform "s,^prog,$PWD/absolute,;s,^orig,../climbed," prog orig
            cd work; TMPDIR=$PWD publish p.tar; test "$(ls -A)" = p.tar
            test ! -e ../absolute; test ! -e ../climbed"#);
}

#[test]
fn a_private_package_gives_private_blobs() {
    let w = World::folder();
    w.sh("tar -cf p.tar prog; chmod 600 p.tar; publish p.tar");
    assert_eq!(w.sh("find store/blobs -type f -printf %m"), "600600", "with its index");
}

#[test]
fn nothing_of_a_damaged_package_is_stored() {
    let w = World::folder();
    w.sh(format!(
        "{PACKERS} mkdir tree pool; cp prog free.c tree; deb tree p.deb; rpm tree p.rpm
         tar -czf p.tgz tree; zip -qr0 p.zip tree
         for name in p.deb p.rpm p.tgz p.zip; do head -c -5 $name > pool/$name; done
         sed s/hidden_helper/hidden_hamper/ p.zip > pool/crc.zip; echo '<html>' > pool/page.deb"
    ));
    w.exits(1, "publish pool").stdout.has("failed on 6 files");
    w.sh("test ! -e store/builds");
}

#[test]
fn damage_that_the_compression_lets_through_is_found_by_the_digests() {
    let w = World::folder();
    w.sh(format!(
        "{PACKERS} mkdir -p tree/DEBIAN good bad; cp prog tree; (cd tree; md5sum prog > DEBIAN/md5sums)
         deb tree good/plain.deb -Znone; rpm tree p.rpm w.ufdio; mv p.rpm good
         for name in plain.deb p.rpm; do sed s/hidden_helper/hidden_hamper/ good/$name > bad/$name; done
         for kind in good bad; do
             ar x $kind/plain.deb; zstd -qf --no-check data.tar
             ar rcS $kind/zstd.deb debian-binary control.tar data.tar.zst
         done
         command rpm -K --dbpath $PWD/top good/p.rpm; ! command rpm -K --dbpath $PWD/top bad/p.rpm"
    ));
    let run = w.exits(1, "publish bad");
    run.stdout.has("failed on 3 files");
    assert_eq!(run.stderr.matches("differs from the digest").count(), 3);
    w.sh("test ! -e store/builds; publish good").has("1 debug file");
}

#[test]
fn lines_are_kept_of_a_file_with_large_sections() {
    let w = World::folder();
    w.sh("seq 9000 | sed 's/.*/int variable_&;/' >> prog.c; gcc -g prog.c -o orig; tar -cf p.tar orig
          publish p.tar --keep lines");
    assert_store_serves_orig(&w);
}

#[test]
fn a_package_that_inflates_too_far_is_refused() {
    let w = World::folder();
    // Only its header is there, so reading on would be another error.
    w.sh("truncate -s 5G huge; { tar -c prog huge || true; } | head -c 99999 | gzip > bomb.tgz");
    w.fails("publish bomb.tgz").has("limit of 1024 MiB").has("--max-unpacked");
    w.sh("head -c 3M /dev/zero > zeros; zip -q p.zip prog zeros");
    w.fails("publish p.zip --max-unpacked 2MiB").has("limit of 2 MiB");
    w.sh("test ! -e store/builds; publish p.zip");
}

#[test]
fn a_named_input_that_gives_nothing_is_an_error() {
    let w = World::folder();
    w.sh("mkdir empty tree; gcc -s -O3 prog.c -o bare; gcc -c prog.c; ar rc lib.a prog.o
          tar -cf text.tar prog.c; tar -cf bare.tar bare; cp prog prog.c text.tar tree");
    for input in ["prog.c", "prog.o", "lib.a", "bare", "empty", "text.tar", "bare.tar"] {
        w.fails(format!("publish prog {input}")).has(format!("{input}: it"));
    }
    w.sh(
        "ln -s prog link; ln -s tree other; mkdir twins; ln prog twins/twin; strip prog -o stripped
          publish tree ./tree other link twins prog; publish stripped",
    );
}

#[test]
#[ignore = "rpmbuild takes half a minute to pack 4 GiB"]
fn an_rpm_with_a_file_of_4_gib_has_short_headers() {
    let w = with_three_trees();
    w.sh(format!(
        "{PACKERS} mkdir all; cp -a bin/. dbg/. dwz/. all; truncate -s 4G all/huge; rpm all p.rpm
         publish all --executables; mv store expected
         publish p.rpm --executables --max-unpacked 5GiB; diff -r {{expected,store}}/blobs"
    ));
}
