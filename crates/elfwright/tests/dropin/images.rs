//! Binary, Intel HEX, S-record and Verilog images, against GNU's bytes.

use testkit::{Sandbox, Text};

use crate::common::built_by;
use crate::summary::summary;

/// Firmware whose data runs in RAM and is loaded after the code, from `rom` on.
fn firmware(target: &str, rom: u32) -> Sandbox {
    built_by(&format!(
        "echo 'const char big[70001] = \"first\";' >> free.c
         echo 'ENTRY(_start) SECTIONS {{ . = {rom}; .text : {{ *(.text*) }} . += 0x2345; .rodata : {{ *(.rodata*) }}
               .data 0x20000000 : AT(LOADADDR(.rodata) + SIZEOF(.rodata) + 7) {{ *(.data* .sdata*) }}
               .bss : {{ *(.bss*) }} /DISCARD/ : {{ *(.ARM.exidx* .eh_frame) }} }}' > rom.ld
         clang-22 --target={target} -g -O1 -fno-pic -c free.c; {target}-ld -T rom.ld free.o -o prog"
    ))
}

fn assert_same_bytes(s: &Sandbox, gnu: &str, flags: &str, input: &str) {
    s.sh(format!("{gnu} {flags} {input} out; mv out gnu; elfwright objcopy {flags} {input} out; cmp gnu out; test -s out"));
}

#[test]
fn every_image_format_has_gnus_bytes() {
    for (target, rom) in [
        ("arm-linux-gnueabihf", 0),
        ("arm-linux-gnueabihf", 0xf_8000),
        ("powerpc-linux-gnu", 0x800_fff8),
    ] {
        let s = firmware(target, rom);
        let pad = format!("--gap-fill=0xff --pad-to={}", rom + 0x18000);
        let variants = [
            "",
            "-S -R .comment -R .note",
            "--gap-fill 0xff",
            &pad,
            "--only-section=.text --only-section=.data",
            "--change-section-lma .data+0x1000",
            "--change-addresses 0x1000 --set-start 0x40",
            // GNU would cut an entry point that is wider than these addresses.
            "-j .comment --set-section-flags .comment=alloc,load --set-start 0x10",
            "-j .text -j .data --set-section-flags .data=alloc",
            "-j .text --reverse-bytes=4",
            "-j .text -i 4 -b 2 --interleave-width=2",
        ];
        for format in ["binary", "ihex", "srec", "srec --srec-len 21 --srec-forceS3", "verilog"] {
            for flags in variants {
                assert_same_bytes(
                    &s,
                    &format!("{target}-objcopy"),
                    &format!("-O {format} {flags}"),
                    "prog",
                );
            }
        }
    }
}

#[test]
fn s_records_are_wide_enough_for_the_entry_point() {
    let s = firmware("arm-linux-gnueabihf", 0);
    s.sh("elfwright objcopy -O srec -j .text --set-start 0x8000123 prog out; objdump -f out")
        .has("start address 0x08000123");
}

#[test]
fn conda_verilog_words_have_the_newest_gnus_bytes() {
    let s = built_by("gcc -O1 -nostdlib -static free.c -o prog");
    for width in [2, 4, 8] {
        let flags = format!("-O verilog -j .text -j .data --verilog-data-width={width}");
        assert_same_bytes(&s, "$TOOLS/peers/bin/*-objcopy", &flags, "prog");
    }
}

#[test]
fn images_convert_to_each_other() {
    let s = firmware("arm-linux-gnueabihf", 0x800_0000);
    s.sh("for format in binary ihex srec; do arm-linux-gnueabihf-objcopy -O $format prog $format; done");
    for (from, to) in [
        ("ihex", "binary"),
        ("srec", "ihex"),
        ("ihex", "srec"),
        ("binary", "ihex --change-addresses 0x4000"),
    ] {
        assert_same_bytes(&s, "objcopy", &format!("-I {from} -O {to}"), from);
    }
    s.sh(
        "for format in srec ihex; do elfwright objcopy -O binary $format out; cmp out binary; done",
    );
    s.fails("sed -i '3s/^:10/:11/' ihex; elfwright objcopy -I ihex -O binary ihex out")
        .has("ihex: line 3: the checksum is wrong");
}

#[test]
fn a_binary_input_becomes_an_object_as_with_gnu() {
    let s = built_by("printf 'embedded\\0' > my-data.txt; touch prog");
    for (gnu, flags) in [
        ("objcopy", "-O elf64-x86-64 -B i386:x86-64"),
        (
            "objcopy",
            "-O elf32-i386 --rename-section .data=.rodata,alloc,load,readonly,data,contents",
        ),
        ("mips64el-linux-gnuabi64-objcopy", "-O elf64-tradlittlemips"),
        ("s390x-linux-gnu-objcopy", "-O elf64-s390 --redefine-sym _binary_my_data_txt_start=text"),
    ] {
        s.sh(format!("{gnu} -I binary {flags} my-data.txt gnu.o; elfwright objcopy -I binary {flags} my-data.txt ours.o"));
        assert_eq!(summary(&s.read("ours.o")), summary(&s.read("gnu.o")));
    }
    s.write("user.c", "extern char _binary_my_data_txt_start[]; int main(void) { return puts(_binary_my_data_txt_start) < 0; }");
    let run = "elfwright objcopy -I binary -O elf64-x86-64 my-data.txt data.o; gcc -include stdio.h user.c data.o; ./a.out";
    assert_eq!(s.sh(run), "embedded\n");
}

#[test]
fn llvms_line_for_extracting_a_section_works() {
    let s = built_by("gcc prog.c -o prog; objcopy --add-section .lld_repro=prog.c prog");
    s.sh("elfwright objcopy -O binary --only-section=.lld_repro --set-section-flags .lld_repro=alloc prog - | cmp - prog.c");
}

#[test]
fn an_absurd_gap_is_refused() {
    let s = built_by("gcc -nostdlib -static free.c -o prog");
    s.fails("elfwright objcopy -O binary --change-section-lma .data=0xffff000000000000 prog out")
        .has("far apart");
}

#[test]
fn an_update_that_would_overwrite_the_next_section_is_refused() {
    let s = firmware("arm-linux-gnueabihf", 0);
    s.fails("head -c 70100 /dev/zero > big; elfwright objcopy --update-section .rodata=big -O binary prog out").has("would grow into .data");
}

#[test]
fn gaps_can_be_filled_in_an_elf_file() {
    let s = firmware("arm-linux-gnueabihf", 0);
    s.sh("flags='--gap-fill 0xff --pad-to 0x20000'; elfwright objcopy $flags prog filled
          arm-linux-gnueabihf-objcopy -O binary $flags prog a; arm-linux-gnueabihf-objcopy -O binary filled b; cmp a b");
}

#[test]
fn reading_stops_at_the_end_record() {
    let s = built_by("touch prog");
    let (ihex, srec) = (":020000001122CB\n:00000001FF\n", "S10500001122C7\nS9030000FC\n");
    for (format, text) in [
        ("ihex", format!("{ihex}:02000000AABB99\n")),
        ("ihex", format!("{ihex}\x1a")),
        ("ihex", ihex.replace('\n', "\r")),
        ("srec", format!("{srec}S1050000AABB95\n")),
        ("srec", format!("{srec}\x1a")),
    ] {
        s.write("image", &text);
        assert_same_bytes(&s, "objcopy", &format!("-I {format} -O binary"), "image");
    }
}

#[test]
fn an_image_without_data_is_refused() {
    let s = built_by("touch prog");
    for (format, text) in [("ihex", ""), ("ihex", ":00000001FF\n"), ("srec", ""), ("srec", "\n")] {
        s.write("image", text);
        s.fails(format!("elfwright objcopy -I {format} -O binary image out"))
            .has("no data records");
    }
    s.sh("test ! -e out");
}

#[test]
fn conda_an_image_that_is_larger_than_the_buffers_comes_back_whole() {
    let s = built_by("seq 150000 > prog");
    for format in ["ihex", "srec", "verilog"] {
        assert_same_bytes(
            &s,
            "$TOOLS/peers/bin/*-objcopy",
            &format!("-I binary -O {format}"),
            "prog",
        );
    }
    s.sh("for format in ihex srec; do
            objcopy -I binary -O $format prog text; elfwright objcopy -O binary text back; cmp back prog
          done");
}
