# A second mount has caches of its own, as another host has. Its gc takes blobs that the first has seen.
mkdir -p /mnt/other
mount -t nfs4 -o vers=4.2,nosharecache,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /mnt/other
elfwright publish /files/prog --no-index --store store
elfwright store verify --store store
elfwright store remove --older-than 0s --store /mnt/other/store
elfwright store gc --store /mnt/other/store | grep 'deleted 1 blob'
elfwright publish /files/prog --no-index --store store
elfwright store verify --store /export/store > /tmp/verified
grep '1 blob' /tmp/verified
umount /mnt/other
