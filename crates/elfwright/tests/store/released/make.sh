#!/usr/bin/env bash
# Usage: make.sh ELFWRIGHT OUTPUT.tar.gz
#
# Has a released elfwright write one sample of each stored format. cb293e2.tar.gz was made so, by a
# build of that commit, on Debian 12 for x86-64 with gcc 12, GNU ld 2.40 and Go 1.19.
# Never make an archive again: a new release gets one of its own.
#
# The programs hold only the code below, with no C library and no Go runtime. They are never run.
set -euo pipefail
elfwright=$(realpath "$1") output=$(realpath "$2")
# Stores and recordings hold absolute paths, so the folder has a fixed name.
mkdir /tmp/sample
trap 'rm -r /tmp/sample' EXIT
cd /tmp/sample
export PATH=/usr/bin XDG_STATE_HOME=$PWD/state
umask 022

cat > app.c <<'END'
volatile int total;
static inline __attribute__((always_inline)) void add(int n) { total += n; }
void _start(void) { add(3); }
END
gcc -g -O1 -c app.c
"$elfwright" link record --into links -- ld --build-id -z noseparate-code app.o -o app
"$elfwright" link pack links -o app.tar.zst
"$elfwright" link record --embed --into embedding -- ld --build-id -z noseparate-code app.o -o embedded

# Between them, these three have each kind of extent in their merge records.
gcc -g -gz -O1 -c app.c -o object
{ cat app; echo 'appended data'; } > appended
for file in app object appended; do
    "$elfwright" split $file -o $file.stripped --debug-file $file.debug
done
"$elfwright" extract app --keep lines -o lines.debug

for rank in symbols lines; do
    "$elfwright" publish app --store store --keep $rank
done
"$elfwright" publish app --store store --executables --sources .

cat > main.go <<'END'
package main

var total int

func add(n int) {
	total += n
}

//go:nosplit
func main() {
	add(total)
	total *= 3
}
END
# The linker needs no more of a runtime than this type, and an entry point that assembly could call.
echo 'package runtime; type moduledata [128]uintptr' > runtime.go
echo 'packagefile runtime=runtime.a' > importcfg
echo 'ref main.main ABI0' > symabis
go tool compile -p runtime -pack runtime.go
go tool compile -p main -symabis symabis -pack main.go
go tool link -importcfg importcfg -E main.main -w -o go main.a
"$elfwright" extract go -o go.debug

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$output" \
    app app.c app.tar.zst appended embedded links object store \
    {app,appended,object}.{debug,stripped} {go,lines}.debug
