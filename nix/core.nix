# Makes suites out of links. It uses nothing from nixpkgs.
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
  # A suite of the one link in `source` that any of `globs` matches. Each is a derivation, so that
  # any builder can take it, and so that other globs do not cost the build again.
  extractOnly =
    name: globs: source:
    let
      only = toString (map (glob: "--only '${glob}'") globs);
    in
    run "link-${name}" ''${elfwright} link extract "${source}" ${only} --name "${name}" -o "$out"'';

  # The same where there is only one link, as in a file that has its own embedded.
  extractCase = name: extractOnly name [ ];

  # A suite of all the links in `source`.
  extractAll = name: source: run "links-${name}" ''${elfwright} link extract "${source}" -o "$out"'';

  # One suite from a set of `extractOnly` or `extractCase` results.
  suite =
    cases:
    let
      link = name: ''${coreutils}/bin/ln -s "${cases.${name}}/${name}" "$out"'';
      steps = [ ''${coreutils}/bin/mkdir "$out"'' ] ++ map link (builtins.attrNames cases);
    in
    run "link-suite" (builtins.concatStringsSep "\n" steps);
}
