//! The checker passes what lost nothing, and catches what did.

mod classes;
mod dead_code;
mod programs;
mod relocatable;
mod supplementary;

use dwarfcheck::programs::{Language, generate};
use testkit::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_dwarfcheck"))
}

fn with_sources(seed: u64, language: Language) -> Sandbox {
    let s = sandbox();
    for (name, content) in generate(seed, language) {
        s.write(name, content);
    }
    s
}
