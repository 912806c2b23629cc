# shellcheck shell=bash disable=SC2154
# The builder of the tests' stdenv. It has those habits of nixpkgs that a recording must survive.
set -eu
if [ -e .attrs.sh ]; then
  # shellcheck disable=SC1091
  source ./.attrs.sh
  for name in "${!outputs[@]}"; do export "$name=${outputs[$name]}"; done
  names=${!outputs[*]}
else
  names=$outputs
fi

export PATH='' CC=cc
# shellcheck disable=SC2068
for input in ${nativeBuildInputs[@]} $toolchain /usr; do PATH=$PATH${PATH:+:}$input/bin; done
if [ -n "$separateDebugInfo" ]; then export NIX_CFLAGS_COMPILE=-ggdb; fi
eval "${postHook-}"

for name in $names; do mkdir "${!name}"; done
eval "$buildCommand"
if [ -n "$separateDebugInfo" ]; then
  objcopy --only-keep-debug "$out/app" "$debug/app"
  strip "$out/app"
fi
exit 0
