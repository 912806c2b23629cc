#!/usr/bin/env bash
# One file for each symbol that the compilers emit for the demangler's tests, and two of Rust's.
set -euo pipefail
source=$(dirname "$0")/../../crates/elfwright-demangle/tests/language.cc
g++ -std=c++2b -w -c "$source" -o gcc.o
clang++-22 -std=c++2b -w -c "$source" -o clang.o
count=0
for name in $(nm -j gcc.o clang.o | grep ^_Z | sort -u) _ZN1a1b17h0123456789abcdefE _RINvC1a1bRShE; do
  count=$((count + 1))
  printf %s "$name" >"$count"
done
rm gcc.o clang.o
