//! What this program does when a build calls it as `ld` or `cc`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use elfwright_link::{Shim, shell_status};
use rustix::process::{Resource, Rlimit, Signal, getpid, kill_process, setrlimit};

use crate::terminal;

/// `None` unless the program was called by a linker's or a compiler's name.
pub(crate) fn run_as_shim(arguments: &[OsString]) -> Option<ExitCode> {
    let (called_as, arguments) = arguments.split_first()?;
    Some(run_shim(Shim::named(called_as)?, arguments))
}

pub(super) fn run_shim(shim: Shim, arguments: &[OsString]) -> ExitCode {
    match shim.run(arguments) {
        Ok(wrapped) => {
            wrapped.unreported.inspect(|cause| {
                terminal::warning(format_args!("a link was not recorded: {cause}"))
            });
            end_like(wrapped.status)
        }
        Err(failure) => terminal::fail(failure.into()),
    }
}

/// Dies of the same signal, since a compiler's message depends on that; or else gives the code.
fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal().and_then(Signal::from_named_raw) {
        // Our core would replace the linker's. If either call fails, the exit code still tells.
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        // Rust's handler for stack overflows swallows the first SIGSEGV or SIGBUS.
        let _ = (0..2).try_for_each(|_| kill_process(getpid(), signal));
    }
    exit_code_of(status)
}

pub(super) fn exit_code_of(status: ExitStatus) -> ExitCode {
    ExitCode::from(shell_status(status) as u8)
}
