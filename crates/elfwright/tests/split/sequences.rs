//! The rule for every verb: afterwards gdb and `symbolize` know at least what they knew before.
//!
//! Random sequences of our verbs, of other tools and of interruptions run over a tree that has each
//! kind of part. The other tools may lose things, and so lead to states that we would not make.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use testkit::seeded;

use crate::knowledge::{Knowledge, tree};

const TREE: &str = "
    build bin/plain -Wl,-rpath,/build; cp tree/bin/plain tree/bin/rpath; patchelf --set-rpath /usr tree/bin/rpath
    build bin/no-id -Wl,--build-id=none
    build bin/linked; mkdir tree/sbin; ln tree/bin/linked tree/sbin/linked
    with_dwz -r lib/.dwz/relative bin/dwz-a lib/dwz-b
    with_dwz -M$top/tree/lib/absolute lib/absolute bin/dwz-c bin/dwz-d
    with_dwp packed/dwp; ln -s dwp tree/packed/symlink
    with_dwo absolute/dwo; with_relative_dwo relative/dwo
    cp -a tree pristine";

const FILES: [&str; 10] = [
    "tree/bin/plain",
    "tree/bin/rpath",
    "tree/bin/no-id",
    "tree/bin/linked",
    "tree/bin/dwz-a",
    "tree/lib/dwz-b",
    "tree/bin/dwz-c",
    "tree/packed/dwp",
    "tree/absolute/dwo",
    "tree/relative/dwo",
];
const OTHER_NAMES: [&str; 2] = ["tree/sbin/linked", "tree/packed/symlink"];

/// `$F` is a program, `$D` its folder, `$N` its name and `$FORMAT` a compression.
const VERBS_ON_ONE_FILE: [&str; 20] = [
    "eu-strip -f $F.debug $F",
    "objcopy --compress-debug-sections=$FORMAT $F.debug",
    "split $F",
    "split $F --strip debug --debug-file $F.dbg",
    "split $F --debug-file $D/.debug/$N.debug --compress $FORMAT",
    "split $F --debug-dir debug --mini-debuginfo",
    "split pristine/${F#tree/} -o $F",
    "extract $F -o $F.debug --compress $FORMAT",
    "compress $F.debug --to $FORMAT",
    "compress $F --to $FORMAT -o $F.debug",
    "merge $F $(debug_file) -o $F",
    "merge $F $(debug_file) -o $(debug_file)",
    "extract $F -o $D/.debug/$N.debug",
    "shrink $F",
    "shrink $(debug_file) --compress $FORMAT",
    "shrink $F -o $F.debug",
    "split $F --shrink",
    "split $F --shrink --debug-dir debug",
    "split pristine/${F#tree/} -o $F --shrink --compress $FORMAT",
    "extract $F -o $F.debug --shrink",
];
const VERBS_ON_TREES: [&str; 7] = [
    "split tree",
    "split tree --strip debug --compress none",
    "split tree --debug-dir debug",
    "compress tree debug --to $FORMAT",
    "compress debug --to $FORMAT",
    "shrink tree debug",
    "split tree --shrink --debug-dir debug",
];
const OTHER_TOOLS: [&str; 6] = [
    "has_dwarf && gnu_split $F $F.debug",
    "has_dwarf && gnu_split $F $D/.debug/$N.dbg -g",
    "has_dwarf && eu-strip -f $F.debug $F",
    "has_dwarf && cp $F $F.full && objcopy -g -R .gnu_debuglink $F && objcopy --add-gnu-debuglink=$F.full $F",
    "objcopy --decompress-debug-sections $(debug_file) && dwz $(debug_file)",
    "cp pristine/${F#tree/} $F",
];

const FUNCTIONS: &str = r#"
    has_dwarf() { readelf -SW $F | grep debug_info; }
    debug_file() {
        id=$(readelf -n $F | awk '/Build ID/ { print substr($3, 1, 2) "/" substr($3, 3) }')
        for file in debug/.build-id/$id.debug $F.debug $F.dbg $D/.debug/$N.* $F.debug; do test -f $file && break; done
        echo $file
    }"#;

#[derive(Clone, Debug)]
enum Action {
    OnOneFile(&'static str),
    OnTrees(&'static str),
    /// The signal comes as a file is given a name for the nth time.
    Interrupted {
        verb: &'static str,
        signal: &'static str,
        nth: u32,
    },
    AtOnce(&'static str, &'static str),
    OtherTool(&'static str),
}

#[derive(Clone, Debug)]
struct Step {
    action: Action,
    /// Whether it is for the program of the step before, so that the steps build on each other.
    stays: bool,
    file: &'static str,
    format: &'static str,
}

fn any_step() -> impl Strategy<Value = Step> {
    let on_trees = || select(&VERBS_ON_TREES[..]);
    let action = prop_oneof![
        6 => select(&VERBS_ON_ONE_FILE[..]).prop_map(Action::OnOneFile),
        2 => on_trees().prop_map(Action::OnTrees),
        1 => (on_trees(), select(&["INT", "KILL"][..]), 1..4u32)
            .prop_map(|(verb, signal, nth)| Action::Interrupted { verb, signal, nth }),
        1 => (on_trees(), on_trees()).prop_map(|(first, second)| Action::AtOnce(first, second)),
        3 => select(&OTHER_TOOLS[..]).prop_map(Action::OtherTool),
    ];
    let format = select(&["none", "zlib", "zstd", "zlib-gnu"][..]);
    (action, prop::bool::weighted(0.8), select(&FILES[..]), format)
        .prop_map(|(action, stays, file, format)| Step { action, stays, file, format })
}

impl Action {
    fn script(&self) -> String {
        match self {
            Self::OnOneFile(verb) | Self::OnTrees(verb) => format!("elfwright {verb}"),
            Self::Interrupted { verb, signal, nth } => format!(
                "strace -f -o empty/trace -e trace=linkat -e inject=linkat:signal={signal}:when={nth} elfwright {verb}"
            ),
            Self::AtOnce(first, second) => {
                format!("elfwright {first} & elfwright {second} || true; wait")
            }
            Self::OtherTool(script) => script.to_string(),
        }
    }
}

#[test]
fn no_sequence_of_verbs_loses_debug_info() {
    let cases = std::env::var("PROPTEST_CASES").map_or(6, |cases| cases.parse().unwrap());
    let config = ProptestConfig { max_shrink_iters: 0, ..seeded(cases) };
    let programs = [&FILES[..], &OTHER_NAMES].concat();
    let s = tree(TREE);
    s.assert_all_is_known(&programs);
    let everything = s.facts(&programs);

    let run = |steps: Vec<Step>| {
        s.sh("rm -rf tree debug; cp -a pristine tree; mkdir debug; for folder in tree/*; do mkdir $folder/.debug; done");
        let (mut known, mut file, mut history) = (everything.clone(), steps[0].file, String::new());
        for step in steps {
            if !step.stays {
                file = step.file;
            }
            let script = format!(
                "F={file} FORMAT={}; D=${{F%/*}} N=${{F##*/}}; {}",
                step.format,
                step.action.script()
            );
            let before = s.state();
            let outcome = s.run(format!(". ./recipes; {FUNCTIONS}\n{script}"));
            history += &format!("\n$ {script}\n{}{}", outcome.stdout, outcome.stderr);
            if let Action::OnOneFile(_) | Action::OnTrees(_) = step.action {
                prop_assert!(matches!(outcome.code, Some(0 | 1)), "{history}");
            }
            let has_changed = s.state() != before;
            if let (Action::OnOneFile(_), Some(1)) = (&step.action, outcome.code) {
                prop_assert!(!has_changed, "a refusal has changed a file:{history}");
            }
            if has_changed {
                let now = s.facts(&programs);
                let lost: Vec<_> = known.difference(&now).collect();
                let is_ours = !matches!(step.action, Action::OtherTool(_));
                prop_assert!(!is_ours || lost.is_empty(), "lost {lost:?}:{history}");
                known = now;
            }
        }
        Ok(())
    };
    TestRunner::new(config)
        .run(&prop::collection::vec(any_step(), 8), run)
        .unwrap_or_else(|failure| panic!("{failure}"));
}
