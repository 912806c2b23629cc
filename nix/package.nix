{ lib, rustPlatform }:
rustPlatform.buildRustPackage {
  pname = "elfwright";
  inherit ((lib.importTOML ../Cargo.toml).workspace.package) version;

  # A change to the docs must not rebuild Chromium.
  src = lib.sourceByRegex ../. [
    "Cargo\\.(toml|lock)"
    "LICENSE-.*"
    "(crates|fuzz|testkit|xtask)(/.*)?"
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
