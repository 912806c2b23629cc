#!/usr/bin/env bash
# A manifest with a response.txt that keeps some of its arguments, drops some and adds others.
set -euo pipefail
bash "$(dirname "$0")/link_manifest.sh"
printf '\0--chroot .\nsrc/a.o\n-L l\n-o out\n--sysroot=usr -T "a b" -L=/lib ../b.o -z now\n' >>manifest
