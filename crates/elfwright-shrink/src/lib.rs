//! Rewrites DWARF to take less room. Bytes go in and sections come out: it opens no file.

mod dead;
mod file;
mod graph;
mod lines;
mod obstacle;
mod plan;
mod read;
mod write;

// Losing nothing.
pub use file::{MARK, Savings, is_shrunk, shrink};
pub use obstacle::{Obstacle, ObstacleKind};

// Keeping only what symbolizing needs.
pub use lines::{LinesOnly, keep_lines};
