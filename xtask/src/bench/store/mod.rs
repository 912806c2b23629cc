//! `serve` beside elfutils' `debuginfod`, on the same files. Servers are not timed as jobs are.

mod bucket;
mod floor;
mod inputs;
mod network;
mod symbolizing;

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use network::{Network, Server, number_after};

use super::corpus::{self, Input};
use super::report::verdict;
use crate::process::Checked;
use crate::setup::debian;

pub(super) const NAME: &str = "store";

const SMALL_FILES: u32 = 100;
const MANY_FILES: u32 = 100_000;

struct Bench {
    network: Network,
    large_query: String,
    /// elfwright, then elfutils with a thread for each connection and with a pool.
    servers: [Server; 3],
}

/// elfwright's figure, what it is compared with, their ratio, and the goal.
type Row = [String; 4];
type Measure = fn(&Bench) -> Result<Row>;

const MEASURES: [(&str, Measure); 13] = [
    ("small file, kept connections", |bench| bench.kept_connections(0)),
    ("small file, new connections", |bench| bench.new_connections(0, 8011)),
    ("miss, kept connections", |bench| bench.kept_connections(MANY_FILES)),
    ("miss, new connections", |bench| bench.new_connections(MANY_FILES, 8012)),
    ("large file, 1 download", Bench::one_download),
    ("large file, 8 at once", Bench::eight_downloads),
    ("large file, memory for 200 at once", Bench::memory),
    ("from S3, memory for 200 at once", Bench::memory_for_s3),
    ("from a new file to its first download", Bench::freshness),
    ("look-up among 100,000 build IDs", Bench::scale),
    ("POST /symbolize, C", |bench| bench.symbolizing(corpus::python()?, 8008)),
    ("POST /symbolize, C++", |bench| bench.symbolizing(corpus::libstdcxx()?, 8009)),
    ("POST /symbolize, memory for 1,000 builds", Bench::memory_for_builds),
];

/// The results as a Markdown table.
pub(super) fn table(filter: &str) -> Result<String> {
    debian::install(&["curl", "debuginfod", "iproute2", "wrk"])?;
    let bench = Bench::start()?;
    let mut table =
        String::from("| Job | elfwright | Compared with | Ratio | Goal |\n|---|--:|---|--:|---|\n");
    for (title, measure) in MEASURES.iter().filter(|(title, _)| title.contains(filter)) {
        eprintln!("xtask: timing {title}");
        table += &format!("| {title} | {} |\n", measure(&bench)?.join(" | "));
    }
    Ok(table)
}

impl Bench {
    fn start() -> Result<Self> {
        let (network, Input { path, .. }) = (Network::new()?, corpus::librbd_debug()?);
        inputs::write_builds(&network.folder.join("files"), 0..SMALL_FILES)?;
        let prepare = format!(
            "cp {path} files/large; elfwright publish files --store store > /dev/null; sync -f .
             readelf -n files/large 2> /dev/null | awk '/Build ID/ {{ printf $3 }}'"
        );
        let large_query = format!("/buildid/{}/debuginfo", network.shell(&prepare).read()?);
        let peer = |port, options| {
            let command =
                format!("debuginfod -p {port} -d {port}.sqlite -t0 -g0 {options} -F files");
            let server = network.serve(&command, port, &large_query)?;
            for index in 0..SMALL_FILES {
                network.shell(&server.wait_for(&inputs::query(index))).run()?;
            }
            anyhow::Ok(server)
        };
        let servers = [
            network.serve("elfwright serve --store store", 8002, &large_query)?,
            peer(8003, "")?,
            peer(8004, "-C")?,
        ];
        for Server { url, .. } in &servers {
            network.shell(&format!("curl -sSf {url}{large_query} | cmp - files/large")).run()?;
        }
        Ok(Self { network, large_query, servers })
    }

    fn requests_per_second(
        &self,
        server: &Server,
        builds: (u32, u32),
        options: &str,
    ) -> Result<f64> {
        fs::write(self.network.folder.join("ask.lua"), inputs::random_queries(builds.0, builds.1))?;
        let report = format!("wrk -t1 -d1s {options} -s ask.lua {}", server.url);
        let report = self.network.shell(&report).read()?;
        let is_miss = builds.0 >= MANY_FILES;
        ensure!(report.contains("Non-2xx") == is_miss, "wrong answers:\n{report}");
        number_after("Requests/sec:", &report)
    }

    fn kept_connections(&self, first_build: u32) -> Result<Row> {
        let builds = (first_build, SMALL_FILES);
        let [ours, threads, pool] =
            medians(&self.servers, 3, |server| self.requests_per_second(server, builds, "-c16"))?;
        let theirs = threads.max(pool);
        Ok([
            format!("{ours:.0}/s"),
            format!("elfutils {theirs:.0}/s"),
            format!("{:.1}x", ours / theirs),
            verdict("2x", ours >= 2.0 * theirs),
        ])
    }

    fn seconds(&self, script: &str) -> Result<f64> {
        let start = Instant::now();
        self.network.shell(script).run()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn download(&self, server: &Server, count: usize, options: &str) -> Result<f64> {
        let urls = format!(" -o /dev/null {}{}", server.url, self.large_query).repeat(count);
        let together = "--parallel --parallel-immediate --parallel-max 300";
        self.seconds(&format!(
            "exec curl --no-progress-meter -f --fail-early {together} {options}{urls}"
        ))
    }

    fn eight_downloads(&self) -> Result<Row> {
        medians(&self.servers, 5, |server| self.download(server, 8, "")).map(beside_fastest)
    }

    fn memory(&self) -> Result<Row> {
        let peak = |server| self.download(server, 200, "").and_then(|_| server.peak_mebibytes());
        let (ours, theirs) = (peak(&self.servers[0])?, peak(&self.servers[2])?);
        Ok([
            format!("{ours:.0} MiB"),
            format!("elfutils {theirs:.0} MiB"),
            format!("{:.1}x", theirs / ours),
            verdict("100 MiB", ours < 100.0),
        ])
    }

    /// elfutils is told to scan at once; by default it would do so within five minutes.
    fn freshness(&self) -> Result<Row> {
        let mut index = SMALL_FILES;
        let times = medians(&self.servers, 5, |server| {
            index += 1;
            inputs::write_builds(&self.network.folder.join("files"), index..index + 1)?;
            let query = inputs::query(index);
            self.seconds(&match server.pid() {
                pid if pid == self.servers[0].pid() => format!(
                    "elfwright publish files/{index} --store store > /dev/null
                     curl -sSf -o /dev/null {}{query}",
                    server.url
                ),
                pid => format!("kill -USR1 {pid}; {}", server.wait_for(&query)),
            })
        })?;
        Ok(beside_fastest(times))
    }

    /// One request at a time, for any of the builds, with the kernel's caches warm.
    fn scale(&self) -> Result<Row> {
        let serve = |count, port| {
            let store = shlex::try_quote(&inputs::store_of(count)?.to_string_lossy())?.into_owned();
            self.network
                .shell(&format!("find {store} -type f -exec cat {{}} + > /dev/null"))
                .run()?;
            let command = format!("elfwright serve --store {store} --listen 127.0.0.1:{port}");
            anyhow::Ok((self.network.serve(&command, port, &inputs::query(0))?, count))
        };
        let stores = [serve(MANY_FILES, 8005)?, serve(SMALL_FILES, 8006)?];
        let [many, few] = medians(&stores, 5, |(server, count)| {
            Ok(1e6 / self.requests_per_second(server, (0, *count), "-c1")?)
        })?;
        Ok([
            format!("{many:.0} µs"),
            format!("{few:.0} µs among 100"),
            format!("{:.2}x", few / many),
            verdict("within 15%", many <= 1.15 * few),
        ])
    }
}

/// Measures each in turn, so that noise falls on all alike.
fn medians<T, const N: usize>(
    all: &[T; N],
    rounds: usize,
    mut measure: impl FnMut(&T) -> Result<f64>,
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for index in (0..N).cycle().take(rounds * N) {
        samples[index].push(measure(&all[index])?);
    }
    Ok(samples.map(|mut samples| *samples.select_nth_unstable_by(rounds / 2, f64::total_cmp).1))
}

fn beside_fastest([ours, threads, pool]: [f64; 3]) -> Row {
    let theirs = threads.min(pool);
    [
        format!("{:.0} ms", ours * 1e3),
        format!("elfutils {:.0} ms", theirs * 1e3),
        format!("{:.2}x", theirs / ours),
        verdict("1x", ours <= theirs),
    ]
}
