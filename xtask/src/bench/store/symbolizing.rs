//! `POST /symbolize`, beside a pipe to `llvm-symbolizer`.

use std::fs;

use anyhow::{Result, ensure};

use super::network::{Server, number_after};
use super::{Bench, Row, inputs};
use crate::bench::corpus::Input;
use crate::bench::report::verdict;
use crate::bench::symbolize::{LIST_FUNCTIONS, random_addresses};
use crate::process::Checked;

const BATCH: usize = 1000;
const WARM_ROUNDS: usize = 5;
const BUILDS: u32 = 1000;
const CACHE_MEBIBYTES: f64 = 64.0;
const ALLOWANCE_MEBIBYTES: f64 = 64.0;

/// A script for wrk that posts the lines of the file `bodies` at random.
const POST_AT_RANDOM: &str = r#"local requests = {}
    function init()
        for body in io.lines("bodies") do
            requests[#requests + 1] = wrk.format("POST", "/symbolize", nil, body)
        end
    end
    function request() return requests[math.random(#requests)] end"#;

fn body(id: &str, addresses: &[&str]) -> String {
    format!("{}\n", serde_json::json!({ "builds": [{ "build_id": id, "addresses": addresses }] }))
}

impl Bench {
    /// Both have seen every address before. LLVM's first round is taken off its time.
    pub(super) fn symbolizing(&self, Input { path, .. }: Input, port: u16) -> Result<Row> {
        let addresses = self.addresses_in(&path)?;
        let addresses = Vec::from_iter(addresses.split_whitespace());
        let publish = format!(
            "elfwright publish {path} --store store{port} > answer
             readelf -n {path} 2> answer | awk '/Build ID/ {{ printf $3 }}'"
        );
        let id = self.network.shell(&publish).read()?;
        let command = format!("elfwright serve --store store{port} --listen 127.0.0.1:{port}");
        let server = self.network.serve(&command, port, "/")?;
        let bodies = String::from_iter(addresses.chunks(BATCH).map(|batch| body(&id, batch)));
        self.post_each(&server, &bodies)?;
        let ours = self.post_at_random(&server, "-c2 -d3s")? * BATCH as f64;

        let llvm = |rounds: usize| {
            fs::write(
                self.network.folder.join("asked"),
                (addresses.join("\n") + "\n").repeat(rounds),
            )?;
            self.seconds(&format!("cat asked | llvm-symbolizer-22 -e {path} | wc -c > answer"))
        };
        let (cold, all) = (llvm(1)?.min(llvm(1)?), llvm(1 + WARM_ROUNDS)?);
        let theirs = (WARM_ROUNDS * addresses.len()) as f64 / (all - cold);
        Ok([
            format!("{ours:.0} addresses/s"),
            format!("LLVM {theirs:.0}/s"),
            format!("{:.1}x", ours / theirs),
            verdict("2x", ours >= 2.0 * theirs),
        ])
    }

    pub(super) fn memory_for_builds(&self) -> Result<Row> {
        inputs::write_copies(
            &inputs::middling_debug_file()?,
            &self.network.folder.join("many"),
            0..BUILDS,
        )?;
        let addresses = self.addresses_in("many/0")?;
        let addresses = Vec::from_iter(addresses.split_whitespace().take(100));
        self.network
            .shell("elfwright publish many --store store8010 > answer; rm -r many")
            .run()?;
        let command = format!(
            "elfwright serve --store store8010 --listen 127.0.0.1:8010 --cache-size {CACHE_MEBIBYTES}MiB"
        );
        let server = self.network.serve(&command, 8010, "/")?;
        let bodies =
            String::from_iter((0..BUILDS).map(|index| body(&inputs::build_id(index), &addresses)));
        self.post_each(&server, &bodies)?;
        self.post_at_random(&server, "-c8 -d5s")?;
        let (peak, limit) = (server.peak_mebibytes()?, CACHE_MEBIBYTES + ALLOWANCE_MEBIBYTES);
        Ok([
            format!("{peak:.0} MiB"),
            format!("`--cache-size` {CACHE_MEBIBYTES} MiB"),
            String::new(),
            verdict(&format!("{limit} MiB"), peak <= limit),
        ])
    }

    fn addresses_in(&self, path: &str) -> Result<String> {
        random_addresses(&self.network.shell(&format!("set -- {path}; {LIST_FUNCTIONS}")).read()?)
    }

    /// Posts each line of `bodies` once, and checks that its answer has source lines.
    fn post_each(&self, server: &Server, bodies: &str) -> Result<()> {
        fs::write(self.network.folder.join("bodies"), bodies)?;
        let transfer = |body: &str| format!("url={}/symbolize\ndata={body}\nfail\n", server.url);
        let transfers = Vec::from_iter(bodies.lines().map(transfer)).join("next\n");
        fs::write(self.network.folder.join("transfers"), transfers)?;
        let answered =
            self.network.shell(r#"curl -sS -K transfers | grep -c '"line":[1-9]'"#).read()?;
        ensure!(
            answered.trim() == bodies.lines().count().to_string(),
            "only {answered} have lines"
        );
        Ok(())
    }

    /// Requests in a second.
    fn post_at_random(&self, server: &Server, options: &str) -> Result<f64> {
        fs::write(self.network.folder.join("post.lua"), POST_AT_RANDOM)?;
        let report =
            self.network.shell(&format!("wrk -t1 {options} -s post.lua {}", server.url)).read()?;
        ensure!(!report.contains("Non-2xx"), "wrong answers:\n{report}");
        number_after("Requests/sec:", &report)
    }
}
