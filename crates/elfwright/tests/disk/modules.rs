//! A real kernel inflates and loads the compressed modules that we write. Debian's reads only xz.

use testkit::guest::{Machine, boot};
use testkit::{Text, sandbox};

const INIT: &str = r#"#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /dev /proc; mount -t devtmpfs devtmpfs /dev; mount -t proc proc /proc
exec > /dev/ttyS1 2>&1
for module in /modules/*; do
    if load-module $module && rmmod dummy; then echo "loaded $module"; else echo "refused $module"; fi
done
echo done; stty -F /dev/ttyS1 sane; reboot -nf
"#;

#[test]
fn the_kernel_loads_a_compressed_module_that_was_rewritten() {
    let s = sandbox!();
    s.write("root/init", INIT);
    s.write("load_module.c", include_str!("load_module.c"));
    s.sh(r#"mkdir root/{bin,modules}; chmod +x root/init; cp "$TOOLS"/guest/bin/busybox root/bin
        gcc -O1 -Wall -Werror -static load_module.c -o root/bin/load-module
        xz -d < $(find "$TOOLS/linux-6.12/" -name dummy.ko.xz) > dummy.ko
        head -c 4M /dev/zero > zeros
        objcopy --add-section .debug_str=load_module.c dummy.ko small.ko
        objcopy --add-section .zeros=zeros small.ko blocks.ko
        xz -0 --check=sha256 small.ko blocks.ko; mv *.xz root/modules; cd root/modules
        cp small.ko.xz control.ko.xz
        elfwright split small.ko.xz --debug-file ../../small.debug; elfwright strip -g blocks.ko.xz"#);
    let [report] = boot(&s, [Machine { kernel: "6.12", arguments: "", disks: &[] }]);
    report.has("refused /modules/control").has("loaded /modules/small");
    report.has("loaded /modules/blocks");
}
