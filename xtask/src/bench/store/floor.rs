//! The jobs in which the kernel and the client take most of the time. These are also given to a
//! server that does nothing but the system calls, to show what any server could gain.

use std::fs;

use anyhow::Result;

use super::network::Server;
use super::{Bench, MANY_FILES, Row, SMALL_FILES, medians};
use crate::bench::report::verdict;
use crate::process::Checked;

/// This close to the floor counts as at it.
const MARGIN: f64 = 1.1;

impl Bench {
    pub(super) fn new_connections(&self, first_build: u32, port: u16) -> Result<Row> {
        fs::write(self.network.folder.join("not-found"), "Not Found")?;
        let answer = if first_build < MANY_FILES { "200 files/0" } else { "404 not-found" };
        let floor = self.floor(port, &format!("{answer} write"))?;
        let [ours, threads, pool] = &self.servers;
        let [ours, threads, pool, floor] = medians(&[ours, threads, pool, &floor], 5, |server| {
            let options = "-c16 -H 'Connection: close'";
            Ok(1.0 / self.requests_per_second(server, (first_build, SMALL_FILES), options)?)
        })?;
        Ok(row([ours, threads.min(pool), floor], 2.5, |seconds| format!("{:.0}/s", 1.0 / seconds)))
    }

    pub(super) fn one_download(&self) -> Result<Row> {
        let copying = self.floor(8013, "200 files/large write")?;
        let splicing = self.floor(8014, "200 files/large sendfile")?;
        let [ours, threads, pool] = &self.servers;
        let [ours, threads, pool, copying, splicing] =
            medians(&[ours, threads, pool, &copying, &splicing], 15, |it| {
                self.download(it, 1, "")
            })?;
        let times = [ours, threads.min(pool), copying.min(splicing)];
        Ok(row(times, 1.2, |seconds| format!("{:.0} ms", seconds * 1e3)))
    }

    fn floor(&self, port: u16, arguments: &str) -> Result<Server> {
        fs::write(self.network.folder.join("floor.c"), include_str!("floor.c"))?;
        self.network.shell("test -e floor || gcc -O2 floor.c -o floor").run()?;
        self.network.listen(&format!("./floor {port} {arguments}"), port)
    }
}

fn row([ours, theirs, floor]: [f64; 3], goal: f64, show: fn(f64) -> String) -> Row {
    let is_met = goal * ours <= theirs || ours <= MARGIN * floor;
    [
        show(ours),
        format!("elfutils {}; the floor {}", show(theirs), show(floor)),
        format!("{:.2}x", theirs / ours),
        verdict(&format!("{goal}x, or within 10% of the floor,"), is_met),
    ]
}
