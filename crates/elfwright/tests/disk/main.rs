//! Nothing is lost to a full NFS server, a power cut, a signal or another run, and what is
//! written is what a kernel can read.

#[path = "../common/mod.rs"]
mod common;
mod guest;
mod interruptions;
mod modules;
