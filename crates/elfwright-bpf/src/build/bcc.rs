//! Recognises bcc's dialect of C, and says what each of its lines becomes under libbpf.

use std::path::Path;

use crate::wording::printable;
use crate::{Code, Diagnostic, Location};

/// bcc's macros for maps: the type under libbpf, and whether the macro takes the type of the key.
const MAPS: [(&str, &str, bool); 7] = [
    ("BPF_HASH", "HASH", true),
    ("BPF_LRU_HASH", "LRU_HASH", true),
    ("BPF_PERCPU_HASH", "PERCPU_HASH", true),
    ("BPF_ARRAY", "ARRAY", false),
    ("BPF_PERCPU_ARRAY", "PERCPU_ARRAY", false),
    ("BPF_HISTOGRAM", "HASH", true),
    ("BPF_STACK_TRACE", "STACK_TRACE", false),
];

/// The methods of its maps. `$m` is the map, and `$1` and so on are the arguments.
const METHODS: [(&str, &str); 14] = [
    ("lookup", "`bpf_map_lookup_elem(&$m, $1)`"),
    ("update", "`bpf_map_update_elem(&$m, $1, $2, BPF_ANY)`"),
    ("insert", "`bpf_map_update_elem(&$m, $1, $2, BPF_NOEXIST)`"),
    ("delete", "`bpf_map_delete_elem(&$m, $1)`"),
    ("lookup_or_try_init", INITIALISE),
    ("lookup_or_init", INITIALISE),
    ("increment", INCREMENT),
    ("atomic_increment", INCREMENT),
    ("perf_submit", "`bpf_perf_event_output($1, &$m, BPF_F_CURRENT_CPU, $2, $3)`"),
    ("ringbuf_output", "`bpf_ringbuf_output(&$m, $1, $2, $3)`"),
    ("ringbuf_reserve", "`bpf_ringbuf_reserve(&$m, $1, 0)`"),
    ("ringbuf_submit", "`bpf_ringbuf_submit($1, $2)`"),
    ("ringbuf_discard", "`bpf_ringbuf_discard($1, $2)`"),
    ("get_stackid", "`bpf_get_stackid($1, &$m, $2)`"),
];
const INITIALISE: &str =
    "`bpf_map_update_elem(&$m, $1, $2, BPF_NOEXIST)` and then `bpf_map_lookup_elem(&$m, $1)`";
const INCREMENT: &str = "a lookup in `$m` of a variable that holds `$1`, which inserts 1 if it gives null and otherwise adds with `__sync_fetch_and_add`";

/// The prefixes by which it attaches a function, and the sections that they stand for.
const PREFIXES: [(&str, &str); 3] =
    [("kprobe__", "kprobe"), ("kretprobe__", "kretprobe"), ("syscall__", "ksyscall")];

/// What bcc or the kernel's headers define and vmlinux.h does not, with the way to get each.
const MISSING: [(&str, &str); 6] = [
    ("ntohs", "write `bpf_ntohs` for `ntohs`, from <bpf/bpf_endian.h>"),
    ("ntohl", "write `bpf_ntohl` for `ntohl`, from <bpf/bpf_endian.h>"),
    ("htons", "write `bpf_htons` for `htons`, from <bpf/bpf_endian.h>"),
    ("htonl", "write `bpf_htonl` for `htonl`, from <bpf/bpf_endian.h>"),
    ("AF_INET", "put `#define AF_INET 2` at the top"),
    ("AF_INET6", "put `#define AF_INET6 10` at the top"),
];

/// The steps that port `source`, if it is in that dialect.
pub(super) fn port(path: &Path, source: &str) -> Option<Diagnostic> {
    // A file that has these is written for libbpf, or its port has begun.
    if source.contains("SEC(") || source.contains("bpf_helpers.h") {
        return None;
    }
    let lines = || source.lines().map(str::trim).zip(1..);
    let mut steps: Vec<_> =
        lines().filter_map(|(line, number)| Some((number, step(line)?))).collect();
    let &(first, _) = steps.first()?;
    let is_telling = |line: &str| {
        line.contains("<uapi/") || (!line.starts_with("#include") && step(line).is_some())
    };
    if source.contains("#include \"") || !lines().any(|(line, _)| is_telling(line)) {
        return None;
    }
    for (line, number) in lines() {
        let words = || line.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let used = MISSING.iter().filter(|(name, _)| words().any(|word| word == *name));
        steps.extend(used.map(|&(_, step)| (number, step.into())));
    }
    steps.sort_by_key(|&(number, _)| number);
    let error = Diagnostic::error(Code::BccDialect, "this is bcc's dialect of C, which only bcc compiles; these steps port it to libbpf's")
        .at(Some(Location { file: path.into(), line: first, column: 0, text: None }))
        .note("start with `#include \"vmlinux.h\"`, `#include <bpf/bpf_helpers.h>`, `#include <bpf/bpf_tracing.h>` and `char LICENSE[] SEC(\"license\") = \"GPL\";`");
    let noted = steps.iter().fold(error, |error, (number, step)| {
        error.note(format!("line {number}: {}", printable(step.as_bytes())))
    });
    Some(noted.help("make vmlinux.h with `bpftool btf dump file /sys/kernel/btf/vmlinux format c`; arguments, `a->b->c` and large locals can stay as they are"))
}

fn step(line: &str) -> Option<String> {
    let is_kernel_header = |name: &str| {
        ["<uapi/", "<linux/", "<net/", "<bcc/", "<asm/"].iter().any(|it| name.starts_with(it))
    };
    if line.strip_prefix("#include").is_some_and(|name| is_kernel_header(name.trim())) {
        return Some("delete it; vmlinux.h has the kernel's types, though not its macros".into());
    }
    if line.starts_with("//") {
        return None;
    }
    map(line).or_else(|| program(line)).or_else(|| method(line)).or_else(|| {
        line.contains("bpf_trace_printk(\"")
            .then(|| "write `bpf_printk` for `bpf_trace_printk`".into())
    })
}

/// The arguments of the call whose `(` is just before `text`, as far as the line has them.
fn arguments(text: &str) -> Vec<&str> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b',' | b')' if depth == 0 => {
                arguments.push(text[start..index].trim());
                start = index + 1;
                if byte == b')' {
                    break;
                }
            }
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
    arguments
}

fn map(line: &str) -> Option<String> {
    let (name, rest) = line.split_once('(')?;
    let given = arguments(rest);
    let or = |index: usize, default| given.get(index).copied().unwrap_or(default);
    let (kind, attributes) = match name.trim() {
        "BPF_PERF_OUTPUT" => {
            ("PERF_EVENT_ARRAY", "__uint(key_size, 4); __uint(value_size, 4);".into())
        }
        "BPF_RINGBUF_OUTPUT" => {
            ("RINGBUF", format!("__uint(max_entries, ({}) * 4096);", or(1, "8")))
        }
        name => {
            let &(_, kind, has_key) = MAPS.iter().find(|row| row.0 == name)?;
            let [key, value, entries] = match (name, has_key) {
                ("BPF_HISTOGRAM", _) => [or(1, "int"), "u64", or(2, "64")],
                ("BPF_STACK_TRACE", _) => ["u32", "u64[127]", or(1, "1024")],
                (_, true) => [or(1, "u64"), or(2, "u64"), or(3, "10240")],
                (_, false) => ["u32", or(1, "u64"), or(2, "10240")],
            };
            (
                kind,
                format!(
                    "__uint(max_entries, {entries}); __type(key, {key}); __type(value, {value});"
                ),
            )
        }
    };
    let map = given.first()?;
    Some(format!(
        "write `struct {{ __uint(type, BPF_MAP_TYPE_{kind}); {attributes} }} {map} SEC(\".maps\");`"
    ))
}

fn program(line: &str) -> Option<String> {
    let (head, rest) = line.split_once('(')?;
    let given = arguments(rest);
    let header = |section: String, function: String| {
        Some(format!("write `SEC(\"{section}\") int {function}`"))
    };
    match (head.trim(), &given[..]) {
        ("TRACEPOINT_PROBE", ["syscalls", event]) => {
            let side = if event.starts_with("sys_exit") { "exit" } else { "enter" };
            let function = format!("on_{event}(struct trace_event_raw_sys_{side} *args)");
            let header = header(format!("tp/syscalls/{event}"), function)?;
            Some(header + ", in which the call's arguments are `args->args[0]` and so on")
        }
        ("TRACEPOINT_PROBE", [category, event]) => header(
            format!("tp/{category}/{event}"),
            format!("on_{event}(struct trace_event_raw_{event} *args)"),
        ),
        ("RAW_TRACEPOINT_PROBE", [event]) => header(
            format!("raw_tp/{event}"),
            format!("on_{event}(struct bpf_raw_tracepoint_args *ctx)"),
        ),
        (name @ ("KFUNC_PROBE" | "KRETFUNC_PROBE" | "LSM_PROBE"), [target, ..]) => {
            let kind = match name {
                "KFUNC_PROBE" => "fentry",
                "KRETFUNC_PROBE" => "fexit",
                _ => "lsm",
            };
            header(format!("{kind}/{target}"), format!("BPF_PROG(on_{})", given.join(", ")))
        }
        (head, _) => {
            let name = head.strip_prefix("int ").or_else(|| head.strip_prefix("void "))?.trim();
            let section = |(prefix, kind): &(&str, &str)| {
                Some(format!("{kind}/{}", name.strip_prefix(prefix)?))
            };
            match PREFIXES.iter().find_map(section) {
                Some(section) => Some(format!("put `SEC(\"{section}\")` before `{name}`")),
                None if rest.trim_start().starts_with("struct pt_regs") => Some(format!(
                    "put `SEC(\"kprobe/FUNCTION\")` before `{name}`, with the function that `attach_kprobe` names"
                )),
                None => None,
            }
        }
    }
}

fn method(line: &str) -> Option<String> {
    METHODS.iter().find_map(|(method, template)| {
        let (before, rest) = line.split_once(&format!(".{method}("))?;
        let map = before.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()?;
        let given = arguments(rest);
        let filled = (1..=3).fold(template.replace("$m", map), |text, number| {
            text.replace(&format!("${number}"), given.get(number - 1).unwrap_or(&"..."))
        });
        Some(format!("for `{map}.{method}`, write {filled}"))
    })
}
