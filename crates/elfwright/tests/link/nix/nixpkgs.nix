# Stands in for nixpkgs, on the host's tools: a compiler and a linker behind wrapper scripts, and a
# package of each shape that is hard to record.
{ system, crossSystem ? null, ... }:
let
  plain = name: script: derivation {
    inherit name system;
    builder = "/bin/bash";
    args = [ "-ec" "mkdir -p $out/bin; cd $out/bin; ${script}\nexit 0" ];
    PATH = "/usr/bin";
  };
  toolchain = plain "toolchain" ''
    printf '#!/bin/bash\nexec /usr/bin/gcc -B%s "$@" $NIX_CFLAGS_COMPILE\n' "$PWD" > cc
    printf '#!/bin/bash\n/usr/bin/ld.bfd "$@" -rpath /from-the-wrapper\n' > ld
    chmod +x cc ld
  '';
  unwrapped = plain "unwrapped" "ln -s /usr/lib/llvm-22/bin/ld.lld /usr/bin/ld.gold .";

  mkDerivation = attrs:
    let
      separateDebugInfo = attrs.separateDebugInfo or false;
      defaults = { inherit system toolchain separateDebugInfo; builder = "/bin/bash"; args = [ ./setup.sh ]; nativeBuildInputs = [ ]; };
      outputs = attrs.outputs or [ "out" ] ++ (if separateDebugInfo then [ "debug" ] else [ ]);
    in
    derivation (defaults // attrs // { inherit outputs; })
    // { overrideAttrs = change: mkDerivation (attrs // change attrs); };
  package = name: attrs: buildCommand: mkDerivation (attrs // { inherit name buildCommand; });

  # Its object names the output, as most do.
  source = ''printf 'const char path[] = "%s"; int main(void) { return 0; }' "$prefix" > app.c;'';
  app = name: attrs: link: package name (attrs // { prefix = placeholder "out"; }) "${source} $CC -c app.c; ${link}; cp app $out";
  stdenv = { inherit mkDerivation; buildPlatform = { inherit system; }; };
in
rec {
  inherit stdenv;
  pkgsBuildBuild = { inherit stdenv; runtimeShell = "/bin/bash"; coreutils = "/usr"; };

  shapes = {
    wrapped = app "wrapped" { disallowedReferences = [ toolchain ]; } "$CC app.o -o app";
    llvmBintools = app "llvm" { nativeBuildInputs = [ unwrapped ]; } "$CC -fuse-ld=lld app.o -o app";
    namedLinker = app "named" { LD = "${unwrapped}/bin/ld.gold"; } ''make -f <(echo 'app: ; $(LD) -e main app.o -o app')'';
    ownDriver = app "driver" { } ''
      echo 'int main(void) { execlp("ld.gold", "ld.gold", "-e", "main", "app.o", "-o", "app", NULL); }' |
        $CC -include unistd.h -xc - -o driver; ./driver'';
    debugInfo = app "debug" { separateDebugInfo = true; } "$CC app.o -o app";
    structured = app "structured" { __structuredAttrs = true; outputChecks.out.disallowedReferences = [ toolchain ]; } "$CC app.o -o app";
    # An unused member names `out`, and `out` names `lib`.
    severalOutputs = app "several" { outputs = [ "out" "lib" ]; } ''
      ar rc unused.a app.o; $CC -shared unused.a -o $lib/lib.so; $CC app.o -Wl,-rpath,$lib -o app'';
    removedReference = app "removed" { } ''$CC app.o -o app; sed -i "s|''${out##*/}|$(echo ''${out##*/} | tr -c '\n' e)|g" app'';
  };
  idle = package "idle" { } "true";
  unseen = app "unseen" { postHook = "unset LD_PRELOAD"; } "echo the long build; $CC app.o -o app";

  # Of the targets, one builds, one fails to build, and the others fail to evaluate.
  hello = if crossSystem == null then app "hello" { } "$CC app.o -o hello; cp hello app" else package "hello" { } "false";
}
