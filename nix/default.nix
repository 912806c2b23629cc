# nix/collect.sh suite             the whole suite, or as much of it as builds
# nix-build nix -A hello-x86_64    a suite of one case
# nix-build nix -A elfwright       the program
{
  # The machine that builds. It is not the one that evaluates, since a native compiler and a cross
  # compiler make different objects.
  system ? "x86_64-linux",
  # It fixes what is linked.
  nixpkgs ? fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/992f916556fcfaa94451ebc7fc6e396134bbf5b1.tar.gz";
    sha256 = "0wbqb6sy58q3mnrmx67ffdx8rq10jg4cvh4jx3rrbr1pqzpzsgxc";
  },
  # The Rust of that one is too old to build elfwright.
  toolPkgs ? import (fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/391b592eb44808b3bd0cb80bb71b63a5a118b8bb.tar.gz";
    sha256 = "sha256-WvvHR4kSQLAbtouMC/ruZ5UpLwlUcY3K4FAllMN+yGk=";
  }) { inherit system; config = { }; overlays = [ ]; },
  elfwright ? toolPkgs.callPackage ./package.nix { },
}:
let
  recordingFor = pkgs: import ./recording.nix { inherit pkgs elfwright; };

  # With these left out, nixpkgs would read the user's own.
  packagesFor = arguments: import nixpkgs ({ inherit system; config = { }; overlays = [ ]; } // arguments);
  host = builtins.head (builtins.split "-" system);
  cross = [ "x86_64" "aarch64" "riscv64" ];
  packages =
    builtins.listToAttrs (
      map (machine: {
        name = machine;
        value = packagesFor { crossSystem.config = "${machine}-unknown-linux-gnu"; };
      }) cross
    )
    // { ${host} = packagesFor { }; };

  case =
    target: machine:
    let
      recording = recordingFor packages.${machine};
      inherit ((import ./targets.nix packages.${machine}).${target}) globs package;
    in
    rec {
      name = "${target}-${machine}";
      value = recording.core.extractOnly name globs (recording.linksOf package);
    };
  cases = wanted: builtins.listToAttrs (builtins.concatMap (target: map (case target) wanted.${target}) (builtins.attrNames wanted));

  inSuite = cases {
    hello = [ "x86_64" "aarch64" ];
    llvm = cross;
    firefox = cross;
    chromium = [ host ];
    ladybird = [ host ];
  };
  onRequest = cases {
    webkitgtk = [ host ];
    linux = cross;
  };
  suite = (recordingFor packages.${host}).core.suite inSuite;
in
inSuite // onRequest // {
  # These make the set a derivation, and yet evaluate no case until the whole suite is asked for.
  type = "derivation";
  inherit (suite) name system drvPath outPath outputName;

  inherit elfwright recordingFor;
  caseNames = toString (builtins.attrNames inSuite);
}
