//! What a caller gets from the DWARF that gcc writes.

use elfwright_dwarf::gimli::{self, SectionId};
use elfwright_dwarf::{Declaration, Dwarf, DwarfFile, Error, NoSideFiles, Text};
use elfwright_elf::Elf;
use testkit::Sandbox;

const SOURCE: &str = "#define ANSWER 42
struct pair { long first, second; } table[3][5];
int main(void) { return table[0][0].first + ANSWER; }
";

/// Runs `script`, which makes the file `out` from `a.c`.
fn build(script: &str) -> (Sandbox, DwarfFile) {
    let s = Sandbox::new(std::env::current_exe().unwrap());
    s.write("a.c", SOURCE);
    s.sh(script);
    let file = DwarfFile::new(Elf::open(s.path("out")).unwrap(), NoSideFiles);
    (s, file)
}

fn address_of(s: &Sandbox, symbol: &str) -> u64 {
    let digits = s.sh(format!("nm out | awk '$3 == \"{symbol}\" {{ printf $1 }}'"));
    u64::from_str_radix(&digits, 16).unwrap()
}

fn function_at(dwarf: &Dwarf, address: u64) -> Result<Declaration, Error> {
    let unit = dwarf.unit(dwarf.unit_at(address)?.unwrap())?;
    let function = dwarf.functions(&unit)?.at(address).unwrap();
    let scope = dwarf.scopes(&unit, function)?.chain_at(address).next().unwrap();
    Ok(Declaration::clone(&*dwarf.declaration(&unit, scope)?))
}

#[test]
fn type_units_are_read_in_programs_and_objects_of_either_version() {
    for flags in ["-gdwarf-4", "-gdwarf-5", "-gdwarf-4 -c", "-gdwarf-5 -c -gz"] {
        let (s, file) = build(&format!("gcc -g {flags} -fdebug-types-section a.c -o out"));
        let dwarf = file.dwarf().unwrap();
        let [unit] = &dwarf.type_units().unwrap()[..] else { panic!("not one with {flags}") };
        let gimli::UnitType::Type { type_signature, type_offset } = unit.gimli().type_() else {
            panic!("no type unit with {flags}");
        };
        let signature = s.sh("readelf -wi out | awk '/Signature:/ { printf $2 }'");
        assert_eq!(format!("{:#x}", type_signature.0), signature, "{flags}");
        let entry = dwarf.entry(unit, type_offset);
        assert_eq!(entry.declaration().unwrap().name, Some(Text::from(&b"pair"[..])), "{flags}");
        assert_eq!(entry.type_size(), Ok(Some(16)), "{flags}");
    }
}

#[test]
fn macros_are_read_from_compressed_sections() {
    let (s, file) = build(
        "gcc -g3 -gz a.c -o out; objcopy --decompress-debug-sections out plain
                           objcopy --dump-section .debug_macro=macros plain unused",
    );
    let dwarf = file.dwarf().unwrap();
    assert_eq!(dwarf.section(SectionId::DebugMacro).unwrap().slice(), s.read("macros"));
    let all = dwarf.gimli().unwrap();
    assert!(all.macros(gimli::DebugMacroOffset(0)).unwrap().next().unwrap().is_some());
}

#[test]
fn a_path_that_is_not_utf_8_keeps_its_bytes() {
    let (s, file) = build(r"cp a.c $'caf\xe9.c'; gcc -g caf*.c -o out");
    let main = function_at(&file.dwarf().unwrap(), address_of(&s, "main")).unwrap();
    let path = main.file.unwrap();
    assert!(path.as_bytes().ends_with(b"/caf\xe9.c"));
    assert!(path.to_lossy().ends_with("/caf\u{fffd}.c"));
}

#[test]
fn the_size_of_an_array_is_that_of_its_symbol() {
    let (s, file) = build("gcc -g a.c -o out");
    let table = file.dwarf().unwrap().global_at(address_of(&s, "table")).unwrap().unwrap();
    let size = s.sh("readelf -sW out | awk '$8 == \"table\" { printf $3 }'");
    assert_eq!(table.size, Some(size.parse().unwrap()));
}

#[test]
fn a_dwo_file_that_the_caller_does_not_give_is_missing_though_it_exists() {
    let (s, file) = build("gcc -g -gsplit-dwarf a.c -o out; test -s *.dwo");
    let main = function_at(&file.dwarf().unwrap(), address_of(&s, "main"));
    assert!(matches!(main, Err(Error::MissingPart(_))), "{main:?}");
}
