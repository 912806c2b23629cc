//! `publish`, `serve` and the debuginfod client, as users call them. Everything stays on loopback.

/// Makes two tests of each function that takes a `World`: on a folder, and on SeaweedFS.
macro_rules! on_folder_and_s3 {
    ($($test:ident),* $(,)?) => {
        mod folder {
            $(#[test] fn $test() { super::$test(crate::world::World::folder()) })*
        }
        mod conda_s3 {
            $(#[test] fn $test() { super::$test(crate::world::World::s3()) })*
        }
    };
}

#[path = "../common/mod.rs"]
mod common;
mod mock;
mod released;
mod seaweed;
mod world;

mod client;
mod credentials;
mod debuggers;
mod failures;
mod first_release;
mod fleet;
mod index;
mod limits;
mod packages;
mod patience;
mod protocol;
mod publish;
mod secrets;
mod shrink;
mod stored;
mod symbolizing;
mod upkeep;
mod uploads;
mod upstream;
