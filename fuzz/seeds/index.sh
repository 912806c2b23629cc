#!/usr/bin/env bash
# Small libraries with inlined calls, and their indexes.
set -euo pipefail
source='static inline int twice(int x) { return 2 * x; } int count; int run(int x) { return twice(x) + twice(count); }'
store=$(mktemp -d)
trap 'rm -r "$store"' EXIT
for compiler in gcc clang-22; do
  "$compiler" -xc - -O1 -g -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16,--build-id=0x12345678 -o "$compiler.so" <<<"$source"
  cargo run --quiet --manifest-path "$(dirname "$0")/../../Cargo.toml" -- publish "$compiler.so" --store "$store/$compiler"
  cp "$(grep -rl ^ELFWINDX "$store/$compiler/blobs")" "$compiler.index"
done
