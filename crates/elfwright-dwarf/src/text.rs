use std::sync::Arc;

/// A name or a path, with exactly the bytes that the DWARF has. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Text(Bytes);

/// Nearly all text is UTF-8. Checking that once lets it be shared as a `str` any number of times.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Bytes {
    Utf8(Arc<str>),
    Other(Arc<[u8]>),
}

impl Text {
    /// About what it takes to keep one in a table, besides its bytes.
    pub(crate) const OVERHEAD: usize = 80;

    /// The bytes, which need not be UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Bytes::Utf8(text) => text.as_bytes(),
            Bytes::Other(bytes) => bytes,
        }
    }

    /// The text with U+FFFD for what is not UTF-8. Valid text is shared, not copied.
    pub fn to_lossy(&self) -> Arc<str> {
        match &self.0 {
            Bytes::Utf8(text) => text.clone(),
            Bytes::Other(bytes) => String::from_utf8_lossy(bytes).into(),
        }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(match str::from_utf8(bytes) {
            Ok(text) => Bytes::Utf8(text.into()),
            Err(_) => Bytes::Other(bytes.into()),
        })
    }
}
