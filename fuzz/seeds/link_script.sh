#!/usr/bin/env bash
# Scripts, thin archives, and objects that ask for libraries.
set -euo pipefail
echo 'SEARCH_DIR("=/lib") GROUP ( /a.o, -la AS_NEEDED ( ../a.o self/input ) ) /* x */ OUTPUT(/out)' >group
echo 'INCLUDE liba.a STARTUP(../../../a.o) SECTIONS { .t : { /a.o(.text) /lib/*.a(.x) y = 4 /2; } } # z' >sections
echo 'int one;' | gcc -xc - -c -o a.o
rm -f thin absolute archive
ar rcT thin a.o
ar rcT absolute "$PWD/a.o"
echo '#pragma comment(lib, "a")' | clang-22 -xc - -c -o asks.o
ar rc archive asks.o
ld -shared a.o -soname liba.a -z noseparate-code -z max-page-size=16 -z norelro -o needed
ld -shared -s needed -rpath "\$ORIGIN:/lib" -z noseparate-code -z max-page-size=16 -z norelro -o needs
