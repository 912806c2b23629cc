//! Small pprof profiles, and what pprof itself reads in one.

use testkit::Sandbox;

pub(crate) fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

pub(crate) fn field(tag: u64, content: &[u8]) -> Vec<u8> {
    [&varint(tag << 3 | 2), &varint(content.len() as u64), content].concat()
}

/// A message whose fields are these numbers, from tag 1 on.
pub(crate) fn numbers(numbers: &[u64]) -> Vec<u8> {
    (1..)
        .zip(numbers)
        .flat_map(|(tag, &number)| [varint(tag << 3), varint(number)].concat())
        .collect()
}

/// Writes `in.pb`. Each row is one mapping with one sample in it, as shell words:
/// `FILE BUILD-ID START LIMIT OFFSET ADDRESS`. A build ID of `-` is none.
pub(crate) fn write_profile(s: &Sandbox, setup: &str, rows: &[&str]) {
    let print: String =
        rows.iter().map(|row| format!("printf '%s %s %u %u %u %u\\n' {row}\n")).collect();
    let mut profile = [field(1, &numbers(&[1, 1])), field(6, b""), field(6, b"samples")].concat();
    for (id, row) in (1..).zip(s.sh(format!("{setup}\n{print}")).lines()) {
        let words: Vec<_> = row.split(' ').collect();
        let [start, limit, offset, address] = [2, 3, 4, 5].map(|at| words[at].parse().unwrap());
        profile.extend(field(2, &numbers(&[id, 1])));
        profile.extend(field(3, &numbers(&[id, start, limit, offset, 2 * id, 2 * id + 1])));
        profile.extend(field(4, &numbers(&[id, id, address])));
        profile.extend(
            [words[0], words[1].trim_matches('-')].map(|text| field(6, text.as_bytes())).concat(),
        );
    }
    s.write("in.pb", profile);
}

/// What pprof shows for each location of `profile`: `FUNCTION FILE:LINE`, or nothing.
pub(crate) fn locations(s: &Sandbox, profile: &str) -> Vec<String> {
    let raw = s.sh(format!("go tool pprof -symbolize=none -raw {profile}"));
    let rows = raw.lines().filter_map(|line| line.split_once(" M="));
    rows.map(|(_, rest)| rest.split_once(' ').unwrap_or_default().1.trim().to_owned()).collect()
}
