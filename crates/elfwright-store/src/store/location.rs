//! Where a store is.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use elfwright_elf::Printable;

/// A folder, a prefix in a bucket, or a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// On this machine, or mounted on it.
    Folder(PathBuf),
    /// In S3, or a service that speaks its protocol.
    Bucket {
        /// The bucket's name.
        name: String,
        /// What every key starts with; it may be empty.
        prefix: String,
    },
    /// The `http` or `https` URL of a server, which can be read from and may take uploads.
    Server(String),
}

impl Location {
    /// Whether it is a [`Server`](Self::Server).
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Server(_))
    }
}

/// Where S3 credentials may come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Credentials {
    /// Keys, a web identity or a container's endpoint, named by `AWS_*` variables.
    #[default]
    Environment,
    /// Those, or else the cloud metadata service.
    EnvironmentOrInstance,
}

/// Text that is no folder, bucket or server.
#[derive(Debug, thiserror::Error)]
#[error("a store is a folder or s3://BUCKET/PREFIX, or https://HOST with no password")]
pub struct BadLocation;

impl TryFrom<OsString> for Location {
    type Error = BadLocation;

    fn try_from(text: OsString) -> Result<Self, BadLocation> {
        let is_name = |name: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
            !name.is_empty() && name.bytes().all(is_allowed)
        };
        match text.to_str().and_then(|text| text.split_once("://")) {
            Some(("s3", rest)) => match rest.split_once('/').unwrap_or((rest, "")) {
                (name, prefix) if is_name(name) => Ok(Self::Bucket {
                    name: name.to_owned(),
                    prefix: key_prefix(prefix).ok_or(BadLocation)?,
                }),
                _ => Err(BadLocation),
            },
            Some((scheme @ ("http" | "https"), rest)) => {
                let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"@?#\\".contains(&byte);
                let is_url =
                    !rest.is_empty() && !rest.starts_with('/') && rest.bytes().all(is_plain);
                is_url.then(|| Self::Server(format!("{scheme}://{rest}"))).ok_or(BadLocation)
            }
            // Another scheme would otherwise become a folder named "gs:".
            Some((scheme, _)) if is_name(scheme) => Err(BadLocation),
            _ if text.is_empty() || text.as_encoded_bytes().starts_with(b"s3:") => Err(BadLocation),
            _ => Ok(Self::Folder(text.into())),
        }
    }
}

/// Without a slash at either end. Clients and proxies would tidy an empty part, `.` or `..` away.
fn key_prefix(text: &str) -> Option<String> {
    let text = text.strip_prefix('/').unwrap_or(text);
    if text.is_empty() {
        return Some(String::new());
    }
    let text = text.strip_suffix('/').unwrap_or(text);
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..") && !part.contains(|letter: char| letter.is_ascii_control())
    };
    text.split('/').all(is_plain).then(|| text.to_owned())
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => Printable::path(path).fmt(f),
            Self::Bucket { name, prefix } => write!(f, "s3://{name}/{prefix}"),
            Self::Server(url) => f.write_str(url),
        }
    }
}
