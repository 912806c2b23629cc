#!/usr/bin/env bash
# A package in each format. Most are not compressed, so that a change reaches the headers within.
set -euo pipefail
seeds=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p tree/lib
printf '\177ELF odd' >tree/lib/a
ln tree/lib/a tree/lib/b
ln -s a tree/lib/c
gzip <tree/lib/a >tree/lib/m.ko.gz
tar -b1 -cf "$seeds/gnu.tar" tree
tar -b1 --format=pax -cJf "$seeds/pax.txz" tree
zip -qry0 - tree >"$seeds/stored.zip"
printf '%s\n' 'Name: p' 'Version: 1' 'Release: 1' 'License: MIT' 'Summary: p' 'AutoReqProv: no' \
    %description %install "cp -a $work/tree/. %buildroot" %files /lib >p.spec
rpmbuild --quiet -bb p.spec -D "_topdir $work" -D "_dbpath $work" -D "_rpmdir $seeds" \
    -D '_rpmfilename plain.rpm' -D '__os_install_post %nil' -D '_binary_payload w.ufdio' \
    -D '__gpg_reserved_space 0' -D '_build_id_links none'
mkdir tree/DEBIAN
printf 'Package: p\nVersion: 1\nArchitecture: all\nMaintainer: p\nDescription: p\n' >tree/DEBIAN/control
dpkg-deb -Znone -b tree "$seeds/plain.deb"
# rpmbuild writes short headers only for a file of 4 GiB.
python3 - >"$seeds/short.rpm" <<'EOF'
import struct, sys
two = lambda form, *values: struct.pack(f">2{form}", *values)
tags = {5008: two("Q", 8, 8), 1030: two("H", 0o100644, 0o100644), 1034: two("I", 1, 1),
        1037: two("I", 0, 0), 1096: two("I", 1, 1), 1116: two("I", 0, 1), 1117: b"a\0b\0", 1118: b"/\0/lib/\0"}
index = values = b""
for tag, value in tags.items():
    index += struct.pack(">4I", tag, 0, len(values), 2)
    values += value
start = lambda count, size: struct.pack(">4I", 0x8EADE801, 0, count, size)
head = b"\xed\xab\xee\xdb".ljust(96, b"\0") + start(0, 0) + start(len(tags), len(values)) + index + values
files = b"07070X00000000\0\0" + b"07070X00000001\0\0" + b"\x7fELF odd"
sys.stdout.buffer.write(head + files + b"070701" + b"0" * 88 + b"0000000b00000000TRAILER!!!\0\0\0\0")
EOF
