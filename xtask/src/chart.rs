//! `cargo xtask chart`: the README's chart, drawn from the tables in docs/benchmarks.md.

use std::fs;

use anyhow::{Context, Result};
use maud::{Markup, html};

/// The label, and how its row in the tables starts.
const BARS: &[(&str, &str)] = &[
    ("Shrink vmlinux", "| shrink | vmlinux |"),
    ("Shrink librbd", "| shrink | librbd |"),
    ("Split and shrink vmlinux", "| split --shrink | vmlinux |"),
    ("dh_dwz and dh_strip", "| dh_dwz, dh_strip |"),
    ("Keep only lines, vmlinux", "| extract --keep lines | vmlinux |"),
    ("Split vmlinux, zlib", "| split, zlib | vmlinux |"),
    ("Split vmlinux, zstd", "| split, zstd | vmlinux |"),
    ("Split a kernel's modules", "| split, zlib | module tree |"),
    ("strip -s, vmlinux", "| strip -s | vmlinux |"),
    ("strip -g, libstdc++.a", "| strip -g | libstdc++.a |"),
    ("strip -g, a 3 KB object", "| strip -g | 3 KB object |"),
    ("Symbolize 20,000, libstdc++", "| 20,000 addresses | libstdc++.so |"),
    ("Symbolize 20,000, vmlinux", "| 20,000 addresses | vmlinux |"),
    ("Symbolize on a server, C++", "| POST /symbolize, C++ |"),
    ("Link LLVM with a reproducer", "| link with --embed | LLVM |"),
    ("Serve small files", "| small file, kept connections |"),
];

const WIDTH: f64 = 680.0;
const LABEL_WIDTH: f64 = 210.0;
const LONGEST_BAR: f64 = 410.0;
const ROW: f64 = 24.0;
const TOP: f64 = 36.0;

pub(crate) fn run() -> Result<()> {
    let tables = fs::read_to_string("docs/benchmarks.md")?;
    let read = |&(label, start): &(&'static str, &str)| {
        let row = tables.lines().find(|line| line.starts_with(start));
        let mut cells = row.into_iter().flat_map(|row| row.split('|'));
        let ratio = cells.find_map(|cell| cell.trim().strip_suffix('x')?.parse().ok());
        Ok((label, ratio.with_context(|| format!("no row with a ratio starts with {start}"))?))
    };
    let bars: Vec<_> = BARS.iter().map(read).collect::<Result<_>>()?;
    Ok(fs::write("docs/speed.svg", draw(&bars).into_string() + "\n")?)
}

fn draw(bars: &[(&str, f64)]) -> Markup {
    let most = bars.iter().map(|&(_, ratio)| ratio).fold(1.0, f64::max);
    let length = |ratio: f64| (ratio / most * LONGEST_BAR).round();
    let (bottom, even) = (TOP + ROW * bars.len() as f64, LABEL_WIDTH + length(1.0));
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(bottom + ROW)
            font-family="sans-serif" font-size="13" {
            rect width="100%" height="100%" fill="white" {}
            text x=(LABEL_WIDTH) y="22" font-weight="bold" { "Times as fast as the fastest peer, on 2 cores" }
            @for (index, &(label, ratio)) in bars.iter().enumerate() {
                @let top = TOP + ROW * index as f64;
                text x=(LABEL_WIDTH - 8.0) y=(top + 14.0) text-anchor="end" { (label) }
                rect x=(LABEL_WIDTH) y=(top) width=(length(ratio)) height="18" fill="#3b78b5" {}
                text x=(LABEL_WIDTH + length(ratio) + 6.0) y=(top + 14.0) { (format!("{ratio:.1}x")) }
            }
            line x1=(even) x2=(even) y1=(TOP - 4.0) y2=(bottom) stroke="black" stroke-dasharray="3" {}
            text x=(even) y=(bottom + 14.0) text-anchor="middle" { "the peer" }
        }
    }
}
