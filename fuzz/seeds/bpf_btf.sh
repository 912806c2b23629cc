#!/usr/bin/env bash
# Every kind of type, externs, lines and a CO-RE relocation, from the oldest and the newest clang.
set -euo pipefail
source='
extern int kfunc(void) __attribute__((section(".ksyms")));
int elsewhere(void);
typedef struct { enum { A } a; enum { B = 1L << 40 } b; union { float f; } u; int bits : 3; } Mixed;
struct file { const volatile char name[4]; struct hidden *restrict next; } __attribute__((preserve_access_index));
Mixed mixed __attribute__((btf_decl_tag("tag")));
int __attribute__((btf_type_tag("user"))) *pointer;
__attribute__((section("socket"))) int entry(struct file *file) {
    kfunc();
    elsewhere();
    return file->name[1];
}'
for clang in clang-14 clang-22; do
  "$clang" -xc - -target bpfel -O2 -g -c -o - <<<"$source" |
    llvm-objcopy-22 --dump-section .BTF=types --dump-section .BTF.ext=extension - rest
  cat types extension >"$clang"
  rm types extension rest
done
