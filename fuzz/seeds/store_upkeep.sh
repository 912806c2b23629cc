#!/usr/bin/env bash
# One object of each kind.
set -euo pipefail
hash=af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262
record='{"blob":{"blake3":"'$hash'","size":0},"name":"a","origin":null,"fingerprints":[]}'
printf '%s\n' builds/ab/abcd.all "$record" >debug
printf '%s\n' builds/ab/abcd.sources/$hash "$record" >source
printf '%s\n' blobs/af/$hash bytes >blob
printf '%s\n' pins/$hash.0123456789abcdef >pin
printf '%s\n' released/0123456789abcdef '{"blobs":["blobs/af/'$hash'"],"dwz_files":["builds/ab/abcd.all"]}' >note
