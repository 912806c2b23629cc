#!/usr/bin/env bash
# Small libraries of two units that share types and inline functions, and have discarded code.
set -euo pipefail
corpus=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

cat > shared.h <<'END'
#define LIMIT 8
struct node { struct node *next; struct hidden *rest; enum { RED, BLACK } color; long data[LIMIT]; };
static inline long first(const struct node *node) { return node->data[node->color]; }
#ifdef __cplusplus
namespace space {
template <class T> struct box : node { typedef T type; T value; T get() { return value + first(this); } void set(T to) { value = to; } };
}
#endif
END
for unit in a b; do
  cat > $unit.c <<END
#include "shared.h"
struct clash { char $unit; } clash_$unit;
__attribute__((visibility("hidden"))) long unused_$unit(struct node *node) { return first(node) * 3; }
long sum_$unit(struct node *node) { long sum = 0; for (; node; node = node->next) sum += first(node); return sum; }
#ifdef __cplusplus
double use_$unit(space::box<double> box) { box.set(2); return box.get(); }
#endif
END
done

link=(-fPIC -shared -nostdlib -ffunction-sections "-Wl,--gc-sections,-z,noseparate-code,-z,max-page-size=16")
seed() { "${@:2}" "${link[@]}" a.c b.c -o "$corpus/$1.so"; }
for compiler in gcc clang-22; do
  for version in 4 5; do
    seed $compiler-$version-c $compiler -O2 -gdwarf-$version
    seed $compiler-$version-c++ $compiler -xc++ -O1 -gdwarf-$version
    seed $compiler-$version-types $compiler -xc++ -gdwarf-$version -fdebug-types-section
  done
done
seed dwarf-2 gcc -O2 -gdwarf-2
seed lto gcc -O2 -g -flto
seed macros gcc -O1 -g3 -undef -nostdinc
seed index clang-22 -O1 -g -ggnu-pubnames -fuse-ld=lld -Wl,--gdb-index
seed big-endian clang-22 --target=powerpc-linux-gnu -fuse-ld=lld -O2 -g
seed dwz gcc -xc++ -O1 -g
dwz "$corpus/dwz.so"

clang-22 -O2 -g -gsplit-dwarf -fPIC -c a.c
clang-22 "${link[@]}" a.o -o "$corpus/split.so"
for name in info abbrev str str_offsets loclists rnglists; do
  if llvm-objcopy-22 --dump-section .debug_$name.dwo=$name a.dwo scrap 2> errors; then
    objcopy --add-section .debug_$name.dwo=$name "$corpus/split.so"
  fi
done
