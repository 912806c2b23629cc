#!/usr/bin/env bash
# Bundles of the inputs "one" and "two", with their bytes plain and in lz4.
set -euo pipefail
table() {
  printf '\2\0\0\0'
  for input in one two; do
    printf %s $input | b3sum --raw
    printf '\3\0\0\0'
  done
}
{ table; printf onetwo; } >plain
{ table; printf onetwo | lz4 -qc; } >compressed
