//! `publish` of a package, beside unpacking it first.

use anyhow::Result;

use super::corpus::Input;
use super::job::{Contender, Goal, Job};
use crate::setup::debian;

pub(super) fn jobs() -> Result<Vec<Job>> {
    ["python3.11-dbg", "librbd1-dbg"].into_iter().map(publish).collect()
}

fn publish(package: &'static str) -> Result<Job> {
    let Input { name, path } = Input::new(package, &debian::download(package)?)?;
    let unpack_first = |store| {
        [format!("dpkg -x {path} files"), format!("elfwright publish files --store {store}")]
    };
    Ok(Job {
        name: "publish a package".into(),
        input: name.into(),
        contenders: vec![
            Contender::new("elfwright", [format!("elfwright publish {path} --store store")]),
            Contender::new("dpkg -x, then publish", unpack_first("store")),
        ],
        check: format!("{} >&2; diff -r store/blobs other/blobs", unpack_first("other").join("; ")),
        goals: vec![Goal::Speedup(1.0)],
        ..Job::default()
    })
}
