# shellcheck shell=dash
# One symbolizer stays open while a module and a BPF program arrive.

# One byte into the symbol whose line matches.
inside() { printf '%x' $((0x$(grep -m 1 "$1" /proc/kallsyms | cut -d ' ' -f 1) + 1)); }
ask() { echo "$1" >&5; read -r answer <&6; echo "$answer"; }
has() { echo "$1" | grep -F "$2"; }

mkfifo questions answers loaded
elfwright symbolize --json --pid 1 < questions > answers &
exec 5> questions 6< answers
has "$(ask "$(inside ' T do_one_initcall$')")" '"function":"do_one_initcall"'

insmod /module.ko
busy > loaded &
read -r program size < loaded
answer=$(ask "$(inside ' xxhash64_update')")
has "$answer" '"function":"xxhash64_update"'
has "$answer" "\"module\":\"[xxhash_generic]\",\"module_address\":\"$(cat /address_in_module)\""

has "$(ask "$(printf '%x' $((program + size - 1)))")" '_spin"'
has "$(ask "$(printf '%x' $((program + size)))")" '"frames":[]'

# A saved list has no sizes, and the chunk after the program may be a seccomp filter's.
cp /proc/kallsyms saved
has "$(elfwright symbolize --kallsyms saved "$program")" '_spin'
has "$(elfwright symbolize --json --kallsyms saved "$(printf '%x' $(((program + size | 63) + 1)))")" '"frames":[]'
