# Collects and extracts links. It uses nothing from nixpkgs, so the tests run it with the host's tools.
{
  elfwright, # the path of the program
  shell,
  coreutils,
  system,
}:
let
  run =
    name: script:
    derivation {
      inherit name system;
      builder = shell;
      args = [
        "-euc"
        # Nix kills a builder that closes its output before it exits, as coreutils do.
        "${script}\nexit 0"
      ];
    };
in
rec {
  # Shell code that prints the path of a stand-in for `linker`, which it keeps under `folder`.
  wrapLinker = linker: folder: ''${elfwright} link wrapper "${linker}" --shim-dir "${folder}"'';

  # What goes before a builder. The recording is thrown away with the build folder: links leave
  # inside the outputs. A stdenv resets PATH, so they are caught by `wrapLinker` and not by shims.
  recordCommand =
    {
      requireLinks ? true,
    }:
    [
      elfwright
      "link"
      "record"
      "--embed"
      "--no-shims"
      "--into=.elfwright-links"
    ]
    ++ (if requireLinks then [ "--require-links" ] else [ ])
    ++ [ "--" ];

  # The builder and arguments with which `drv` records its links.
  recordingBuilder = options: drv: {
    builder = elfwright;
    args = builtins.tail (recordCommand options) ++ [ drv.drvAttrs.builder ] ++ drv.drvAttrs.args;
  };

  recordDerivation = options: drv: derivation (drv.drvAttrs // recordingBuilder options drv);

  # A suite of the one link in `file`. Each is a derivation, so that any builder can take it.
  extractCase = name: file: run "link-${name}" ''${elfwright} link extract "${file}" --name "${name}" -o "$out"'';

  # One suite from a set of `extractCase` results.
  suite =
    cases:
    let
      link = name: ''${coreutils}/bin/ln -s "${cases.${name}}/${name}" "$out"'';
      steps = [ ''${coreutils}/bin/mkdir "$out"'' ] ++ map link (builtins.attrNames cases);
    in
    run "link-suite" (builtins.concatStringsSep "\n" steps);
}
