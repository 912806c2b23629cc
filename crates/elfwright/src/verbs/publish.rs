use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{OsStringValueParser, TypedValueParser};
use elfwright_debuginfo::{Keep, Report};
use elfwright_store::{Added, PublishOptions, Published, Publisher, SourceFolders};
use indicatif::HumanBytes;
use serde::Serialize;

use super::debug_options::{SharedDebugOptions, warn_of_losses};
use super::shrinkage::ShrinkReport;
use super::summary::{self, Done};
use crate::lookup::DebugDirs;
use crate::store_options::StoreOptions;
use crate::terminal::{self, ResultFormat, count};

/// Store debug files by build ID, for `serve` and `symbolize`
#[derive(clap::Args)]
#[command(after_help = "\
What the store has already is skipped. Nothing in it is ever replaced.

Examples:
  elfwright publish build/ --store /srv/debug
  elfwright publish app --store s3://symbols/prod --executables --sources .
  elfwright publish app_1.0_amd64.deb app-dbgsym_1.0_amd64.deb --store /srv/debug
  ELFWRIGHT_TOKEN=... elfwright publish --pid 1234 --store https://debug.example --keep lines")]
pub(crate) struct Args {
    /// Programs, libraries, debug files and packages (deb, RPM, tar, zip), and folders to search for them
    #[arg(required_unless_present = "pid", value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Take every file that this process has mapped, with debug files from within its root
    #[arg(long, conflicts_with = "paths")]
    pid: Option<u32>,

    #[command(flatten)]
    store: StoreOptions,

    #[command(flatten)]
    debug: SharedDebugOptions,

    /// Store programs and libraries too; without their DWARF, unless all of it is kept
    #[arg(long, alias = "executable")]
    executables: bool,

    /// Store no index, from which `symbolize` would answer at once
    #[arg(long)]
    no_index: bool,

    /// Store the source files that the debug info names, if they are under this folder
    #[arg(long, value_name = "DIR")]
    sources: Vec<PathBuf>,

    /// Look under NEW for the sources that the debug info says are under OLD
    #[arg(long, value_name = "OLD=NEW", requires = "sources")]
    #[arg(value_parser = OsStringValueParser::new().try_map(two_paths))]
    source_map: Vec<(PathBuf, PathBuf)>,

    /// Store sources that are newer than their program, as after a fresh checkout
    #[arg(long, requires = "sources")]
    ignore_source_dates: bool,

    /// Refuse a package that inflates to more [default: 200 times its size, and at least 1 GiB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    max_unpacked: Option<u64>,

    #[command(flatten)]
    folders: DebugDirs,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct PublishedFile {
    build_id: String,
    rank: Option<Keep>,
    debug_file: Added,
    dwz_file: Added,
    names: Added,
    index: Added,
    executable: Added,
    sources: Added,
    sources_left_out: usize,
    #[serde(flatten)]
    shrink: ShrinkReport,
}

fn two_paths(text: OsString) -> Result<(PathBuf, PathBuf), &'static str> {
    let text = text.into_vec();
    let middle = text.iter().position(|&byte| byte == b'=').ok_or("it has no `=`")?;
    let path = |bytes: &[u8]| OsString::from_vec(bytes.to_owned()).into();
    Ok((path(&text[..middle]), path(&text[middle + 1..])))
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut sources = SourceFolders::default();
        self.sources.iter().try_for_each(|folder| sources.allow(folder))?;
        self.source_map.into_iter().for_each(|(then, now)| sources.remap(then, now));
        let options = PublishOptions {
            extract: self.debug.validated(),
            executables: self.executables,
            no_index: self.no_index,
            sources,
            ignore_source_dates: self.ignore_source_dates,
            debug_dirs: self.folders.debug_dirs,
            max_unpacked: self.max_unpacked,
        };
        let store = self.store.open_to_publish()?;
        let publisher = Publisher::new(&store, options)?;
        let results = self.format.beside([]);
        let work = |progress: &(dyn Fn(_) + Sync)| match self.pid {
            None => publisher.publish(&self.paths, progress),
            Some(pid) => publisher.publish_process(pid, progress).unwrap_or_else(|error| {
                vec![Report { path: format!("/proc/{pid}").into(), result: Err(error) }]
            }),
        };
        summary::run(&results, work, describe)
    }
}

fn describe(path: &str, published: Published) -> PublishedFile {
    warn_of_losses(path, &published.losses);
    if published.lacks_all_sources {
        terminal::warning(format_args!(
            "{path}: none of its sources is under --sources; if it was built elsewhere, use --source-map"
        ));
    }
    PublishedFile {
        build_id: published.id.to_string(),
        rank: published.rank,
        debug_file: published.debug_file,
        dwz_file: published.dwz_file,
        names: published.names,
        index: published.index,
        executable: published.executable,
        sources: published.sources,
        sources_left_out: published.sources_left_out,
        shrink: ShrinkReport::of(path, published.shrinkage),
    }
}

impl Done for PublishedFile {
    const PAST_TENSE: &str = "published";

    fn describe_sizes(files: &[&Self]) -> String {
        let total = |noun, part: fn(&Self) -> Added| {
            let parts = files.iter().map(|file| part(file));
            let number = parts.clone().map(|added| added.files).sum();
            let size = HumanBytes(parts.map(|added| added.bytes).sum());
            (number > 0).then(|| format!("{} ({size})", count(number, noun)))
        };
        let left_out = files.iter().map(|file| file.sources_left_out).sum();
        let parts = [
            total("debug file", |file| file.debug_file),
            total("dwz file", |file| file.dwz_file),
            total("name table", |file| file.names),
            total("executable", |file| file.executable),
            total("source", |file| file.sources),
            total("index file", |file| file.index),
            (left_out > 0).then(|| format!("{} missing or elsewhere", count(left_out, "source"))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
            + &ShrinkReport::describe(files.iter().map(|file| &file.shrink))
    }
}
