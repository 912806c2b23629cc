#!/usr/bin/env bash
# One small module for each rewrite, with typed and with opaque pointers.
set -euo pipefail
prelude='char licence[] __attribute__((section("license"))) = "GPL";
static long (*comm)(void *, int) = (void *)16, (*loop)(int, void *, void *, int) = (void *)181;
#define PROBE __attribute__((section("kprobe/x"))) int entry
#define RELOCATED __attribute__((preserve_access_index))'
declare -A sources=(
  [reads]='struct inode { unsigned low : 3, high : 9; char name[2][8]; } RELOCATED;
    struct file { struct inode *inode; } RELOCATED;
    __attribute__((noinline)) int high(struct inode *inode) { return inode->high; }
    PROBE(long *ctx, struct file *file) { return high(file->inode) + file->inode->name[1][2]; }'
  [memory]='PROBE(long *ctx) {
      char text[32] = {}; unsigned size = ctx[0];
      if (size < 32) __builtin_memcpy(text, (void *)ctx[1], size), __builtin_memset(text + size, 1, 32 - size);
      __builtin_memmove(text, text + 1, size > 9 ? 9 : size);
      return __builtin_memcmp(text, text + 9, size & 15); }'
  [moved]='struct file { long size; char pad[600]; } RELOCATED;
    static long body(int index, long *total) { return *total += index; }
    PROBE(long *ctx) {
      struct file copy = *(struct file *)ctx[1]; long total = 0; comm(copy.pad, 8); loop(3, body, &total, 0);
      for (int i = 0; i < total; i++) switch (copy.pad[i]) { case 1: return 4; case 9: total--; }
      return copy.size; }'
)
for name in "${!sources[@]}"; do
  for clang in clang-14 clang-22; do
    for debug in -g -g0; do
      [[ $debug == -g || $name == memory ]] || continue
      "$clang" -xc - -target bpf -O2 $debug -S -emit-llvm -o - <<<"$prelude"$'\n'"${sources[$name]}" |
        grep -v '^attributes\|^;\|^declare\|^$' >"$name-$clang$debug.ll"
    done
  done
done
