//! Link options that shorten start-up, which is most of the time that a small file takes.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|environment| environment == "gnu") {
        // With the unwinder linked in, libgcc_s is not needed and so is not loaded.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
        // Relocating the tables of every verb would take a tenth of a small file's time.
        if !std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static")) {
            println!("cargo::rustc-link-arg-bins=-no-pie");
        }
    }
}
