//! The binary serves a network and parses strangers' files.

use testkit::{Text, sandbox};

#[test]
fn it_is_position_independent() {
    sandbox!().sh("readelf -h $(which elfwright)").has("Position-Independent Executable");
}
