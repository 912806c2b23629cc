//! Files and stores for the servers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{Checked, root, shell};
use crate::setup::provide;

const PLACEHOLDER: [u8; 20] = [0xee; 20];
/// An odd factor scatters consecutive numbers over all IDs, as a hash would.
const SCATTER: u32 = 2_654_435_761;

pub(super) fn build_id(index: u32) -> String {
    format!("{:08x}{}", index.wrapping_mul(SCATTER), "ee".repeat(16))
}

/// The query for the debug file of build number `index`.
pub(super) fn query(index: u32) -> String {
    format!("/buildid/{}/debuginfo", build_id(index))
}

/// A script for wrk that asks for builds `first..first + count` at random.
pub(super) fn random_queries(first: u32, count: u32) -> String {
    format!(
        r#"local requests = {{}}
        function init()
            for index = {first}, {first} + {count} - 1 do
                local id = string.format("%08x", index * {SCATTER} % 2^32) .. string.rep("ee", 16)
                requests[#requests + 1] = wrk.format(nil, "/buildid/" .. id .. "/debuginfo")
            end
        end
        function request() return requests[math.random({count})] end"#
    )
}

/// Writes the debug file of a small program to `folder`, once for each build number.
pub(super) fn write_builds(folder: &Path, builds: std::ops::Range<u32>) -> Result<()> {
    const BUILD: &str = r#"mkdir "$0" && cd "$0"
        printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > hello.c
        gcc -g hello.c -Wl,--build-id=0x$(printf 'ee%.0s' {1..20})
        objcopy --only-keep-debug --compress-debug-sections a.out debug"#;
    let template = provide("small-debug", BUILD, |folder| shell(BUILD).arg(folder).run())?;
    write_copies(&template.join("debug"), folder, builds)
}

/// The debug file of a C++ program, which takes a few megabytes once it is open.
pub(super) fn middling_debug_file() -> Result<PathBuf> {
    const BUILD: &str = r#"mkdir "$0" && cd "$0"
        printf '#include <regex>\nint main(int, char **v) { return std::regex_match(v[1], std::regex(v[2])); }' > match.cc
        g++ -g -O2 match.cc -Wl,--build-id=0x$(printf 'ee%.0s' {1..20})
        objcopy --only-keep-debug --compress-debug-sections a.out debug"#;
    Ok(provide("middling-debug", BUILD, |folder| shell(BUILD).arg(folder).run())?.join("debug"))
}

/// Writes `template` to `folder` once for each build number, with that build's ID.
pub(super) fn write_copies(
    template: &Path,
    folder: &Path,
    builds: std::ops::Range<u32>,
) -> Result<()> {
    let mut bytes = fs::read(template)?;
    let id = bytes.array_windows().position(|id| *id == PLACEHOLDER).context("it has no ID")?;
    fs::create_dir_all(folder)?;
    for index in builds {
        bytes[id..][..4].copy_from_slice(&index.wrapping_mul(SCATTER).to_be_bytes());
        fs::write(folder.join(index.to_string()), &bytes)?;
    }
    Ok(())
}

/// A store that `count` builds have been published to.
pub(super) fn store_of(count: u32) -> Result<PathBuf> {
    let folder = provide(&format!("store-of-{count}"), "layout 1", |folder| {
        write_builds(&folder.join("files"), 0..count)?;
        let elfwright = root().join("target/release/elfwright");
        let publish = r#""$0" publish files --store store >&2; rm -r files"#;
        shell(publish).arg(elfwright).current_dir(folder).run()
    })?;
    Ok(folder.join("store"))
}
