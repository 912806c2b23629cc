//! The few functions that `std` takes from the C maths library for us and our dependencies.
//!
//! With them here, `libm.so` is not loaded, which saves a twentieth of the time that a small file takes.

macro_rules! provide {
    ($($name:ident($($argument:ident),+)),+) => {$(
        #[expect(unsafe_code, reason = "it has the signature and meaning of the symbol it replaces")]
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: f64),+) -> f64 {
            libm::$name($($argument),+)
        }
    )+};
}

provide!(exp(x), log(x), log10(x), pow(x, y));
