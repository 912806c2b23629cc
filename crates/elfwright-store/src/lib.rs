//! Debug files by build ID: a [`Store`] in a folder or a bucket, a [`Publisher`] that fills it, a
//! debuginfod [`Server`] for it, a [`Client`] for stores and servers, and [`Upkeep`] to clean up.
//!
//! The interface blocks; the async code stays inside. `examples/` has two whole programs.
//!
//! Publishing to a folder needs no Cargo feature. These are on by default:
//!
//! | Feature | Adds |
//! |---|---|
//! | `client` | [`Client`] and uploads to a server, with an HTTP and TLS client |
//! | `server` | [`Server`], with an HTTP server and `client` |
//! | `s3` | Stores in a bucket, with an HTTP and TLS client |
//! | `xz` | Packages and kernel modules in that compression, with liblzma |
//!
//! ```
//! # #[cfg(feature = "client")] {
//! use elfwright_store::{BuildId, Client, Credentials, Location, Publisher, Store};
//! # let sandbox = testkit::Sandbox::new(std::env::current_exe()?);
//! # sandbox.sh("echo 'int main(void) {}' > program.c; gcc -g -Wl,--build-id program.c -o program");
//! # let (folder, program) = (sandbox.path("store"), sandbox.path("program"));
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
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(
    not(all(feature = "client", feature = "server")),
    allow(dead_code, reason = "the client and the server each read a part of a store")
)]

#[cfg(feature = "client")]
mod client;
mod error;
#[cfg(any(feature = "client", feature = "s3"))]
mod http;
mod layout;
#[cfg(feature = "client")]
mod protocol;
mod publish;
mod runtime;
#[cfg(feature = "server")]
mod server;
mod store;
#[cfg(feature = "client")]
mod transfer;
mod upkeep;

// Opening a store, and naming what is in it.
pub use layout::{BuildId, NameTable, Slot};
pub use store::{BadLocation, Credentials, Indexing, Location, Store};

// Filling one.
pub use publish::{
    Added, NotPublished, PublishOptions, PublishReport, Published, Publisher, SourceFolders,
};

// Reading the packages that it is filled from.
pub use publish::{PackagedFile, unpack};

// Listing, checking and shrinking one.
pub use upkeep::{
    BuildList, CollectOptions, Collected, Deleting, Flaw, FlawKind, KeptBuild, Removed, Selection,
    StoredBuild, Tally, Upkeep, Verified, WhyKept,
};

// Reading from stores and debuginfod servers.
#[cfg(feature = "client")]
pub use client::{Client, FetchOptions};

// Serving one.
#[cfg(feature = "server")]
pub use server::{ServeOptions, Server, Tokens};

// What can go wrong.
#[cfg(feature = "client")]
pub use error::FetchFault;
pub use error::{Error, Refusal, Result, StoreFault};
