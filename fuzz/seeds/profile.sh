#!/usr/bin/env bash
# Profiles with one location: in a program, and in a kernel.
set -euo pipefail
# write NAME MAPPING ADDRESS
write() {
  printf 'heap profile: 1: 8 [1: 8] @ heap/1\n1: 8 [1: 8] @ %s\nMAPPED_LIBRARIES:\n%s\n' "$3" "$2" >"$1.txt"
  go tool pprof -symbolize=none -proto -output "$1.gz" "$1.txt"
  gunzip -f "$1.gz"
  rm "$1.txt"
}
write program '550000000000-550000800000 /app (@0) abcd' 0x550000200000
write kernel 'ffffffff81000000-ffffffffd0000000 /vmlinux (@0) abcd' 0xffffffffc0000010
