//! Nothing is lost to a full NFS server, a power cut, a signal or another run.

#[path = "../common/mod.rs"]
mod common;
mod guest;
mod interruptions;
