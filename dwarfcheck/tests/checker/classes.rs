//! What a C++ class may gain, and what it may not.

use testkit::{Run, Text};

use crate::sandbox;

/// Builds a library whose two units define `ONE` and `TWO`, without and with `AFTER`, and compares.
#[track_caller]
fn compare(source: &str) -> Run {
    let s = sandbox();
    s.write("both.cc", source);
    s.sh("build() {
            for unit in ONE TWO; do g++ -w -g -gno-column-info -fPIC -D$unit -D$1 -c both.cc -o $unit.o; done
            g++ -shared -nostdlib ONE.o TWO.o -o $1
          }
          build BEFORE; build AFTER");
    s.run("dwarfcheck BEFORE AFTER")
}

#[test]
fn a_class_gains_only_the_members_of_its_namesakes() {
    let source = |first: &str, second: &str| {
        format!(
            "#if defined TWO || defined AFTER
             #define MORE static void more();
             #endif
             #ifndef MORE
             #define MORE
             #endif
             #ifdef ONE
             struct {first} {{ int x; MORE }} one;
             #else
             #line 8
             struct {second} {{ int x; MORE }} two;
             #endif\n"
        )
    };
    let run = compare(&source("Same", "Same"));
    assert_eq!(run.code, Some(0), "{run:?}");
    compare(&source("Same", "Other")).stdout.has("`more` is like nothing in the old file");
    compare(&source("", "")).stdout.has("a class without a name has gained a function");
}

#[test]
fn instances_of_a_template_keep_arguments_that_differ_only_inside() {
    let run = compare(
        "#ifdef AFTER
         #define NAME(before, after) after
         #else
         #define NAME(before, after) before
         #endif
         template <class T> struct Box { int m; };
         #ifdef ONE
         auto make() {
           struct Item { int i; };
           typedef Item First;
           {
             struct Item { float f; };
             struct Both { Box<NAME(First, Item)> first; Box<NAME(Item, First)> second; };
             return Both();
           }
         }
         #endif\n",
    );
    run.stdout.has("DW_TAG_template_type_parameter");
}

#[test]
fn a_template_over_a_type_of_one_unit_is_not_completed_from_another() {
    let source = |scope: &str| {
        format!(
            "template <class> struct Crate;
             template <class T> struct Crate {{ char bytes[3]; }};
             namespace {scope} {{ struct Item; }}
             using Box = Crate<{scope}::Item>;
             [[gnu::used]] static Box *pointer;
             #if defined TWO || defined AFTER
             static_assert(sizeof(Box) == 3);
             #endif\n"
        )
    };
    let run = compare(&source("named"));
    assert_eq!(run.code, Some(0), "{run:?}");
    compare(&source("")).stdout.has("not every definition of the name agrees");
}
