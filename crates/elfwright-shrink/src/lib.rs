//! Rewrites DWARF to take less room. Bytes go in and sections come out: it opens no file.

mod lines;

// Keeping only what symbolizing needs.
pub use lines::{LinesOnly, keep_lines};
