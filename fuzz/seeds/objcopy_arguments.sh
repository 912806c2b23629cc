#!/usr/bin/env bash
# Command lines with each kind of value, on an object and on a program.
set -euo pipefail
as -o object <<<'.globl f; f: call g; g: .L1: ret; .data; d: .quad f; .bss; .zero 8; .section .debug_str; .zero 64'
ld -e f -n --no-warn-rwx-segments object -o program
number=0
while IFS='|' read -r line list; do
  for file in object program; do
    { printf '%s\0%b\0' "${line// /$'\n'}" "$list" && cat $file; } >"$file-$((number++))"
  done
done <<'END'
-gp --strip-unn -R .d* --keep-section=!.da[s-u]a -o out|
@list in|-w -K 'f*' "-N" g\\ h --weaken @other
--keep-global-symbols=list --strip-symbols=list --set-symbols-visibility=list=hidden|f # one\r\ng\n
--redefine-syms=list --prefix-symbols=p --regex -L (f+)[a-z]{2}|f h\ng i\n
--add-symbol=n=.text:0x10,weak,function,before=f --add-section=.note.n=list --verify-note-sections|text
--update-section=.data=list --add-gnu-debuglink=list --dump-section=.text=out|more than before
--rename-section=.data=.d,alloc,load,readonly --set-section-flags=.bss=contents --prefix-sections=p|
--set-section-alignment=.text=64 --set-section-type=.data=7 --remove-note=3 --merge-notes|
--change-section-lma=.data+010 --change-section-vma=.text=0x100 --change-addresses=-16 --set-start=1|
--interleave=4 --byte=1 --interleave-width=2 --reverse-bytes=2 --gap-fill=0xff|
-O elf32-x86-64 --compress-debug-sections=zlib-gnu --compress-sections=.debug*=zstd|
--only-keep-debug -j .text --extract-symbol --strip-section-headers -x|
END
rm object program
