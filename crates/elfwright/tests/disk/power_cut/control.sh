cp /files/prog prog
sync
fallocate -l "$(stat -c %s /files/stripped)" temp
dd if=/files/stripped of=temp bs=64k conv=notrunc
mv temp prog
power_cut
fails cmp prog /files/stripped
fails cmp prog /files/prog
