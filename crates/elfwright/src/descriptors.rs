//! The limit on open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The usual soft limit, 1,024, is below what a large process maps or a busy server holds. Not for
/// the verbs that run other programs, which would inherit it.
pub(crate) fn allow_many() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
