#!/usr/bin/env bash
# Small objects, programs and debug files, of both classes and byte orders.
set -euo pipefail
source='int count = 1, zero; __thread int own; int run(void) { return count + zero + own; }'
for target in x86_64-linux-gnu powerpc-linux-gnu riscv64-linux-gnu; do
  clang-22 --target=$target -xc - -O1 -g -fPIC -fdebug-compilation-dir=. -c -o $target.o <<<"$source"
  ld.lld-22 -shared --build-id -z max-page-size=16 --compress-debug-sections=zlib $target.o -o $target.so
  llvm-objcopy-22 --only-keep-debug $target.so $target.debug
done
clang-22 -xc++ - -Wa,--crel,--allow-experimental-crel -c -o groups.o <<<'inline int f() { return 1; } int (*g)() = f;'
objcopy --compress-debug-sections=zlib-gnu x86_64-linux-gnu.o zdebug.o
ld -e run -z noseparate-code -z max-page-size=16 --unresolved-symbols=ignore-all x86_64-linux-gnu.o -o program
echo payload >>program
