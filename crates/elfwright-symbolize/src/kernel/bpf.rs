//! Where the kernel's BPF programs end, which only the `bpf` system call tells.
//!
//! Programs share their pages with one another, and with seccomp filters, which have no symbols. So
//! the distance to the next symbol can be far more than a program's size.
#![expect(unsafe_code, reason = "neither the standard library nor rustix has this system call")]

use std::collections::HashMap;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// The owner that kallsyms gives for BPF programs and their trampolines.
pub(super) const OWNER: &str = "bpf";

const PROG_GET_NEXT_ID: libc::c_long = 11;
const PROG_GET_FD_BY_ID: libc::c_long = 13;
const OBJ_GET_INFO_BY_FD: libc::c_long = 15;
/// The verifier's limit for one program.
const MAX_FUNCTIONS: usize = 256;

/// The kernel hands out the memory for programs in chunks of this size.
const CHUNK_SIZE: u64 = 64;

/// The part of `union bpf_attr` for the first two commands.
#[repr(C)]
#[derive(Default)]
struct ById {
    id: u32,
    next_id: u32,
    open_flags: u32,
}

/// The part for the third.
#[repr(C)]
struct InfoRequest {
    descriptor: u32,
    size: u32,
    info: u64,
}

/// The start of `struct bpf_prog_info`.
#[repr(C)]
struct ProgramInfo {
    /// With zeros here, the kernel writes to no other memory for these fields.
    not_wanted: [u64; 13],
    start_count: u32,
    length_count: u32,
    starts: u64,
    lengths: u64,
}

/// How far the code of a symbol is sure to reach, if its size is not known. A program has at least
/// one chunk to itself. The rest are trampolines, which take more than one to call a program.
pub(super) fn least_end(name: &[u8], start: u64) -> u64 {
    let chunks = if name.starts_with(b"bpf_prog_") { 1 } else { 2 };
    (start - start % CHUNK_SIZE).saturating_add(chunks * CHUNK_SIZE)
}

/// The IDs of the programs that are loaded. Without `CAP_SYS_ADMIN` there are none.
pub(super) fn program_ids() -> Vec<u32> {
    let after = |&id: &u32| {
        let mut request = ById { id, ..ById::default() };
        // SAFETY: this is the command's structure, and it holds no pointer.
        unsafe { bpf(PROG_GET_NEXT_ID, &mut request) }.map(|_| request.next_id)
    };
    std::iter::successors(after(&0), after).collect()
}

/// The end of each function of these programs, by its start.
pub(super) fn function_ends(ids: &[u32]) -> HashMap<u64, u64> {
    ids.iter().filter_map(|&id| functions_of(id)).flatten().collect()
}

fn functions_of(id: u32) -> Option<Vec<(u64, u64)>> {
    // SAFETY: this is the command's structure, and it holds no pointer.
    let descriptor = unsafe { bpf(PROG_GET_FD_BY_ID, &mut ById { id, ..ById::default() }) }?;
    // SAFETY: the kernel has just opened it for us.
    let program = unsafe { OwnedFd::from_raw_fd(descriptor) };

    let (mut starts, mut lengths) = ([0u64; MAX_FUNCTIONS], [0u32; MAX_FUNCTIONS]);
    let mut info = ProgramInfo {
        not_wanted: [0; 13],
        start_count: MAX_FUNCTIONS as u32,
        length_count: MAX_FUNCTIONS as u32,
        starts: starts.as_mut_ptr().expose_provenance() as u64,
        lengths: lengths.as_mut_ptr().expose_provenance() as u64,
    };
    let mut request = InfoRequest {
        descriptor: program.as_raw_fd().cast_unsigned(),
        size: size_of::<ProgramInfo>() as u32,
        info: (&raw mut info).expose_provenance() as u64,
    };
    // SAFETY: each pointer leads to memory of the size that is given beside it.
    unsafe { bpf(OBJ_GET_INFO_BY_FD, &mut request) }?;
    let functions = starts.into_iter().zip(lengths).take(info.start_count as usize);
    Some(functions.map(|(start, length)| (start, start.saturating_add(length.into()))).collect())
}

/// # Safety
///
/// `request` must be the structure of `command`, and the kernel must be free to write through the
/// pointers in it.
unsafe fn bpf<Request>(command: libc::c_long, request: &mut Request) -> Option<i32> {
    let request = std::ptr::from_mut(request);
    // SAFETY: the caller has seen to it.
    let result = unsafe { libc::syscall(libc::SYS_bpf, command, request, size_of::<Request>()) };
    i32::try_from(result).ok().filter(|&result| result >= 0)
}
