#!/usr/bin/env bash
# Objects that have every finding: with DWARF, and as little but code.
set -euo pipefail
source='
static long (*comm)(void *, int) = (void *)16, (*tail_call)(void *, void *, int) = (void *)12;
static long (*loop)(int, void *, void *, int) = (void *)181, (*later)(void *, void *) = (void *)170;
const volatile int is_on;
char global[8];
int missing(void);
static long body(int index, char *text) { return comm(text, 24) + text[index & 7]; }
static __attribute__((noinline)) int leave(void *ctx, int n) { return n ? leave(ctx, n - 1) * n % 7 : tail_call(ctx, global, 0); }
__attribute__((section("kprobe/x"))) int entry(long *ctx) {
    struct { long first; union { int second; }; char rest[2][120]; } copy;
    char text[16];
    comm(&copy, sizeof(copy) * SCALE);
    for (int i = 0; i < ctx[1] && i < 9; i++) text[i] = ctx[2] >> i;
    if (is_on) comm(global, ctx[0] & 31);
    return loop(3, body, text, 0) + later(ctx, body) + leave(ctx, copy.second) + comm(text, 32) + missing();
}
__attribute__((section("socket"))) int large(void) { struct { int a, b[150]; } big; comm(&big, sizeof(big)); return big.a; }'
compile() { clang-22 -xc - -O2 -mllvm -bpf-stack-size=4096 -c "$@" <<<"$source"; }
compile -target bpfel -DSCALE=1 -mcpu=v4 -o code-v4.o
compile -target bpfeb -DSCALE=3 -mcpu=v1 -o code-big-endian.o
for version in 4 5; do
  compile -target bpfel -DSCALE=1 -gdwarf-$version -o dwarf-$version.o
done
llvm-objcopy-22 -R .BTF.ext -R .rel.BTF.ext -R .BTF -R .rel.BTF dwarf-5.o
objcopy -I binary -O elf64-x86-64 code-v4.o embedded.o
