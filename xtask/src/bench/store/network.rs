//! Servers and their clients, in a network of their own: elfutils' server listens on every address.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::{Checked, root};

/// A process that is killed when it is dropped.
pub(super) struct Running(Child);

/// Has loopback and nothing else. Scripts run in an empty folder, with the release build on `PATH`.
pub(super) struct Network {
    holder: Running,
    pub(super) folder: PathBuf,
}

pub(super) struct Server {
    process: Running,
    pub(super) url: String,
}

impl Network {
    pub(super) fn new() -> Result<Self> {
        let folder = root().join("target/bench");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let mut command = Command::new("unshare");
        command.args(["-rn", "sh", "-c", "ip link set lo up && echo && exec cat"]);
        let mut holder = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let mut ready = BufReader::new(holder.0.stdout.take().context("it is piped")?);
        ensure!(ready.read_line(&mut String::new())? > 0, "cannot make a network namespace");
        Ok(Self { holder, folder })
    }

    pub(super) fn shell(&self, script: &str) -> Command {
        let release = root().join("target/release");
        let mut command = Command::new("nsenter");
        command
            .args(["--user", "--net", "--preserve-credentials", "--target"])
            .arg(self.holder.0.id().to_string())
            .args(["bash", "-euo", "pipefail", "-c", &format!("PATH=$0:$PATH\n{script}")])
            .arg(release)
            .current_dir(&self.folder)
            .env("no_proxy", "*")
            .env_remove("DEBUGINFOD_URLS");
        command
    }

    pub(super) fn start(&self, command: &str) -> Result<Running> {
        Ok(Running(self.shell(&format!("exec {command} &> /dev/null")).spawn()?))
    }

    /// Runs `command`, and waits until it listens on `port`.
    pub(super) fn listen(&self, command: &str, port: u16) -> Result<Server> {
        let process = self.start(command)?;
        let wait = until(&format!("[ -n \"$(ss -Hltn sport = :{port})\" ]"));
        self.shell(&wait).run().with_context(|| command.to_owned())?;
        Ok(Server { process, url: format!("http://127.0.0.1:{port}") })
    }

    /// The same, until it serves `query` there.
    pub(super) fn serve(&self, command: &str, port: u16, query: &str) -> Result<Server> {
        let server = self.listen(command, port)?;
        self.shell(&server.wait_for(query)).run().with_context(|| command.to_owned())?;
        Ok(server)
    }
}

impl Server {
    pub(super) fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// A script that ends once `query` is served.
    pub(super) fn wait_for(&self, query: &str) -> String {
        until(&format!("curl -sf -r 0-0 -o /dev/null {}{query}", self.url))
    }

    pub(super) fn peak_mebibytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        Ok(number_after("VmHWM:", &status)? / 1024.0)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn until(condition: &str) -> String {
    format!("until {condition}; do [ $SECONDS -lt 60 ]; sleep 0.005; done")
}

pub(super) fn number_after(label: &str, text: &str) -> Result<f64> {
    let number = text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(number.with_context(|| format!("there is no {label:?} in:\n{text}"))?.parse()?)
}
