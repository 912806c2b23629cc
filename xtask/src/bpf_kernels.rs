//! `cargo xtask bpf-kernels`: the BPF value tests on the kernels that CI has no time for.

use anyhow::Result;

use crate::process::{Checked, cargo, shell};
use crate::setup::{bpf, debian, provide};

const PACKAGES: &[&str] = &["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-system-arm"];

/// Gives apt a state of its own in `$0`, so that the machine's sources stay as they are. `get`
/// unpacks packages, and `image` names the one that a kernel's meta-package stands for.
const PRIVATE_APT: &str = r#"mkdir -p "$0"/apt/{lists/partial,parts} && cd "$0"
    mirror() { apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sort -u | sed -n 1p; }
    options=(-qq -o Dir::Etc::SourceList="$0/apt/sources" -o Dir::Etc::SourceParts="$0/apt/parts"
        -o Dir::State::Lists="$0/apt/lists" -o Dir::State::status="$0/apt/status"
        -o Dir::Cache="$0/apt" -o APT::Sandbox::User=root -o Acquire::Languages=none)
    use() { cat > apt/sources; touch apt/status; apt-get "${options[@]}" update; }
    image() { apt-cache "${options[@]}" depends "$1" | sed -n 's/.*Depends: \(linux-image-[0-9].*\)/\1/p'; }
    get() {
        apt-get "${options[@]}" download "$@"
        for deb in *.deb; do dpkg -x "$deb" .; done
        rm -r apt ./*.deb
    }
"#;

const NEWEST: &str = r#"use <<< "deb $(mirror Debian) trixie-backports main"
    name=$(image linux-image-cloud-amd64)
    get "${name/image/binary}"
    mkdir -p boot; ln -s "$0"/usr/lib/modules/*/vmlinuz boot/vmlinuz-newest"#;

/// fentry programs need 6.4 on arm64. The libraries are for the guest's loader.
const ARM64: &str = r#"options+=(-o APT::Architecture=arm64 -o APT::Architectures=arm64)
    use <<< "deb $(mirror Debian) bookworm main
        deb $(mirror Debian-Security) bookworm-security main"
    get "$(image linux-image-6.12-cloud-arm64)" libbpf-dev libelf-dev zlib1g-dev"#;

pub(crate) fn run() -> Result<()> {
    bpf::install()?;
    debian::install(PACKAGES)?;
    for (name, recipe) in [("linux-newest", NEWEST), ("linux-arm64", ARM64)] {
        provide(name, recipe, |folder| shell(&format!("{PRIVATE_APT}{recipe}")).arg(folder).run())?;
    }
    cargo()
        .args(["test", "--locked", "--package", "elfwright", "--test", "bpf"])
        .args(["--", "--ignored", "every_value_is_right"])
        .run()
}
