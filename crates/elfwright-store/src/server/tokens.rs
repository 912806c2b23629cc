//! The secrets that let a publisher upload.

use std::path::Path;
use std::{fmt, fs};

use axum::http::{HeaderMap, header};
use elfwright_elf::Printable;

use crate::error::cannot;
use crate::{Error, Result};

/// The tokens that a server accepts. It keeps only their hashes.
#[derive(Clone)]
pub struct Tokens(Vec<blake3::Hash>);

impl Tokens {
    /// Reads a file with a token on each line, so that an old and a new one can both be in use.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read(path).map_err(cannot("read", path))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        Self::new(text.split(|&byte| byte == b'\n')).ok_or_else(|| Error::Setting {
            name: "the token file",
            why: format!(
                "{} must have a token on each line, of printable ASCII without spaces",
                Printable::path(path)
            ),
        })
    }

    /// Blank ones are passed over. `None` if that leaves none, or if one has a space, a control
    /// character or anything but ASCII in it.
    pub fn new<'a>(tokens: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let tokens = tokens.into_iter().map(<[u8]>::trim_ascii).filter(|token| !token.is_empty());
        let hash =
            |token: &[u8]| token.iter().all(u8::is_ascii_graphic).then(|| blake3::hash(token));
        tokens.map(hash).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()).map(Self)
    }

    /// Hashes are compared in constant time, and each of them, so the time tells nothing of a token.
    pub(super) fn admit(&self, headers: &HeaderMap) -> bool {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some((scheme, token)) = value.and_then(|value| value.split_once(' ')) else {
            return false;
        };
        let offered = blake3::hash(token.trim().as_bytes());
        let is_known = self.0.iter().fold(false, |so_far, known| so_far | (*known == offered));
        is_known && scheme.eq_ignore_ascii_case("bearer")
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}
