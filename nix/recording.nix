# Makes a stdenv or a package of `pkgs` embed its links.
{
  pkgs,
  elfwright, # the package, for the build machine
}:
let
  inherit (pkgs) lib;
  tools = pkgs.pkgsBuildBuild;
in
rec {
  core = import ./core.nix {
    elfwright = lib.getExe elfwright;
    shell = tools.runtimeShell;
    inherit (tools) coreutils;
    inherit (pkgs.stdenv.buildPlatform) system;
  };

  # Our stand-in goes inside nixpkgs' own ld wrapper, where it sees the final flags.
  wrapLinkers =
    stdenv:
    let
      bintools = stdenv.cc.bintools.override (old: {
        extraBuildCommands = (old.extraBuildCommands or "") + ''
          for wrapper in $out/bin/${stdenv.cc.targetPrefix}ld{,.*}; do
            real=$ldPath/''${wrapper##*/}
            if [ -e "$wrapper" ] && [ -e "$real" ]; then
              substituteInPlace "$wrapper" --replace-fail "$real" "$(${core.wrapLinker "$real" "$out/libexec"})"
            fi
          done
        '';
      });
    in
    stdenv.override {
      cc = stdenv.cc.override { inherit bintools; };
      allowedRequisites = null;
    };

  # Store paths can be read in a reproducer, so an output refers to more than its recipe allows.
  anyReferences = {
    allowedReferences = null;
    allowedRequisites = null;
    disallowedReferences = [ ];
    disallowedRequisites = [ ];
  };

  # A stdenv in which every derivation records. One that links nothing is no error.
  recordStdenv =
    stdenv:
    let
      command = core.recordCommand { requireLinks = false; } ++ [ stdenv.shell ];
      realBuilder = tools.writeShellScript "record-links" ''exec ${lib.escapeShellArgs command} "$@"'';
    in
    pkgs.addAttrsToDerivation (anyReferences // { inherit realBuilder; }) (wrapLinkers stdenv);

  # For a package whose stdenv has been through `wrapLinkers`. It fails if it links nothing.
  requireLinks =
    package:
    let
      recording = core.recordingBuilder { requireLinks = true; } package;
    in
    package.overrideAttrs (
      _:
      anyReferences
      // {
        realBuilder = recording.builder;
        inherit (recording) args;
      }
    );

  # For a package that takes `stdenv`.
  recordPackage = package: requireLinks (package.override { stdenv = wrapLinkers pkgs.stdenv; });
}
