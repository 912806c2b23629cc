# What the suite is made of, for one platform: each a package, and globs for its main link.
pkgs:
let
  # A test suite takes long, and links nothing that is wanted.
  target = globs: package: {
    inherit globs;
    package = package.overrideAttrs (_: {
      doCheck = false;
      doInstallCheck = false;
    });
  };

  # With LTO, a benchmark would time the optimizer and not the linker.
  firefox = pkgs.firefox-unwrapped.override {
    ltoSupport = false;
    pgoSupport = false;
    # It puts a program of its own in the linker's place, which rewrites the output.
    elfhackSupport = false;
  };
  # ninja runs gn again when it sees that the file has changed.
  chromium = pkgs.chromium.browser.overrideAttrs (old: {
    postConfigure = (old.postConfigure or "") + ''
      printf '\n%s = false\n' use_thin_lto is_cfi >> out/Release/args.gn
    '';
  });
  # It may call an unwrapped compiler, which `linksOf` does not reach. BTF would need full DWARF.
  linux =
    (pkgs.linux_latest.override {
      structuredExtraConfig.DEBUG_INFO_BTF = pkgs.lib.mkForce pkgs.lib.kernel.no;
      ignoreConfigErrors = true;
    }).overrideAttrs
      (old: { makeFlags = old.makeFlags ++ [ "KCFLAGS=-g1" ]; });
in
{
  hello = target [ "hello" ] pkgs.hello;
  llvm = target [ "libLLVM.so*" ] pkgs.llvm;
  firefox = target [ "libxul.so" ] firefox;
  chromium = target [ "chrome" ] chromium;
  ladybird = target [ "liblagom-web.so*" ] pkgs.ladybird;
  webkitgtk = target [ "libwebkit2gtk-4.0.so*" ] (pkgs.webkitgtk_4_0 or pkgs.webkitgtk);
  # On x86 the decompressor is called vmlinux too. A relocatable kernel is linked under another name.
  linux = target [ "*/build/vmlinux" "*/build/vmlinux.unstripped" ] linux;
}
