# nix-build nix                    the whole suite
# nix-build nix -A hello-x86_64    a suite of one case
# nix-build nix -A elfwright       the program
{
  nixpkgs ? fetchTarball "https://github.com/NixOS/nixpkgs/archive/992f916556fcfaa94451ebc7fc6e396134bbf5b1.tar.gz",
  # The pinned nixpkgs fixes what is linked. Its Rust is too old to build elfwright, which takes no
  # part in a link's bytes, so that comes from a newer one.
  toolPkgs ? import <nixpkgs> { },
  elfwright ? toolPkgs.callPackage ./package.nix { },
}:
let
  native = import nixpkgs { };
  inherit (native) lib;
  recordingFor = pkgs: import ./recording.nix { inherit pkgs elfwright; };
  inherit (recordingFor native) core;

  host = native.stdenv.hostPlatform.parsed.cpu.name;
  cross = [
    "x86_64"
    "aarch64"
    "riscv64"
  ];
  targetsFor = lib.genAttrs (lib.unique (cross ++ [ host ])) (
    machine:
    let
      pkgs = if machine == host then native else import nixpkgs { crossSystem.config = "${machine}-unknown-linux-gnu"; };
    in
    import ./targets.nix {
      inherit pkgs;
      recording = recordingFor pkgs;
    }
  );

  case = target: machine: rec {
    name = "${target}-${machine}";
    value = core.extractCase name targetsFor.${machine}.${target};
  };
  cases = wanted: lib.listToAttrs (lib.concatLists (lib.mapAttrsToList (target: map (case target)) wanted));

  inSuite = cases {
    hello = [
      "x86_64"
      "aarch64"
    ];
    llvm = cross;
    firefox = cross;
    chromium = [ host ];
    ladybird = [ host ];
  };
  onRequest = cases {
    webkitgtk = [ host ];
    linux = cross;
  };
in
core.suite inSuite // inSuite // onRequest // { inherit elfwright recordingFor; }
