#!/usr/bin/env bash
# One request of each kind, for a small program.
set -euo pipefail
id=0123456789abcdef
echo 'void _start(void) {}' | gcc -g -x c - -nostdlib -static -Wl,--build-id=0x$id,-z,noseparate-code -o program
request() { { printf '%s\n%s\n' "$2" "${3:-"{}"}"; cat; } >"$1"; }
request upload "PUT /upload/buildid/$id/debuginfo" \
    '{"name":"a%20b","origin":{"size":1,"modified":[2,3]},"fingerprints":[],"is_from_split_dwarf":true}' <program
request executable "PUT /upload/buildid/$id/executable" <program
echo text | request source "PUT /upload/buildid/$id/source/a/../b%2Fc"
: | request record "GET /upload/objects/builds/01/$id.all"
: | request pin "PUT /upload/objects/pins/$id.all.$id"
: | request section "GET /buildid/$id/section/.debug_info"
echo '{"builds":[{"build_id":"'$id'","addresses":["0x40010c",4194572],"offsets":["10c"]}],"demangle":false}' |
    request batch "POST /symbolize"
printf '\x1a\x04\x08\x01\x30\x01\x22\x06\x08\x01\x10\x01\x18\x7f\x32\x00\x32\x10%s' $id | request profile "POST /symbolize"
rm program
