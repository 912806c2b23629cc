//! A server must be able to read a stranger's file and open nothing that the file names.

use std::env;

use elfwright_debuginfo::{ExtractOptions, Keep, extract_located};
use elfwright_elf::Elf;
use elfwright_locate::{Located, Locator};
use elfwright_symbolize::{Symbolizer, name_tables};
use testkit::sandbox;

const TEST: &str = "alone::a_file_that_is_read_alone_has_no_other_file_opened";
/// The test runs itself under strace, with this set to `alone` or to `search`.
const MODE: &str = "ELFWRIGHT_TEST_READ_MODE";

fn read_all_of(located: Located) {
    let options = ExtractOptions { keep: Keep::Lines, ..ExtractOptions::default() };
    extract_located(&located, &options).unwrap();
    located.for_each_split_unit(|_, _| ());
    located.source_files();
    name_tables(&located);
    let symbolizer = Symbolizer::new(located);
    let main = symbolizer.address_of(b"main").unwrap();
    assert_eq!(symbolizer.symbolize(main).frames[0].function.as_deref(), Some("main"));
    symbolizer.variable_at(main);
}

#[test]
fn a_file_that_is_read_alone_has_no_other_file_opened() {
    if let Ok(mode) = env::var(MODE) {
        let elf = Elf::open("stranger").unwrap();
        let located =
            if mode == "alone" { Located::alone(elf) } else { Locator::default().locate(elf) };
        return read_all_of(located);
    }
    let s = sandbox!();
    s.write("a.c", "struct shared { int a, b, c, d; } it;\nint main(void) { return it.a; }\n");
    let builds = [
        ("gcc -g -gsplit-dwarf -c a.c -o named.o; gcc named.o -o stranger", "named.dwo"),
        ("gcc -g a.c -o stranger; cp stranger twin; dwz -m named.dwz stranger twin", "named.dwz"),
        (
            "gcc -g a.c -o named.debug; objcopy -g --add-gnu-debuglink=named.debug named.debug stranger",
            "named.debug",
        ),
    ];
    for (build, named) in builds {
        s.sh(build);
        // The calls that take a path, from the moment that the file is opened.
        let paths_used = |mode: &str| {
            let this = env::current_exe().unwrap();
            s.sh(format!(
                r#"{MODE}={mode} strace -f -e trace=%file -o trace {this:?} --exact {TEST} > log
                   sed -n '/"stranger"/,$p' trace | grep -o '"[^"]*"' | sort -u"#
            ))
        };
        assert!(paths_used("search").contains(named), "a search does not open {named}");
        // The thread pool asks how many cores it may use.
        let is_harmless = |path: &&str| {
            ["\"\"", "\"stranger\""].contains(path)
                || path.starts_with("\"/sys/")
                || path.starts_with("\"/proc/")
        };
        let used = paths_used("alone");
        assert!(used.contains("stranger"));
        assert_eq!(used.lines().find(|path| !is_harmless(path)), None, "with {named}");
    }
}
