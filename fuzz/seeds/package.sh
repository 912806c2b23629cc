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
