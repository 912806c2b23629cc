# Records the links of a package of `pkgs`.
#
# Only the finished derivation is changed: its builder runs under builder.sh, with intercept.c
# preloaded. So it does not matter how the package comes by its stdenv or its linker.
{
  pkgs,
  elfwright, # the package, for the build machine
}:
let
  tools = pkgs.pkgsBuildBuild;
  program = "${elfwright}/bin/elfwright";
  when = condition: list: if condition then list else [ ];
  setOf = names: valueOf: builtins.listToAttrs (map (name: { inherit name; value = valueOf name; }) names);

  intercept = tools.stdenv.mkDerivation {
    name = "elfwright-intercept";
    buildCommand = ''
      mkdir -p $out/lib
      $CC -O2 -shared -fPIC ${./intercept.c} -ldl -o $out/lib/intercept.so
    '';
  };

  # Runs as the stdenv is set up, so that a toolchain whose links are not seen costs no long build.
  trialLink = ''
    (
      mkdir "$NIX_BUILD_TOP/.elfwright-trial" && cd "$NIX_BUILD_TOP/.elfwright-trial" || exit 1
      echo 'int main(void) { return 0; }' > conftest.c
      if ''${CC:-false} conftest.c -o conftest 2> errors &&
        ! "$ELFWRIGHT_PROGRAM" link list --all "''${ELFWRIGHT_RECORDING%/*/*}" > links 2>&1; then
        echo "error: the links of $CC cannot be recorded: it is static, or LD_PRELOAD has been replaced" >&2
        exit 1
      fi
      rm -r "$PWD"
    ) || exit 1
  '';

  # These hold for all outputs at once, and a recording names the store paths of its inputs.
  referenceLimits = [
    "allowedReferences"
    "allowedRequisites"
    "disallowedReferences"
    "disallowedRequisites"
  ];

  # An output's path follows from all that the derivation depends on, elfwright too, and ends up in
  # the objects. This hash follows from the unrecorded package alone. Nix's hashes have no `e`.
  steadyHash =
    package: output:
    builtins.replaceStrings [ "e" ] [ "g" ] (builtins.hashString "md5" "${package.outPath} ${output}");

  recordedDerivation =
    {
      embed ? false,
      requireLinks ? true,
      compilerFlags ? "",
      onlyLinks ? false,
    }:
    package:
    let
      old = package.drvAttrs;
      outputs = old.outputs or [ "out" ];
      buildElsewhere = output: [ "--build-at" (placeholder output) (steadyHash package output) ];
      # Setup hooks have run by then, so these flags come after that of `separateDebugInfo`.
      addFlags = ''export NIX_CFLAGS_COMPILE="''${NIX_CFLAGS_COMPILE-} ${compilerFlags}"'';
      hooks = [ (toString (old.postHook or "")) ] ++ when (compilerFlags != "") [ addFlags ] ++ when requireLinks [ trialLink ];
    in
    # A package that is broken or unsupported says so now.
    assert package.drvPath != "";
    derivation (
      removeAttrs old (referenceLimits ++ when embed [ "outputChecks" ])
      // {
        outputs = outputs ++ [ "links" ];
        postHook = builtins.concatStringsSep "\n" hooks;
        builder = tools.runtimeShell;
        args =
          [ ./builder.sh program "${intercept}/lib/intercept.so" tools.runtimeShell "${tools.coreutils}" (placeholder "links") ]
          ++ when embed [ "--embed" ]
          ++ when requireLinks [ "--require-links" ]
          ++ when onlyLinks (builtins.concatMap buildElsewhere outputs)
          ++ [ "--" old.builder ]
          ++ old.args or [ ];
      }
    );
in
rec {
  core = import ./core.nix {
    elfwright = program;
    shell = tools.runtimeShell;
    inherit (tools) coreutils;
    inherit (pkgs.stdenv.buildPlatform) system;
  };

  # `package` with the further output `links`, a recording. All else about it is kept.
  recordPackageWith =
    options: package:
    let
      recorded = recordedDerivation options package;
      names = package.outputs or [ "out" ] ++ [ "links" ];
      overriders = builtins.filter (name: package ? ${name}) [ "override" "overrideAttrs" ];
      output =
        name:
        package
        // setOf overriders (overrider: change: recordPackageWith options (package.${overrider} change))
        // setOf names (other: output other // { outputSpecified = true; })
        // { inherit (recorded.${name}) all drvAttrs drvPath outPath outputName outputs; };
    in
    # A download can have no second output.
    if package.drvAttrs ? outputHash then package else output package.outputName;

  recordPackage = recordPackageWith { };

  # A stdenv in which every derivation records. One that links nothing is no error.
  recordStdenvWith =
    options: stdenv:
    stdenv // { mkDerivation = attrs: recordPackageWith ({ requireLinks = false; } // options) (stdenv.mkDerivation attrs); };

  recordStdenv = recordStdenvWith { };

  # Only the recording, whose links are the same bytes whichever elfwright makes it. Line tables
  # give a linker realistic debug info at a size that can be stored.
  linksOf = package: (recordedDerivation { onlyLinks = true; compilerFlags = "-g1"; } package).links;
}
