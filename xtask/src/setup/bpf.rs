//! What the BPF tests and benchmarks need: two kernels to boot, a `vmlinux.h` and real programs.

use anyhow::Result;

use super::{debian, guest, provide};
use crate::process::{Checked, shell};

pub(crate) const PACKAGES: &[&str] = &["bpftool", "clang-14", "clang-22", "libbpf-dev", "lz4"];

/// The boot header gives the place of the compressed kernel, which ends with its inflated size.
const WRITE_HEADER: &str = r#"mkdir "$0" && cd "$0"
    image=$(echo "$1"/boot/vmlinuz-*)
    field() { od -An -tu"$2" -j"$1" -N"$2" "$image"; }
    start=$(( ($(field 497 1) + 1) * 512 + $(field 584 4) ))
    dd if="$image" iflag=skip_bytes,count_bytes skip=$start count=$(( $(field 588 4) - 4 )) \
        bs=1M status=none | lz4 -dc > vmlinux
    /usr/sbin/bpftool btf dump file vmlinux format c > vmlinux.h
    rm vmlinux"#;

/// Installs the guests, and fills `$TOOLS/bpf-include` and `bpf-programs`.
pub(crate) fn install() -> Result<()> {
    debian::install(PACKAGES)?;
    let oldest = guest::install()?;
    debian::unpack("bpf-programs", &["libbpf-tools", "libxdp1"])?;
    provide("bpf-include", WRITE_HEADER, |folder| {
        shell(WRITE_HEADER).arg(folder).arg(oldest).run()
    })?;
    Ok(())
}
