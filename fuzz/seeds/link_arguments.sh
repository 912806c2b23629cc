#!/usr/bin/env bash
# Command lines in lld's spelling and in mold's.
set -euo pipefail
cat >lld <<'END'
--chroot .
-m elf_x86_64 --sysroot=/ -L /lib -L=/lib/self --push-state -Bstatic -la --pop-state -l:liba.a
"a.o" ../../a.o 'lib/self/../liba.a' -T script.ld --version-script script.ld -R a.o -o a\ b
END
cat >plugin <<'END'
-plugin /a.o -plugin-opt=-pass-through=-la --plugin-opt sample-profile=/a.o -mllvm -x=/y -Map=/map
-rpath-link /lib:../lib -rpath $ORIGIN -b binary /a.o -b elf --incremental-update -r a.o -- -o /out
END
printf '%s\n' '-C /lib' '--chroot ../..' ../a.o -L . -la -z now --output=/lib/out /dev/null >mold
