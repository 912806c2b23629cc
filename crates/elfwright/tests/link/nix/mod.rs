//! The Nix code, with real Nix, and `nixpkgs.nix` in place of nixpkgs.

use testkit::Text;

use crate::Project;

/// `build EXPRESSION` has `pkgs` in scope, and all that `recordingFor` gives.
const PRIVATE_NIX: &str = r#"
    export NIX_STORE_DIR=$top/nix/store NIX_STATE_DIR=$top/nix/state NIX_LOG_DIR=$top/nix/log
    export NIX_CONF_DIR=$top/nix NIX_REMOTE=local HOME=$top NIX_PATH=
    mkdir -p $top/nix; trap 'chmod -R u+w $top/nix' EXIT
    printf '%s = %s\n' sandbox false substitute false substituters '' builders '' \
        build-users-group '' max-jobs 2 > $top/nix/nix.conf
    install_as() { mkdir -p $top/$1/bin; ln -sf "$(which elfwright)" $top/$1/bin; tool=$top/$1; }
    install_as first
    build() {
        nix-build --no-out-link -E "let pkgs = import ./nixpkgs.nix { system = builtins.currentSystem; }; in
            with (import ./recipe { elfwright = \"$tool\"; }).recordingFor pkgs; $1"
    }
"#;

fn with_recipe() -> Project {
    let project = Project::new();
    project.write("nixpkgs.nix", include_str!("nixpkgs.nix"));
    project.write("setup.sh", include_str!("setup.sh"));
    project.sh(format!("cp -r '{}'/../../nix recipe", env!("CARGO_MANIFEST_DIR")));
    project
}

#[test]
fn each_shape_of_package_builds_and_its_link_replays() {
    let linkers = with_recipe().sh(format!(
        r#"{PRIVATE_NIX}
        for links in $(build 'map (package: (recordPackage package).links) (builtins.attrValues pkgs.shapes)'); do
            elfwright link replay --check $links --only app -o app >&2
            elfwright link list --json $links --only app | grep -o 'LLD\|GNU gold\|GNU ld'
        done
        readelf -d app | grep -q from-the-wrapper; cmp app $(build 'recordPackage pkgs.shapes.wrapped')/app"#
    ));
    assert_eq!(linkers, "GNU ld\nLLD\nGNU gold\nGNU gold\nGNU ld\nGNU ld\nGNU ld\nGNU ld\n");
}

#[test]
fn another_elfwright_makes_the_same_suite_with_line_tables_only() {
    let dwarf = with_recipe().sh(format!(
        r#"{PRIVATE_NIX}
        suites='map (package: core.extractOnly "app" [ "none" "app" ] (linksOf package)) (with pkgs.shapes; [ structured debugInfo ])'
        first=($(build "$suites")); install_as second; second=($(build "$suites"))
        for n in 0 1; do test ${{first[n]}} != ${{second[n]}}; diff -r --no-dereference ${{first[n]}} ${{second[n]}}; done
        links=$(build 'linksOf pkgs.shapes.debugInfo'); install_as first; diff -r $links $(build 'linksOf pkgs.shapes.debugInfo')
        elfwright link replay --check ${{first[1]}} -o app >&2; readelf --debug-dump=info app
        test $(ls -d $NIX_STORE_DIR/*-debug-debug | wc -l) = 2"#
    ));
    dwarf.has("DW_TAG_subprogram").lacks("DW_TAG_base_type");
}

#[test]
#[ignore = "Nix's sandbox needs namespaces, which a container may not allow"]
fn each_shape_of_package_builds_in_the_sandbox() {
    with_recipe().sh(format!(
        r#"{PRIVATE_NIX}
        printf '%s = %s\n' sandbox true sandbox-fallback false \
            sandbox-paths "/usr /bin /lib /lib64? /etc/alternatives $tool $(which elfwright)" >> $top/nix/nix.conf
        all=$(build 'map linksOf (builtins.attrValues pkgs.shapes)')
        for links in $all; do elfwright link replay --check $links; elfwright link list $links | grep /build/app; done"#
    ));
}

#[test]
fn embedding_and_a_recording_stdenv_are_there_on_request() {
    with_recipe().sh(format!(
        r#"{PRIVATE_NIX}
        elfwright link replay --check $(build 'core.extractCase "app" "${{recordPackageWith {{ embed = true; }} pkgs.shapes.structured}}/app"')
        build '((recordStdenv pkgs.stdenv).mkDerivation {{ name = "idle"; buildCommand = "true"; }}).links'"#
    ));
}

#[test]
fn a_package_that_cannot_record_fails_and_as_early_as_is_known() {
    let project = with_recipe();
    let fails =
        |name| project.exits(100, format!("{PRIVATE_NIX} build 'recordPackage pkgs.{name}'"));
    fails("idle").stderr.has("the build made no link");
    fails("unseen").stderr.has("cannot be recorded").lacks("the long build");
}

#[test]
fn a_target_that_fails_does_not_cost_the_others() {
    let project = with_recipe();
    let run = project.exits(
        1,
        format!(
            r#"{PRIVATE_NIX} recipe/collect.sh suite --argstr system $(uname -m)-linux \
                --arg nixpkgs ./nixpkgs.nix --argstr elfwright $tool"#
        ),
    );
    run.stderr.has("not built: chromium-");
    project.sh("elfwright link replay --check suite").has("hello-").has("identical");
}

#[test]
fn an_old_rust_is_refused_with_the_way_out() {
    let refusal = with_recipe().fails(format!(
        r#"{PRIVATE_NIX} nix-instantiate --eval -E 'import ./recipe/package.nix {{
            rustc.version = "1.80.0"; rustPlatform = null;
            lib = {{
                importTOML = _: {{ workspace.package.rust-version = "1.95"; }};
                versionAtLeast = have: want: builtins.compareVersions have want >= 0;
                assertMsg = holds: message: holds || throw message;
            }};
        }}'"#
    ));
    refusal.has("needs Rust 1.95, and this nixpkgs has 1.80.0").has("--arg toolPkgs");
}
