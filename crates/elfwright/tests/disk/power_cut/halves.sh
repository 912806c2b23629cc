cp /files/prog prog
cp /files/grown dumped
sync
elfwright split prog
elfwright objcopy --dump-section .noise=noise -R .noise dumped
power_cut
elfwright merge prog prog.debug -o merged
cmp merged /files/prog
cmp noise /files/noise
