#!/usr/bin/env bash
# Usage: try.sh TARBALL DEB
# Unpacks each away from where it was made, and does the main job with what it holds.
set -Eeuo pipefail
trap 'echo "try.sh: failed: $BASH_COMMAND" >&2' ERR

# Only Debian's own tools judge the result.
PATH=/usr/bin:/bin
unset "${!DEBUGINFOD_@}"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

try_prefix() {
    local prefix=$1 link address
    cd "$(mktemp -d -p "$work")"
    echo 'int main(void) { return 0; }' > app.c
    gcc -g app.c -o app
    cp app original
    address=$(nm app | sed -n 's/ T main$//p')

    "$prefix/bin/elfwright" split app > report
    [[ $(readelf -S app) != *.debug_info* ]]
    addr2line -e app "$address" | grep -q 'app.c:1$'
    "$prefix/bin/elfwright" merge app app.debug -o merged > report
    cmp merged original

    test "$(ls "$prefix/bin")" = elfwright
    for link in "$prefix"/lib/elfwright/bin/*; do
        test "$link" -ef "$prefix/bin/elfwright"
    done
    "$prefix/lib/elfwright/bin/addr2line" -e app "$address" | grep -q 'app.c:1$'

    zgrep -q '^\.SH EXAMPLES' "$prefix"/share/man/man1/elfwright-split.1*
    grep -q symbolize "$prefix/share/bash-completion/completions/elfwright"
    grep -q symbolize "$prefix/share/fish/vendor_completions.d/elfwright.fish"
    grep -q symbolize "$prefix"/share/zsh/*/_elfwright
    grep -q '^zstd-sys/zstd/LICENSE$' "$prefix/share/doc/elfwright/THIRD-PARTY-LICENSES"
}

tar -xf "$1" -C "$work"
dpkg-deb --extract "$2" "$work"
dpkg-deb --field "$2" Depends | grep -q '^libc6 (>= '
try_prefix "$work/$(basename "$1" .tar.gz)"
try_prefix "$work/usr"
