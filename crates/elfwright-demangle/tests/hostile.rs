//! Names that are made to exhaust the stack, time or memory.

use elfwright_demangle::demangle;

/// On the stack that a thread has by default.
fn stays(name: String) {
    let check = move || assert!(demangle(&name) == name, "{name:.80}");
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

/// The code of the substitution at `index`.
fn substitution(index: u32) -> String {
    let Some(number) = index.checked_sub(1) else { return "S_".into() };
    let digits = [36 * 36, 36, 1].map(|unit| char::from_digit(number / unit % 36, 36).unwrap());
    format!("S{}_", String::from_iter(digits).to_uppercase())
}

/// `count` types, each of which has the one before it in place of every `%`.
fn chain(first: u32, count: u32, pattern: &str) -> String {
    (first..first + count).map(|index| pattern.replace('%', &substitution(index))).collect()
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for (start, open, middle, close, end) in [
        ("1f", "P", "i", "", ""),
        ("1f", "A1_", "i", "", ""),
        ("1f", "PF", "v", "vE", ""),
        ("1f", "N1aI", "i", "EE", ""),
        ("1f", "N1aUl", "i", "E_E", ""),
        ("1f", "N1acv", "i", "E", ""),
        ("1fI", "J", "i", "E", "Evv"),
        ("1fI", "Tp", "Ty", "", "iEvv"),
        ("1fI", "Tt", "Ty", "E", "iEvv"),
        ("1fDT", "ng", "fp_", "", "E"),
        ("1fDT", "cl", "fp_", "E", "E"),
        ("1fDT", "sr1aIX", "fp_", "EEE1b", "E"),
        ("1fDT", "rqX", "fp_", "E", "E"),
        ("", "N1fIL_Z", "1a", "EEE", ""),
        ("", "Z", "1f", "E1a", ""),
        ("", "Z1fE", "1a", "", ""),
        ("", "Thn8_", "1fv", "", ""),
        ("N", "1a", "", "", "E"),
        ("1a", "B1a", "", "", ""),
        ("", "W1a", "1a", "", ""),
        ("1fv", ".a", "", "", ""),
    ] {
        let name =
            |depth| format!("_Z{start}{}{middle}{}{end}", open.repeat(depth), close.repeat(depth));
        assert_ne!(demangle(&name(20)), name(20));
        stays(name(20_000));
    }
}

#[test]
fn back_references_cannot_make_a_name_deep() {
    // A template parameter's declaration is not printed, so nothing on the way has been seen.
    for pattern in ["TnP%", "TnK%", "TnF%vE", "TnDp%", "TnN%1aE", "TnDTst%E"] {
        let declarations = chain(1, 5000, pattern);
        stays(format!("_Z1fITn1a{declarations}iEv{}", substitution(5001)));
    }
}

#[test]
fn back_references_cannot_make_a_name_huge_or_slow() {
    stays(format!("_Z1f1a{}", chain(0, 80, "Fv%%E")));
    stays(format!("_Z1fIiEvT_{}", chain(1, 80, "Fv%%E")));
    // The search for a pack prints nothing.
    stays(format!("_Z1fITn1a{}iEvDp{}", chain(1, 80, "TnFv%%E"), substitution(81)));
    // The parser reads these arguments twice at each level.
    stays(format!("_ZN1a{}i{}Ev", "cvT_IN1a".repeat(80) + "cv", "EE".repeat(80)));
}

#[test]
fn a_template_argument_cannot_be_its_own_parameter() {
    for name in ["_Z1fIT_EvT_", "_Z1fIPT0_PT_EvT_", "_Z1fIJDpT_EEvDpT_", "_ZN1acvT_IS0_EEv"] {
        stays(name.into());
    }
}

#[test]
fn damaged_names_stay() {
    for name in ["_Z", "_Z9f", "_Z1é", "_Z1fS0_", "_Z1fv.", "_ZNH1a1fEv", "_Z99999999999999999999f"]
    {
        stays(name.into());
    }
}
