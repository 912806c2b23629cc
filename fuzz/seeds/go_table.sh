#!/usr/bin/env bash
# The smallest real table has 250 KB, so this spells out one function with one inlined call.
set -euo pipefail
table() {
  cat <<END
.text; .globl _start; _start: .fill 16, 1, 0x90
.section .go.buildinfo, "aw"; .quad 0
.section $1, "aw"; .balign 8
head: .long 0xfffffff1; .byte 0, 0, 1, 8
  .quad 1, 1, _start, names - head, units - head, files - head, values - head, functions - head
names: .asciz "outer"; callee: .asciz "inner"
units: .long 0
files: .asciz "main.go"
values: .byte 0; file: .byte 2, 16, 0; line: .byte 20, 8, 4, 8, 0; call: .byte 0, 8, 2, 8, 0
.balign 8
functions: .long 0, record - functions, 16
record: .long 0, 0, 0, 0, 0, file - values, line - values, 3, 0, 7; .byte 0, 0, 0, 4
  .long 0, 0, call - values, -1, -1, -1, 0
end:
.data; .balign 8
  .quad head, names; .fill 11, 8, 0; .quad functions, end - functions; .fill 7, 8, 0
  .quad _start; .fill 17, 8, 0; .quad tree
tree: .long 0, callee - names, 2, 3
END
}
for section in .gopclntab .data.rel.ro; do
  table $section | clang-22 -xassembler - -nostdlib -shared -s -fuse-ld=lld \
    -Wl,-Bsymbolic,-e,_start,-z,max-page-size=16 -o "in$section"
done
llvm-objcopy-22 --strip-sections in.data.rel.ro headless
