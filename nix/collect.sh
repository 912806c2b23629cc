#!/usr/bin/env bash
# Builds the suite into a folder. Unlike with nix-build, a case that fails does not cost the others.
#
#   nix/collect.sh FOLDER [ARGUMENTS FOR default.nix, such as --argstr system aarch64-linux]
set -euo pipefail
recipe=$(dirname "$0")
suite=${1:?usage: collect.sh FOLDER [--arg NAME VALUE...]}
shift

# Hidden, so that it is not taken for a case. It keeps the cases from Nix's garbage collector.
roots=$suite/.roots
mkdir -p "$roots"
names=$(nix-instantiate --eval "$recipe" -A caseNames "$@" | tr -d '"')

# Nothing is built until each case has been evaluated.
evaluated=() recipes=() failed=()
for name in $names; do
  if nix-instantiate "$recipe" -A "$name" --add-root "$roots/$name.drv" --indirect "$@" >&2; then
    evaluated+=("$name") recipes+=("$(readlink "$roots/$name.drv")")
  else
    failed+=("$name")
  fi
done
nix-store --realise --keep-going "${recipes[@]}" >&2 || true

for index in "${!evaluated[@]}"; do
  name=${evaluated[index]}
  output=$(nix-store --query --outputs "${recipes[index]}")
  rm -f "$suite/$name"
  if [ -z "$(nix-store --check-validity --print-invalid "$output")" ]; then
    nix-store --realise "$output" --add-root "$roots/$name" --indirect >&2
    ln -s "$output/$name" "$suite/$name"
    echo "$suite/$name"
  else
    failed+=("$name")
  fi
done
if [ ${#failed[@]} -gt 0 ]; then
  echo "collect.sh: not built: ${failed[*]}" >&2
  exit 1
fi
