//! Finding the debug info of a file.

mod source;

pub use source::DebugSource;
