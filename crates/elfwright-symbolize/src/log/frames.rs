//! The forms that a frame has in a log. Each must end its line, and may follow any other text.

use memchr::memmem;

/// `#3 0x55d0c4 (/bin/app+0x1139) (BuildId: 9da3…)`. The sanitizer has moved a return address back
/// into its call.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SanitizerFrame<'a> {
    pub(super) is_innermost: bool,
    pub(super) path: &'a [u8],
    pub(super) address: u64,
    pub(super) build_id: Option<Vec<u8>>,
}

/// `./app(work+0x1d)[0x55d0c4]`, `./app(+0x1139) [0x55d0c4]` or `./app[0x401139]`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct GlibcFrame<'a> {
    /// It ends with the path. Where that starts, the line does not tell.
    pub(super) text_before: &'a [u8],
    /// An exported symbol. If it is empty, `offset` is an address in the file.
    pub(super) symbol: &'a [u8],
    pub(super) offset: u64,
    pub(super) runtime_address: u64,
}

/// `ext4_sync_file+0x10/0x80 [ext4 9da3…]`. A function of the image has no brackets.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct KernelFrame<'a> {
    pub(super) symbol: &'a [u8],
    pub(super) offset: u64,
    /// The distance to the next symbol.
    pub(super) size: u64,
    pub(super) module: Option<&'a str>,
    pub(super) build_id: Option<Vec<u8>>,
    /// Whether it is the instruction that faulted, as opposed to a return address.
    pub(super) is_precise: bool,
}

/// `CPU: 0 PID: 1 Comm: sh Not tainted 6.12.1-amd64 #1`, perhaps with a build ID at its end.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct KernelHeader<'a> {
    pub(super) release: &'a str,
    pub(super) build_id: Option<Vec<u8>>,
}

impl<'a> SanitizerFrame<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let mut rest = line.strip_suffix(b")")?;
        let mut build_id = None;
        if let Some((before, id)) = split_last(rest, b") (BuildId: ") {
            (rest, build_id) = (before, Some(hex::decode(id).ok()?));
        }
        let (rest, address) = strip_hex(rest)?;
        let rest = rest.strip_suffix(b"+")?;
        let open = unmatched_parenthesis(rest)?;
        let (before, path) = (&rest[..open], &rest[open + 1..]);
        // ThreadSanitizer gives the module even for a frame that has its line.
        let last_word = words(before).next_back()?;
        let has_line = last_word.contains(&b':') && last_word.last()?.is_ascii_digit();
        let is_innermost = words(before).rfind(|word| is_numbered(word))? == b"#0";
        (!has_line).then_some(Self { is_innermost, path, address, build_id })
    }
}

impl<'a> GlibcFrame<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (rest, runtime_address) = strip_hex(line.strip_suffix(b"]")?)?;
        let rest = rest.strip_suffix(b"[")?;
        // Without an offset, the program runs at the addresses that its file has.
        let unmoved = |text_before| Self {
            text_before,
            symbol: b"",
            offset: runtime_address,
            runtime_address,
        };
        let Some(rest) = rest.trim_ascii_end().strip_suffix(b")") else {
            return rest.last().is_some_and(|&last| last != b' ').then(|| unmoved(rest));
        };
        let (text_before, inside) = split_last(rest, b"(")?;
        if inside.is_empty() {
            return Some(unmoved(text_before));
        }
        // `backtrace_symbols` writes an offset of zero without `0x`.
        let (symbol, offset) =
            strip_hex(inside).or_else(|| Some((inside.strip_suffix(b"0")?, 0)))?;
        Some(Self { text_before, symbol: symbol.strip_suffix(b"+")?, offset, runtime_address })
    }
}

impl<'a> KernelFrame<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        // What comes before the name of the faulting function, on x86, Arm, RISC-V, PowerPC, MIPS
        // and LoongArch.
        const PRECISE_AFTER: [&str; 8] =
            ["RIP: ", "EIP: ", "pc : ", "PC is at ", "NIP ", "NIP:", "epc   : ", "ERA: "];
        let (mut rest, remark) = split_remark(line);
        let (mut module, mut build_id) = (None, None);
        if let Some(in_brackets) = rest.strip_suffix(b"]") {
            let (before, inside) = split_last(in_brackets, b" [")?;
            let mut inside = words(inside);
            module = Some(str::from_utf8(inside.next()?).ok()?);
            (rest, build_id) = (before, inside.next().and_then(kernel_build_id));
        }
        let (rest, size) = strip_hex(rest)?;
        let (rest, offset) = strip_hex(rest.strip_suffix(b"/")?)?;
        let rest = rest.strip_suffix(b"+")?;
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
        let start = rest.iter().rposition(|byte| !is_in_name(byte)).map_or(0, |last| last + 1);
        let (before, symbol) = rest.split_at(start);
        let follows = |mark: &str| memmem::find(before, mark.as_bytes()).is_some();
        // Arm64 marks the frame that an exception interrupted. s390 and kprobes put it in parentheses.
        let is_marked = remark.starts_with(b"P") || before.ends_with(b"(");
        let is_precise = is_marked || PRECISE_AFTER.into_iter().any(follows);
        // A warning has its file and line already.
        let is_frame = !symbol.is_empty() && !follows("WARNING: ");
        is_frame.then_some(Self { symbol, offset, size, module, build_id, is_precise })
    }
}

impl<'a> KernelHeader<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (before, after) = split_last(line, b" Comm: ")?;
        memmem::find(before, b"CPU: ")?;
        let words: Vec<_> = words(after).collect();
        let is_version = |word: &&[u8]| matches!(word, [b'#', b'0'..=b'9', ..]);
        let release = words[words.iter().rposition(is_version)?.checked_sub(1)?];
        Some(Self {
            release: str::from_utf8(release).ok()?,
            build_id: kernel_build_id(words.last()?),
        })
    }
}

/// A frame without the word in parentheses that may follow it, such as `(unreliable)` on PowerPC, and
/// that word. s390 puts some frames in parentheses themselves.
fn split_remark(line: &[u8]) -> (&[u8], &[u8]) {
    let Some(rest) = line.strip_suffix(b")") else { return (line, b"") };
    let is_word = |(_, remark): &(&[u8], &[u8])| remark.iter().all(u8::is_ascii_alphabetic);
    split_last(rest, b" (").filter(is_word).unwrap_or((rest, b""))
}

/// The kernel prints 20 bytes, which are zeros if it has no ID.
fn kernel_build_id(word: &[u8]) -> Option<Vec<u8>> {
    hex::decode(word).ok().filter(|id| id.len() == 20 && id.iter().any(|&byte| byte != 0))
}

fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// As in `#12`.
fn is_numbered(word: &[u8]) -> bool {
    matches!(word, [b'#', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

fn split_last<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::rfind(text, separator)?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// The text before the `0x` number that `text` ends with, and that number.
fn strip_hex(text: &[u8]) -> Option<(&[u8], u64)> {
    let (before, digits) = text.split_at(text.iter().rposition(|it| !it.is_ascii_hexdigit())? + 1);
    let before = before.strip_suffix(b"0x")?;
    Some((before, u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?))
}

/// The last `(` that is still open at the end of `text`. A path may have a pair of its own.
fn unmatched_parenthesis(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    text.iter().rposition(|&byte| {
        depth += isize::from(byte == b')') - isize::from(byte == b'(');
        depth < 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "9da3d18602cee3fb9a1bf93d80c1630a54e8b6f9";

    #[test]
    fn a_sanitizers_frame_is_numbered_and_has_no_line_yet() {
        let line = b"12:00 #1 0x55 in f(int) (/a (b)/app+0x1139) (BuildId: abcd)";
        let build_id = Some(vec![0xab, 0xcd]);
        let frame =
            SanitizerFrame { is_innermost: false, path: b"/a (b)/app", address: 0x1139, build_id };
        assert_eq!(SanitizerFrame::parse(line), Some(frame));
        assert!(SanitizerFrame::parse(b"#0 <null> <null> (app+0x10)").is_some());
        assert_eq!(SanitizerFrame::parse(b"#0 main a.c:3:5 (app+0x10)"), None);
        assert_eq!(SanitizerFrame::parse(b"SUMMARY: overflow (app+0x10)"), None);
    }

    #[test]
    fn glibc_has_several_forms() {
        let parse = |line: &'static str| {
            GlibcFrame::parse(line.as_bytes()).map(|it| (it.text_before, it.symbol, it.offset))
        };
        let app = &b"./app"[..];
        assert_eq!(parse("./app(work+0x1d)[0x551d]"), Some((app, &b"work"[..], 0x1d)));
        assert_eq!(parse("./app(work+0) [0x5500]"), Some((app, &b"work"[..], 0)));
        assert_eq!(parse("./app(+0x1139) [0x551139]"), Some((app, &b""[..], 0x1139)));
        assert_eq!(parse("./app() [0x401139]"), Some((app, &b""[..], 0x401139)));
        assert_eq!(parse("./app[0x401139]"), parse("./app() [0x401139]"));
        assert_eq!(parse("flags are [0x10]"), None);
    }

    #[test]
    fn an_oops_names_its_kernel_and_its_modules() {
        let line =
            format!("[ 1.5] CPU: 0 PID: 7 Comm: a #2 b Tainted: G  O 6.1.0-9 #1 Debian {ID}");
        let header = KernelHeader { release: "6.1.0-9", build_id: hex::decode(ID).ok() };
        assert_eq!(KernelHeader::parse(line.as_bytes()), Some(header));

        let line = format!("[ 1.5] RIP: 0010:sync.cold+0x10/0x80 [ext4 {ID}]");
        let frame = KernelFrame::parse(line.as_bytes()).unwrap();
        assert_eq!((frame.symbol, frame.offset, frame.size), (&b"sync.cold"[..], 0x10, 0x80));
        assert!(frame.is_precise && frame.module == Some("ext4") && frame.build_id.is_some());
        assert!(!KernelFrame::parse(b" ? sync+0x10/0x80").unwrap().is_precise);
    }

    #[test]
    fn each_machine_has_its_own_way_to_print_a_frame() {
        for (line, is_precise) in [
            (" sync+0x10/0x80 [ext4] (P)", true),
            (" sync+0x10/0x80 [ext4] (K)", false),
            ("[c000000003a0] [c008000001b4] sync+0x10/0x80 [ext4] (unreliable)", false),
            ("Krnl PSW : 0704c001 000003ff80 (sync+0x10/0x80 [ext4])", true),
            ("([<000003ff80>] sync+0x10/0x80 [ext4])", false),
            ("epc : sync+0x10/0x80 [ext4]", true),
        ] {
            let frame = KernelFrame::parse(line.as_bytes()).unwrap();
            let found = (frame.symbol, frame.module, frame.is_precise);
            assert_eq!(found, (&b"sync"[..], Some("ext4"), is_precise), "{line}");
        }
    }
}
