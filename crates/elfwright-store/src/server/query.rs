//! What a request under `/buildid/` asks for.

use axum::http::StatusCode;
use percent_encoding::percent_decode_str;

use super::metrics::Kind;
use crate::protocol::{NAMES, index_name};
use crate::{BuildId, Slot};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Query {
    DebugInfo,
    Executable,
    Index,
    Names,
    Source(Slot),
    Section(Vec<u8>),
}

impl Query {
    /// Paths and section names are bytes, so `axum`'s extractors, which want UTF-8, do not serve.
    pub(super) fn parse(path: &str) -> Result<(BuildId, Self), StatusCode> {
        let path: Vec<u8> = percent_decode_str(path).collect();
        let mut parts = path.splitn(5, |&byte| byte == b'/').skip(2);
        let id = parts.next().and_then(BuildId::from_hex).ok_or(StatusCode::BAD_REQUEST)?;
        let query = match (parts.next(), parts.next()) {
            (Some(b"debuginfo"), None) => Self::DebugInfo,
            (Some(b"executable"), None) => Self::Executable,
            (Some(name), None) if name == index_name().as_bytes() => Self::Index,
            (Some(name), None) if name == NAMES.as_bytes() => Self::Names,
            (Some(b"source"), Some(path)) => Self::Source(Slot::source(path)),
            (Some(b"section"), Some(name)) => Self::Section(name.to_owned()),
            _ => return Err(StatusCode::NOT_FOUND),
        };
        Ok((id, query))
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::DebugInfo | Self::Names => Kind::DebugInfo,
            Self::Executable => Kind::Executable,
            Self::Index => Kind::Index,
            Self::Source(_) => Kind::Source,
            Self::Section(_) => Kind::Section,
        }
    }
}
