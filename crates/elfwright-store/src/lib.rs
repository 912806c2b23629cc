//! Debug files by build ID: a [`Store`] in a folder or a bucket, a [`Publisher`] that fills it, a
//! debuginfod [`Server`] for it, and a [`Client`] for stores and servers.
//!
//! The interface blocks; the async code stays inside.
//!
//! ```
//! use elfwright_store::{BuildId, Client, Credentials, Location, Publisher, Store};
//! # let dir = tempfile::tempdir()?;
//! # let (folder, program) = (dir.path().join("store"), dir.path().join("program"));
//! # let source = dir.path().join("program.c");
//! # std::fs::write(&source, "int main(void) { return 0; }")?;
//! # let mut cc = std::process::Command::new("cc");
//! # assert!(cc.args(["-g", "-Wl,--build-id", "-o"]).args([&program, &source]).status()?.success());
//!
//! let location = Location::Folder(folder);
//! let store = Store::new(location.clone(), Credentials::default())?;
//! for report in Publisher::new(&store, Default::default())?.publish(&[program.clone()], &|_| ()) {
//!     report.result?;
//! }
//!
//! let id = elfwright_elf::Elf::open(&program)?.build_id()?.and_then(|id| BuildId::new(&id));
//! let client = Client::for_store(location, Credentials::default(), Default::default());
//! assert!(client.debug_file(&id.unwrap())?.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod error;
mod layout;
mod publish;
mod runtime;
mod server;
mod store;

pub use client::{Client, FetchOptions};
pub use error::{Error, FetchFault, Refusal, Result, StoreFault};
pub use layout::{BuildId, Slot};
pub use publish::{Added, PublishOptions, Published, Publisher, SourceFolders};
pub use server::{ServeOptions, Server};
pub use store::{BadLocation, Credentials, Location, Store};
