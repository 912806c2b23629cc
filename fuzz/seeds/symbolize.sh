#!/usr/bin/env bash
# Small files with DWARF 4 and 5 from both compilers.
set -euo pipefail
source='static inline int twice(int x) { return 2 * x; } int count; int run(int x) { char name[8]; return twice(x) + name[count]; }'
for compiler in gcc clang-22; do
  for version in 4 5; do
    "$compiler" -xc - -O1 -gdwarf-$version -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16 -o "$compiler-$version.so" <<<"$source"
    "$compiler" -xc - -O1 -gdwarf-$version -c -o "$compiler-$version.o" <<<"$source"
  done
done
