{ lib, rustPlatform, rustc }:
let
  workspace = (lib.importTOML ../Cargo.toml).workspace.package;
in
assert lib.assertMsg (lib.versionAtLeast rustc.version workspace.rust-version) ''
  elfwright needs Rust ${workspace.rust-version}, and this nixpkgs has ${rustc.version}.
  Pass a newer one: --arg toolPkgs 'import /path/to/nixpkgs { }'
'';
rustPlatform.buildRustPackage {
  pname = "elfwright";
  inherit (workspace) version;

  # A change to the docs must not record Chromium again.
  src = lib.sourceByRegex ../. [
    "Cargo\\.(toml|lock)"
    "LICENSE-.*"
    "(crates|dwarfcheck|fuzz|testkit|xtask)(/.*)?"
  ];
  cargoLock.lockFile = ../Cargo.lock;

  # The tests install Debian packages.
  doCheck = false;

  meta = {
    description = "Splits ELF debug info, and records, replays and benchmarks links";
    license = with lib.licenses; [
      mit
      asl20
    ];
    mainProgram = "elfwright";
    platforms = lib.platforms.linux;
  };
}
