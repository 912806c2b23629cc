load_modules virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk
load_modules libcrc32c xfs
mkdir /mnt/ext4 /mnt/xfs
printf '%s\n' '/dev/vda /mnt/ext4 ext4 defaults' '/dev/vdb /mnt/xfs xfs defaults' > /etc/fstab
mount -a
export FILE_SYSTEMS='ext4 xfs'

# Cuts the power of the file system that is the working directory, and brings it up again.
power_cut() {
    here=$PWD
    stop-disk "$here"
    cd /
    umount "$here"
    mount "$here"
    cd "$here" || exit
}
