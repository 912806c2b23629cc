#!/usr/bin/env bash
# Tars as lld and elfwright write them: plain, compressed and embedded; and zips.
set -euo pipefail
corpus=$PWD
seeds=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

echo 'int one;' | gcc -xc - -c -o a.o
ld.lld-22 -r a.o -o out.o --reproduce="$corpus/lld.tar"

mkdir -p repro/src repro/usr/lib "repro/$(printf 'long%.0s' {1..30})"
bash "$seeds/link_manifest.sh"
mv manifest repro/elfwright.json
touch repro/src/a.o repro/$'\xff'
ln repro/src/a.o repro/usr/lib/liba.a
ln -s usr/lib repro/l
for format in gnu pax; do
  tar --format=$format --blocking-factor=1 --sort=name -cf "$corpus/$format.tar" repro
done
zstd -qf "$corpus/gnu.tar" -o "$corpus/gnu.tar.zst"
lz4 -qf "$corpus/gnu.tar" "$corpus/gnu.tar.lz4"
gzip <"$corpus/gnu.tar" >"$corpus/gnu.tar.gz"
xz -0 <"$corpus/gnu.tar" >"$corpus/gnu.tar.xz"
zip -qry0 - repro >"$corpus/folder.zip"
zip -qj - "$corpus/lld.tar" >"$corpus/tar.zip"
objcopy --add-section .lld_repro="$corpus/gnu.tar.lz4" a.o "$corpus/embedded"
