//! Recording a build.
//!
//! [`Session`] starts the build with [`Shims`] ahead of the real tools. A [`Shim`] is this program
//! under a linker's or a compiler's name: it finds the real one, runs it, and meanwhile stores what
//! the link reads. `unseen` finds the outputs of links that reached no shim.

mod append;
mod capture;
mod embed;
mod go;
mod host;
mod locate;
mod named_files;
mod probe;
mod running;
mod session;
mod shim;
mod shims;
mod store;
mod temp_names;
mod unseen;

pub use capture::Wrapped;
pub(crate) use go::is_temporary;
pub use session::{Missed, RecordOptions, Session, Tally};
pub use shim::Shim;
pub use shims::Shims;
