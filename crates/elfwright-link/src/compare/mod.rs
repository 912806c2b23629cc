//! Compares two outputs of one link.

mod difference;
mod interface;

pub use difference::{Change, Changed, Difference};
pub(crate) use interface::Interface;
