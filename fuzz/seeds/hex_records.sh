#!/usr/bin/env bash
# Images at each width of address, without the checksums, which the target adds.
set -euo pipefail
printf 'twenty bytes of data' >data
for format in ihex srec; do
  for address in 0x10 0xfff8 0xffff8 0x8000fff8; do
    objcopy -I binary -O $format --change-addresses $address data image
    sed 's/..\r$//' image >$format-$address
  done
done
rm data image
