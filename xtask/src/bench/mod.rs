//! `cargo xtask bench`. Each area's module lists its jobs; this one runs them.

mod bpf;
mod corpus;
mod dropin;
mod job;
mod link;
mod measure;
mod packaging;
mod publish;
mod report;
mod shrink;
mod small_files;
mod split;
mod store;
mod symbolize;

use anyhow::Result;
use job::Job;

use crate::process::build_release;
use crate::setup::{conda, debian};

/// Each area's name, and the function that fetches its inputs and lists its jobs.
type Area = (&'static str, fn() -> Result<Vec<Job>>);

const AREAS: &[Area] = &[
    ("split", split::jobs),
    ("dropin", dropin::jobs),
    ("packaging", packaging::jobs),
    ("small-files", small_files::jobs),
    ("symbolize", symbolize::jobs),
    ("publish", publish::jobs),
    ("link", link::jobs),
    ("bpf", bpf::jobs),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only this area
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(AREAS.iter().map(|(name, _)| name).chain([&shrink::NAME, &store::NAME])))]
    area: Option<String>,

    /// Run only the jobs whose "job, input" contains this
    filter: Option<String>,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        debian::install(&["build-essential", "llvm-22"])?;
        conda::PEERS.install()?;
        build_release()?;
        for (name, jobs) in
            AREAS.iter().filter(|(name, _)| self.area.as_ref().is_none_or(|area| area == name))
        {
            let is_wanted =
                |job: &Job| job.title().contains(self.filter.as_deref().unwrap_or_default());
            let jobs: Vec<_> = jobs()?.into_iter().filter(is_wanted).collect();
            let mut results = Vec::new();
            for job in &jobs {
                eprintln!("xtask: timing {}", job.title());
                results.push((job, measure::measure(job)?));
            }
            println!("\n## {name}\n\n{}", report::table(&results));
        }
        if self.area.as_ref().is_none_or(|area| area == shrink::NAME) {
            let tables = shrink::tables(self.filter.as_deref().unwrap_or_default())?;
            println!("\n## {}\n\n{tables}", shrink::NAME);
        }
        if self.area.is_none_or(|area| area == store::NAME) {
            let table = store::table(self.filter.as_deref().unwrap_or_default())?;
            println!("\n## {}\n\n{table}", store::NAME);
        }
        Ok(())
    }
}
