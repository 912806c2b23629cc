#!/usr/bin/env bash
# One sample of each format.
set -euo pipefail
id=9da3d18602cee3fb9a1bf93d80c1630a54e8b6f9
printf '%s\n' "#0 0x55d0 in f(int) (/a (b)/app+0x1139) (BuildId: $id)" './app(work+0x1d) [0x551d]' './app[0x401139]' >programs
printf '%s\n' "CPU: 0 PID: 1 Comm: sh Not tainted 6.1.0 #1 $id" "RIP: 0010:work+0x10/0x80 [ext4 $id]" ' ? work+0x1/0x80 (P)' >oops
printf '%s\n' '{{{reset}}}' "{{{module:0:app:elf:$id}}}" '{{{mmap:0x1000:0x1000:load:0:rx:0}}}' \
  '{{{bt:0:0x1010:ra}}} {{{pc:0x1010}}} {{{data:0x1010}}} {{{symbol:_Z1fv}}}' >markup
printf 'ffffffff81000000 T _text\nffffffff81000040 T _etext\nffffffffc0000000 t work\t[bpf]\n' >kallsyms
printf '1000 80 JS:*work a.js:1\n0x1040 0x80 int A.b(int)\n' >perf-map
