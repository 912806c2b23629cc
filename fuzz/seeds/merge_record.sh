#!/usr/bin/env bash
# A program and an object with build IDs, whose .comment is a record with an extent of each kind.
set -euo pipefail
printf '\1\32\7\7''\0\2ab''\1\4''\2\1\0\4''\3\0''\4\4''\5\5\4''\6\5' >record
clang-22 -xc++ - -g -O1 -fPIC -fdebug-compilation-dir=. -c -o input <<<'inline int count = 1; int run() { return count; }'
ld.lld-22 -shared --build-id -z max-page-size=16 input -o program
ld.lld-22 -r --build-id input -o object
for file in program object; do
  llvm-objcopy-22 --update-section .comment=record $file
done
rm record input
