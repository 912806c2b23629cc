# The journal has every rename, so each file must be the new one.
for name in in-place named-output merged; do cp /files/prog $name; done
echo old > merged
sync
elfwright strip in-place
elfwright strip /files/prog -o named-output
elfwright merge /files/half /files/half.debug -o merged
power_cut
cmp in-place /files/stripped
cmp named-output /files/stripped
cmp merged /files/prog
