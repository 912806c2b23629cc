//! Edits that span several sections. They change the model and write nothing.

mod debug_info;
mod graft;
mod remove;
mod resolve;
mod retarget;
mod strip;

pub use strip::Strip;
