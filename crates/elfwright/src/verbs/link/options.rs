//! The options that several of the link verbs share.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use elfwright_elf::rules::{Patterns, Syntax};
use elfwright_link::{Case, Link, Selection, Shims, SizeLimit, Trust};

use crate::terminal::count;
use crate::verbs::shown;

const NAMES_IN_MESSAGE: usize = 8;

#[derive(clap::Args)]
pub(super) struct Choice {
    /// Take only links whose case name, output or ID matches; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    only: Vec<String>,

    /// Also take configure probes, and links whose output was linked again later
    #[arg(short, long)]
    all: bool,
}

pub(super) fn glob(text: &str) -> anyhow::Result<String> {
    // Alone it would match nothing, since it only takes names out of a set.
    ensure!(!text.starts_with('!'), "a glob cannot be negated here; write \\! for that character");
    Patterns::new([text], Syntax::Glob)?;
    Ok(text.to_owned())
}

impl Choice {
    /// At least one of `links`, each with its case name.
    pub(super) fn among(&self, links: Vec<Link>) -> anyhow::Result<Vec<(String, Link)>> {
        let only = Patterns::new(&self.only, Syntax::Glob)?;
        let chosen = Selection { all: self.all, only }.choose(links);
        ensure!(
            !chosen.is_empty() || self.only.is_empty(),
            "no link matches --only; see `elfwright link list`"
        );
        ensure!(!chosen.is_empty(), "there are only configure probes; --all takes them");
        Ok(chosen)
    }

    pub(super) fn all_in(&self, source: &Path) -> anyhow::Result<Vec<(String, Link)>> {
        let links = Link::all_in(source)?;
        // With only one link there is no doubt, even if it is a probe.
        let is_only = links.len() == 1 && self.only.is_empty();
        Self { all: self.all || is_only, only: self.only.clone() }.among(links)
    }

    pub(super) fn one_in(&self, source: &Path) -> anyhow::Result<Link> {
        let mut chosen = self.all_in(source)?;
        if chosen.len() > 1 {
            let names: Vec<_> =
                chosen.iter().take(NAMES_IN_MESSAGE).map(|(name, _)| &**name).collect();
            let more = if chosen.len() > names.len() { ", ..." } else { "" };
            let (source, links) = (shown(source), count(chosen.len(), "link"));
            bail!(
                "{source}: there are {links} ({}{more}); choose one with --only",
                names.join(", ")
            );
        }
        Ok(chosen.remove(0).1)
    }
}

/// For the verbs that read the files of links.
#[derive(clap::Args)]
pub(super) struct Unpacking {
    #[command(flatten)]
    pub(super) choice: Choice,

    /// Refuse a link that unpacks to more than this
    #[arg(long, value_name = "SIZE", default_value = "64GiB", value_parser = |text: &str| parse_size::parse_size(text))]
    max_size: u64,
}

impl Unpacking {
    pub(super) fn limit(&self) -> SizeLimit {
        SizeLimit(self.max_size)
    }
}

/// For the verbs that run links.
#[derive(clap::Args)]
pub(super) struct Running {
    #[command(flatten)]
    unpacking: Unpacking,

    /// Load the case's own plugins and keep all its options. The case can then run any code
    #[arg(long)]
    trust_plugins: bool,

    /// Where to lay out and run a link [default: $TMPDIR]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,

    /// Stop a linker that runs for longer, and count that as a failure
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it must be a number above 0")
}

impl Running {
    pub(super) fn choice(&self) -> &Choice {
        &self.unpacking.choice
    }

    pub(super) fn open(&self, link: Link) -> elfwright_link::Result<Case> {
        Case::open(link, &self.scratch(), self.unpacking.limit())
    }

    pub(super) fn trust(&self) -> Trust {
        if self.trust_plugins { Trust::Plugins } else { Trust::Nothing }
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(env::temp_dir)
    }
}

pub(super) fn dropped_flags(globs: &[String]) -> anyhow::Result<Patterns> {
    Ok(Patterns::new(globs, Syntax::Glob)?)
}

/// The warning for an option of a case that is not trusted.
pub(super) fn left_out(option: impl std::fmt::Display) -> String {
    format!("left out {option}, which may load or write a file; see --trust-plugins")
}

#[derive(clap::Args)]
pub(super) struct ShimPlace {
    /// Where shims are kept. Build systems cache their paths [default: ~/.local/state/elfwright/shims]
    #[arg(long, value_name = "DIR")]
    shim_dir: Option<PathBuf>,
}

impl ShimPlace {
    pub(super) fn shims(&self) -> anyhow::Result<Shims> {
        let state =
            env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")));
        let folder = self.shim_dir.clone().or_else(|| Some(state?.join("elfwright/shims")));
        let folder = folder.context("there is no home folder; give --shim-dir")?;
        Ok(Shims::new(&folder, &env::current_exe().context("cannot find this program")?)?)
    }
}

/// Splits `PROGRAM FLAGS...` as a shell would, unless all of it is the path of a file.
pub(super) fn program_and_flags(text: &OsStr) -> anyhow::Result<(PathBuf, Vec<OsString>)> {
    if Path::new(text).is_file() {
        return Ok((text.into(), Vec::new()));
    }
    let words = shlex::bytes::split(text.as_bytes()).filter(|words| !words.is_empty());
    let words =
        words.with_context(|| format!("cannot split '{}' into words", shown(text.as_ref())))?;
    let mut words = words.into_iter().map(OsString::from_vec);
    Ok((words.next().unwrap_or_default().into(), words.collect()))
}
