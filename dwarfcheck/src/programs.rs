//! Seeded programs of several units, whose types are hard to merge rightly.
//!
//! The units share a header of types that point at each other, and each sees only some of them
//! complete. Each unit also defines names from one small pool in its own way, so that the same name
//! is sometimes the same type and sometimes differs, near the top or only behind a pointer.

use fastrand::Rng;

/// The language of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `unit*.c`
    C,
    /// `unit*.cc`
    Cpp,
}

/// How many `shared` types the header has.
pub const SHARED_TYPES: usize = 6;
/// How many `clash` types, `alias` typedefs and `COLOR` enumerators the units choose from.
pub const CLASHING_NAMES: usize = 4;
/// How many units a program has. Unit N defines the function `enterN`.
pub const UNITS: usize = 4;

const SCALARS: &[&str] = &["int", "unsigned", "long", "short", "char", "double"];

/// The names and contents of a program's files. It needs no library, and `main` returns 0.
pub fn generate(seed: u64, language: Language) -> Vec<(String, String)> {
    let mut rng = Rng::with_seed(seed);
    // Two versions of each clashing name, so that some units agree and some do not.
    let versions = [(); 2].map(|()| (0..CLASHING_NAMES).map(|n| clashing(&mut rng, n)).collect());
    let mut files = vec![("shared.h".to_owned(), header(&mut rng, language))];
    for number in 0..UNITS {
        let extension = if language == Language::C { "c" } else { "cc" };
        files.push((
            format!("unit{number}.{extension}"),
            unit(&mut rng, language, number, &versions),
        ));
    }
    files
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn members(rng: &mut Rng, family: &str, family_size: usize) -> String {
    let count = rng.usize(1..5);
    let member = |n| {
        let (scalar, other) = (pick(rng, SCALARS), rng.usize(..family_size));
        match rng.u8(..9) {
            0 => format!("{scalar} m{n}[{}]; ", rng.u8(1..4)),
            1 => format!("unsigned m{n} : {}; ", rng.u8(1..9)),
            2 => format!("union {{ {scalar} a{n}; struct {family}{other} *b{n}; }}; "),
            3 => format!("{scalar} (*m{n})(const struct {family}{other} *); "),
            4 => format!("struct shared{} *m{n}; ", rng.usize(..SHARED_TYPES)),
            5 | 6 => format!("struct {family}{other} *m{n}; "),
            _ => format!("{scalar} m{n}; "),
        }
    };
    (0..count).map(member).collect()
}

fn header(rng: &mut Rng, language: Language) -> String {
    let mut text = String::new();
    text.extend((0..SHARED_TYPES).map(|n| format!("struct shared{n};\n")));
    text.extend((0..CLASHING_NAMES).map(|n| format!("struct clash{n};\n")));
    for n in 0..SHARED_TYPES {
        // Through this pointer, one definition comes to mean several.
        let clash = if rng.u8(..4) == 0 {
            format!("struct clash{} *clash; ", n % CLASHING_NAMES)
        } else {
            String::new()
        };
        let members = members(rng, "shared", SHARED_TYPES);
        text += &format!("#ifdef SEES_{n}\nstruct shared{n} {{ {members}{clash}}};\n#endif\n");
    }
    text += include_str!("programs/shared.h");
    if language == Language::Cpp {
        text += include_str!("programs/shared.hh");
    }
    text
}

/// A struct, a typedef and an enumerator.
fn clashing(rng: &mut Rng, n: usize) -> [String; 3] {
    let target =
        if rng.bool() { pick(rng, SCALARS).to_owned() } else { format!("struct clash{n} *") };
    let tag = if rng.bool() { format!("color{n}") } else { String::new() };
    [
        format!("struct clash{n} {{ {}}} OWN(clash{n}_);\n", members(rng, "clash", CLASHING_NAMES)),
        format!("typedef {target} alias{n}; alias{n} OWN(alias{n}_);\n"),
        format!(
            "enum {tag} {{ COLOR{n} = {} }} OWN(color{n}_) __attribute__((used));\n",
            rng.i32(-2..3) * 100
        ),
    ]
}

fn unit(
    rng: &mut Rng,
    language: Language,
    number: usize,
    versions: &[Vec<[String; 3]>; 2],
) -> String {
    let seen: Vec<_> = (0..SHARED_TYPES).filter(|_| rng.u8(..3) != 0).collect();
    let mut text = format!("#define OWN(name) name##{number}\n");
    text.extend(seen.iter().map(|n| format!("#define SEES_{n}\n")));
    text += "#include \"shared.h\"\n";
    text.extend(seen.iter().map(|n| format!("struct shared{n} OWN(shared{n}_);\n")));
    for (n, (usual, odd)) in versions[0].iter().zip(&versions[1]).enumerate() {
        for (usual, odd) in usual.iter().zip(odd) {
            text += pick(rng, &[usual, usual, odd, "\n"]);
        }
        text += &format!("struct clash{n} *OWN(pointer{n}_);\n");
    }

    let [first, second] = [(); 2].map(|()| pick(rng, &SCALARS[..3]));
    text += &format!("static {first} state = {};\n", rng.u8(..3));
    text += &format!(
        "static APART int helper(int n) {{ struct local {{ {second} m; }} l = {{ 1 }}; return n + l.m + state++; }}\n"
    );
    text += &format!(
        "int OWN(dead)(int n) {{ struct unseen {{ {first} m; }} u = {{ 2 }}; return twice(n) + u.m + sink; }}\n"
    );
    text += "APART int OWN(twin)(int n) { return n * 7 + sink; }\n";
    let mut calls = vec![
        "twice(n)",
        "through_pointer(n)",
        "(int)scaled(n)",
        "OWN(twin)(n)",
        "ignores(n, n + 1)",
    ];
    if language == Language::Cpp {
        text += &format!(
            "namespace {{ struct Hidden {{ {first} m; int get() {{ return m + sink; }} }}; enum {{ SECRET = {number} }}; }}\n"
        );
        text += pick(
            rng,
            &[
                "using namespace outer;\n",
                "using outer::Widget;\n",
                "namespace brief = outer::inner;\n",
                "\n",
            ],
        );
        calls.extend(CPP_CALLS);
    }
    rng.shuffle(&mut calls);
    text += "APART int OWN(enter)(int n) {\n  int sum = helper(n);\n";
    for call in &calls[..calls.len() * 2 / 3] {
        text += &format!("  {{ int part = {call}; sink = part; sum += part; }}\n");
    }
    text += "  return sum;\n}\n";

    if number == 0 {
        text += "volatile int sink;\n";
        text.extend((1..UNITS).map(|n| format!("int enter{n}(int);\n")));
        text += "int main(int argc, char **argv) {\n";
        text.extend((0..UNITS).map(|n| format!("  sink = enter{n}(argc);\n")));
        text += "  return 0;\n}\n";
    }
    text
}

/// Each makes a unit mention other members of the header's classes.
const CPP_CALLS: &[&str] = &[
    "outer::Widget().size()",
    "outer::Widget().as<char>(n)",
    "outer::Widget().as<long>(n)",
    "outer::Widget().visit(Hidden())",
    "outer::Widget().call([n] { return n + SECRET; })",
    "outer::Widget::Part().weight + outer::Widget::limit",
    "outer::Derived().size()",
    "outer::Box<int, 2>().first()",
    "outer::Box<int, 2>().last()",
    "outer::Box<Hidden, 1>().first().get()",
    "outer::Box<clash0 *, 1>().first() != 0",
    "outer::Box<short, 3>::Cursor().at",
    "outer::inner::with_local(n)",
    "outer::inner::with_lambda(n)",
    "(int)outer::Mode::Fast + sizeof(outer::Box<long, 1>::Item)",
];
