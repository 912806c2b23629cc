//! Boots a real kernel in QEMU, for what must not be done to the host.

use crate::Sandbox;

/// A machine with no network card, whose files are those in the sandbox's `root/`.
///
/// Its first process is `root/init`, which reports on the second serial port, ends its report with
/// the line `done`, and then stops the machine.
pub struct Machine<'a> {
    /// What follows `linux-` in the name of the kernel's folder, such as `6.1` or `6.12`.
    pub kernel: &'a str,
    /// More for the kernel's command line. What follows `--` is for `init`.
    pub arguments: &'a str,
    /// Images in the sandbox, which become `/dev/vda`, `/dev/vdb` and so on.
    pub disks: &'a [&'a str],
}

/// The one kernel that is not for x86-64. Its machine has a single serial port, which takes the report.
pub const ARM64: &str = "arm64";

/// These spare an emulated machine much of its start-up. A panic ends QEMU.
const KERNEL_ARGUMENTS: &str =
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check";

/// Runs `machines` side by side, and returns the report of each, followed by its kernel's messages.
#[track_caller]
pub fn boot<const N: usize>(sandbox: &Sandbox, machines: [Machine; N]) -> [String; N] {
    let mut script = String::from("(cd root; find . | cpio --quiet -o -H newc) > initrd\n");
    for Machine { kernel, arguments, disks } in &machines {
        let drive = |image| format!(" -drive file={image},format=raw,if=virtio,cache=unsafe");
        let drives: String = disks.iter().map(drive).collect();
        let emulator = match *kernel {
            // Only `cargo xtask bpf-kernels` installs it, so it is not on a test's `PATH`.
            ARM64 => format!(
                "touch {kernel}.console; timeout 900 /usr/bin/qemu-system-aarch64 -M virt -cpu cortex-a57"
            ),
            _ => format!("timeout 900 qemu-system-x86_64 -serial file:{kernel}.console"),
        };
        script += &format!(
            r#"{emulator} -accel tcg -m 768 -nodefaults -nic none -display none \
                -no-reboot -serial file:{kernel}.log -initrd initrd \
                -kernel "$TOOLS/linux-{kernel}"/boot/vmlinuz-* \
                -append '{KERNEL_ARGUMENTS} {arguments}'{drives} &
            "#
        );
    }
    sandbox.sh(script + "wait");
    machines.map(|Machine { kernel, .. }| {
        let log = sandbox.sh(format!("cat {kernel}.log {kernel}.console"));
        assert!(log.lines().any(|line| line == "done"), "{kernel} did not finish:\n{log}");
        log
    })
}
