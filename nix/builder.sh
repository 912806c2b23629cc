# shellcheck shell=bash
# Runs a derivation's own builder under `link record`, into the output `links`.
#
#   builder.sh ELFWRIGHT INTERCEPT SHELL COREUTILS LINKS [OPTION...] -- BUILDER ARGS...
#
#   --embed, --require-links   As for `link record`
#   --build-at OUTPUT HASH     Give the build a store path with HASH in place of OUTPUT, and throw
#                              away what it puts there

# The attributes of the derivation are variables too, so ours start with an underscore.
set -euo pipefail
_elfwright=$1 _intercept=$2 _shell=$3 _coreutils=$4/bin _links=$5
shift 5
_embed=() _requires_links='' _outputs=() _stand_ins=()
while [ "$1" != -- ]; do
  case $1 in
    --embed) _embed=(--embed) ;;
    --require-links) _requires_links=yes ;;
    --build-at)
      _outputs+=("$2")
      _name=${2##*/}
      _stand_ins+=("${2%/*}/$3-${_name#*-}")
      shift 2
      ;;
  esac
  shift
done
shift
_command=("$@")

# Rewrites the variable that is named.
_use_stand_ins() {
  local -n _text=$1
  local _index
  for _index in "${!_outputs[@]}"; do
    _text=${_text//"${_outputs[_index]}"/"${_stand_ins[_index]}"}
  done
}

_remove_stand_ins() {
  local _path
  for _path in "${_stand_ins[@]}"; do
    if [ -d "$_path" ]; then "$_coreutils/chmod" -R u+w "$_path"; fi
    "$_coreutils/rm" -rf "$_path"
  done
}

# The build must not see the added output: a stdenv acts differently when there are several.
# In a sandbox, an old Nix has the wrong path in NIX_ATTRS_SH_FILE.
if [ -e "$NIX_BUILD_TOP/.attrs.sh" ]; then
  echo "unset 'outputs[links]'" >> "$NIX_BUILD_TOP/.attrs.sh"
else
  unset links
  outputs=${outputs% links}
fi

if [ ${#_outputs[@]} -gt 0 ]; then
  # A build that was killed outside a sandbox may have left them.
  _remove_stand_ins
  trap _remove_stand_ins EXIT
  while IFS= read -rd '' _entry; do
    if [[ $_entry =~ ^([a-zA-Z][a-zA-Z0-9_]*)=.*/ ]]; then
      _use_stand_ins "${BASH_REMATCH[1]}"
    fi
  done < <("$_coreutils/env" -0)
  for _word in "${!_command[@]}"; do _use_stand_ins "_command[$_word]"; done
  # Structured attributes, and those in `passAsFile`.
  for _file in "$NIX_BUILD_TOP"/.attr*; do
    [ -f "$_file" ] || continue
    IFS= read -rd '' _content < "$_file" || true
    _use_stand_ins _content
    printf %s "$_content" > "$_file"
  done
fi

# A link that cannot be captured is named in the log, but must not cost the build and its other links.
_built=$NIX_BUILD_TOP/.elfwright-built
# shellcheck disable=SC2016
"$_elfwright" link record --no-shims --into "$_links" "${_embed[@]}" -- \
  "$_shell" -c '"$@" && : > "$0"' "$_built" \
  "$_coreutils/env" ELFWRIGHT_PROGRAM="$_elfwright" LD_PRELOAD="$_intercept${LD_PRELOAD:+ $LD_PRELOAD}" \
  "${_command[@]}" || [ -e "$_built" ]

if [ -n "$_requires_links" ]; then "$_elfwright" link list "$_links" >&2; fi
"$_coreutils/rm" -r "$_links/known" "$_links/sessions"
for _path in "${_outputs[@]}"; do "$_coreutils/mkdir" "$_path"; done
# Nix kills a builder that closes its output before it exits, as coreutils do.
exit 0
