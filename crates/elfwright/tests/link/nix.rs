//! The Nix code, with real Nix and the host's tools in place of nixpkgs.

use testkit::Text;

use crate::Project;

const PRIVATE_NIX: &str = r#"
    export NIX_STORE_DIR=$top/nix/store NIX_STATE_DIR=$top/nix/state NIX_LOG_DIR=$top/nix/log
    export NIX_CONF_DIR=$top/nix NIX_REMOTE=local HOME=$top
    mkdir -p $top/nix; trap 'chmod -R u+w $top/nix' EXIT
    printf '%s = %s\n' sandbox false substitute false substituters '' builders '' \
        build-users-group '' > $top/nix/nix.conf
    build() { nix-build "$@" --argstr elfwright "$(which elfwright)"; }
"#;

const PACKAGES: &str = r#"{ elfwright }:
let
  core = import ./core.nix { inherit elfwright; system = builtins.currentSystem; shell = "/bin/bash"; coreutils = "/usr"; };
  package = name: script: core.recordDerivation { requireLinks = true; } (derivation {
    inherit name;
    system = builtins.currentSystem;
    builder = "/bin/bash";
    args = [ "-ec" "${core.wrapLinker "/usr/bin/ld.gold" "$PWD/shims"} > wrapper; mkdir -p b $out/bin; ln -s $(cat wrapper) b/ld; ${script}" ];
    PATH = "/usr/bin";
  });
  hello = package "hello" "gcc -Bb -g1 ${./hello.c} -o hello; strip hello -o $out/bin/hello; exit 0";
in {
  suite = core.suite { hello-x86_64 = core.extractCase "hello-x86_64" "${hello}/bin/hello"; };
  idle = package "idle" "true";
}"#;

fn with_nix_files() -> Project {
    let project = Project::new();
    project.write("packages.nix", PACKAGES);
    project.sh(format!("cp '{}'/../../nix/*.nix .", env!("CARGO_MANIFEST_DIR")));
    project
}

#[test]
fn one_nix_build_yields_a_suite_that_replays() {
    with_nix_files()
        .sh(format!(
            "{PRIVATE_NIX} build packages.nix -A suite >&2
            elfwright link list result; elfwright link replay --check result/hello-x86_64 -o hello; ./hello"
        ))
        .has("ld.gold")
        .has("identical")
        .has("hello\n");
}

#[test]
fn a_package_that_links_nothing_fails_to_build() {
    let run = with_nix_files().exits(100, format!("{PRIVATE_NIX} build packages.nix -A idle"));
    run.stderr.has("the build made no link");
}

#[test]
fn every_nix_file_parses_and_names_only_what_is_defined() {
    with_nix_files().sh(format!("{PRIVATE_NIX} nix-instantiate --parse *.nix"));
}
