# The links of the suite for one platform: each is a file that carries its reproducer.
{ pkgs, recording }:
let
  inherit (pkgs) lib;
  inherit (recording) requireLinks;

  # Line tables give a linker realistic debug info at a size that can be stored.
  instrument = stdenv: pkgs.withCFlags [ "-g1" ] (recording.wrapLinkers stdenv);
  withStdenv = package: flags: requireLinks (package.override (flags // { stdenv = instrument pkgs.stdenv; }));

  # Chromium takes rustc's clang, from `pkgs` and from `pkgsBuildBuild`.
  withRustcStdenv =
    set:
    let
      stdenv = instrument set.rustc.llvmPackages.stdenv;
      llvmPackages = set.rustc.llvmPackages // {
        inherit stdenv;
        inherit (stdenv.cc) bintools;
      };
    in
    set // { rustc = set.rustc // { inherit llvmPackages; }; };
  chromium = pkgs.chromium.override {
    pkgs = withRustcStdenv pkgs;
    newScope = scope: pkgs.newScope (scope // { pkgsBuildBuild = withRustcStdenv pkgs.pkgsBuildBuild; });
  };

  # With LTO, a benchmark would time the optimizer and not the linker.
  chromiumWithoutLto = chromium.browser.overrideAttrs (old: {
    configurePhase = old.configurePhase + ''
      printf '%s = false\n' use_thin_lto is_cfi >> out/Release/args.gn
    '';
  });
  firefox = withStdenv pkgs.firefox-unwrapped {
    ltoSupport = false;
    pgoSupport = false;
  };
  webkitgtk = requireLinks (pkgs.webkitgtk.override { clangStdenv = instrument pkgs.clangStdenv; });
in
{
  hello = "${withStdenv pkgs.hello { }}/bin/hello";
  llvm = "${lib.getLib (withStdenv pkgs.llvm { })}/lib/libLLVM.so";
  firefox = "${firefox}/lib/firefox/libxul.so";
  chromium = "${requireLinks chromiumWithoutLto}/libexec/chromium/chromium";
  ladybird = "${withStdenv pkgs.ladybird { }}/lib/liblagom-web.so";
  webkitgtk = "${lib.getLib webkitgtk}/lib/libwebkit2gtk-4.0.so";
  linux = "${(withStdenv pkgs.linux_latest { }).dev}/vmlinux";
}
