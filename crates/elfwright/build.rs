//! Link options that shorten start-up, which is most of the time that a small file takes.

use std::env;
use std::process::Command;

/// The first glibc whose loader reads packed relocations.
const GLIBC_WITH_RELR: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|environment| environment == "gnu") {
        // With the unwinder linked in, libgcc_s is not needed and so is not loaded.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
        // A PIE has tens of thousands of pointers to relocate at each start. Packed, the list of
        // them is a fiftieth of the size.
        if native_glibc().is_some_and(|version| version >= GLIBC_WITH_RELR) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
}

/// The version of this machine's glibc, unless the build is for another machine.
fn native_glibc() -> Option<(u32, u32)> {
    if env::var("HOST").ok()? != env::var("TARGET").ok()? {
        return None;
    }
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&answer).ok()?.strip_prefix("glibc ")?.trim().split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
