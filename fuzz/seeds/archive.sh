#!/usr/bin/env bash
# Archives in each dialect, with a long name and a member that is not ELF.
set -euo pipefail
members=(a_member_with_a_long_name.o text)
as -o "${members[0]}" <<<'.globl f; f: local: ret'
printf odd >text
rm -f ./*.a
ar rcsU gnu.a "${members[@]}"
ar rcSU no-index.a text
llvm-ar-22 --format=bsd rcs bsd.a "${members[@]}"
llvm-ar-22 --format=darwin rcs darwin.a "${members[@]}"
SYM64_THRESHOLD=1 llvm-ar-22 rcs wide.a "${members[@]}"
rm "${members[@]}"
