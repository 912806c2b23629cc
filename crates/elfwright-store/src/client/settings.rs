//! The `DEBUGINFOD_*` variables, as elfutils defines them.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::error::cannot;
use crate::{Error, Result};

/// How to fetch from servers and buckets.
#[derive(Clone, Debug)]
pub struct FetchOptions {
    /// The folder that downloads are kept in. Nothing can be fetched without one.
    pub cache: Option<PathBuf>,
    /// The longest wait for a connection to a server.
    pub connect_timeout: Duration,
    /// The longest wait for an answer, or for more of one.
    pub timeout: Duration,
    /// The longest that one download may take.
    pub max_time: Duration,
    /// The size of the largest download.
    pub max_size: u64,
    /// A file of `Name: value` lines, to send to servers with each request.
    pub headers_file: Option<PathBuf>,
}

impl Default for FetchOptions {
    fn default() -> Self {
        Self {
            cache: None,
            // perf gives its symbolizer 5 s.
            connect_timeout: Duration::from_secs(3),
            // As long as elfutils waits: a distribution's server unpacks a package before it answers.
            timeout: Duration::from_secs(90),
            max_time: Duration::MAX,
            max_size: 32 << 30,
            headers_file: None,
        }
    }
}

impl FetchOptions {
    /// The defaults, changed by the environment. No file is read.
    pub fn from_env() -> Result<Self> {
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let caches = path("DEBUGINFOD_CACHE_PATH")
            .or_else(|| path("XDG_CACHE_HOME"))
            .or_else(|| Some(env::home_dir()?.join(".cache")));
        let default = Self::default();
        let timeout = limit("DEBUGINFOD_TIMEOUT")?.map(Duration::from_secs);
        Ok(Self {
            cache: caches.map(|folder| folder.join("elfwright")),
            connect_timeout: timeout.unwrap_or(default.connect_timeout),
            timeout: timeout.unwrap_or(default.timeout),
            max_time: limit("DEBUGINFOD_MAXTIME")?.map_or(default.max_time, Duration::from_secs),
            max_size: limit("DEBUGINFOD_MAXSIZE")?.unwrap_or(default.max_size),
            headers_file: path("DEBUGINFOD_HEADERS_FILE"),
        })
    }

    pub(super) fn headers(&self) -> Result<HeaderMap> {
        let Some(path) = &self.headers_file else { return Ok(HeaderMap::new()) };
        let text = fs::read_to_string(path).map_err(cannot("read", path))?;
        let parse = |line: &str| {
            let (name, value) = line.split_once(':')?;
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value.trim()).ok()?))
        };
        (text.lines().enumerate())
            .filter(|(_, line)| !line.trim().is_empty())
            .map(|(index, line)| {
                parse(line).ok_or_else(|| Error::Setting {
                    name: "DEBUGINFOD_HEADERS_FILE",
                    why: format!("line {} is not of the form `Name: value`", index + 1),
                })
            })
            .collect()
    }
}

/// Zero or less means that there is no limit.
fn limit(name: &'static str) -> Result<Option<u64>> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    match text.to_str().and_then(|text| text.trim().parse::<i64>().ok()) {
        Some(number @ 1..) => Ok(Some(number as u64)),
        Some(_) => Ok(Some(u64::MAX)),
        None => Err(Error::Setting { name, why: "it must be a whole number".into() }),
    }
}
