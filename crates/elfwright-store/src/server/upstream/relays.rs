//! The servers that a request has come through, by which one knows its own request again.
//!
//! They go in `X-Forwarded-For`, as elfutils' server passes that on too. Each is a random name, and
//! no client's address is ever sent upstream.

use axum::http::{HeaderMap, HeaderName, HeaderValue};

use crate::layout::is_nonce;

const HEADER: HeaderName = HeaderName::from_static("x-forwarded-for");
const PREFIX: &str = "_elfwright-";
/// As many as elfutils allows.
const MAX_RELAYS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::server) struct Relays(Vec<String>);

impl Relays {
    pub(in crate::server) fn of(headers: &HeaderMap) -> Self {
        let values = headers.get_all(HEADER).into_iter().filter_map(|value| value.to_str().ok());
        let words = values.flat_map(|value| value.split(','));
        let names = words.filter_map(|word| word.trim().strip_prefix(PREFIX));
        Self(names.filter(|name| is_nonce(name)).take(MAX_RELAYS).map(str::to_owned).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the server `name` must not pass the request on.
    pub(super) fn end_at(&self, name: &str) -> bool {
        self.0.len() == MAX_RELAYS || self.0.iter().any(|relay| relay == name)
    }

    /// For the request that the server `name` makes in turn.
    pub(super) fn header(&self, name: &str) -> (HeaderName, HeaderValue) {
        let names = self.0.iter().map(String::as_str).chain([name]);
        let value = Vec::from_iter(names.map(|name| format!("{PREFIX}{name}"))).join(", ");
        (HEADER, HeaderValue::try_from(value).expect("the names are hexadecimal"))
    }
}
