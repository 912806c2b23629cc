//! What the tests boot in QEMU: two kernels, a shell, and an NFS server.

use std::path::PathBuf;

use anyhow::Result;

use super::debian;

pub(crate) const PACKAGES: &[&str] = &[
    "cpio",
    "qemu-system-x86",
    // To make the guest's disks.
    "e2fsprogs",
    "xfsprogs",
    // The NFS server takes these with it into the guest.
    "libtirpc3",
    "libwrap0",
    "netbase",
];

/// Fills `$TOOLS/linux-6.1`, `linux-6.12` and `guest`. Returns the folder of the older kernel.
pub(crate) fn install() -> Result<PathBuf> {
    debian::install(PACKAGES)?;
    // Installing the server would start it on the host.
    debian::unpack("guest", &["busybox-static", "nfs-kernel-server"])?;
    debian::unpack("linux-6.12", &["^linux-image-6.12-cloud-amd64"])?;
    debian::unpack("linux-6.1", &["^linux-image-cloud-amd64"])
}
