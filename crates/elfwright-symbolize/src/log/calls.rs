//! What the code around an address shows about a frame that claims it.
//!
//! The frames of glibc and of GCC's sanitizers have no build ID. But a return address follows a call,
//! and in another build it seldom does.

use elfwright_elf::{Section, abi};
use elfwright_locate::Located;

use crate::address::FileAddress;
use crate::reason::Reason;

/// The longest call on x86, without its prefixes.
const LONGEST_CALL: u64 = 7;
/// `mov $15, %rax; syscall`, which is `rt_sigreturn` on x86-64.
const SIGNAL_RETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    AfterCall,
    /// Where a signal handler returns to.
    SignalReturn,
    /// A trampoline that starts a coroutine may have made up a return address here.
    AfterIndirectJump,
    Elsewhere,
    OutsideCode,
}

pub(super) fn follows_no_call() -> Reason {
    Reason::Unreadable(
        "a frame follows no call in it, so it may not be the build in the log".into(),
    )
}

/// `None` if the machine's instructions are not known, or the code is not at hand.
pub(super) fn site_at(located: &Located, FileAddress(address): FileAddress) -> Option<Site> {
    let program = located.program();
    let is_call: fn(&[u8]) -> bool = match program.header().machine {
        abi::EM_X86_64 | abi::EM_386 => ends_with_x86_call,
        abi::EM_AARCH64 => ends_with_aarch64_call,
        _ => return None,
    };
    // A call that never returns may be the last instruction of its section.
    let is_around = |section: &Section| {
        section.flags.contains(abi::SHF_EXECINSTR)
            && (1..=section.content.size()).contains(&address.wrapping_sub(section.address))
    };
    let Some((_, section)) = program.sections().find(|(_, section)| is_around(section)) else {
        return Some(Site::OutsideCode);
    };
    let (code, offset) = (section.content.stored()?, address - section.address);
    let back = offset.min(LONGEST_CALL);
    let around = code.skip(offset - back).prefix(back + SIGNAL_RETURN.len() as u64);
    let around = around.read().ok()?;
    let (before, after) = around.split_at_checked(back as usize)?;
    Some(if after == SIGNAL_RETURN {
        Site::SignalReturn
    } else if is_call(before) {
        Site::AfterCall
    } else if ends_with_indirect_jump(program.header().machine, before) {
        Site::AfterIndirectJump
    } else {
        Site::Elsewhere
    })
}

/// A sanitizer moves a return address back by the size of the smallest instruction.
pub(super) fn return_address(located: &Located, logged: FileAddress) -> Option<FileAddress> {
    let step = if located.program().header().machine == abi::EM_AARCH64 { 4 } else { 1 };
    logged.checked_add(step)
}

/// `br` or `ret` on AArch64, and on x86 a `jmp` to a register.
fn ends_with_indirect_jump(machine: abi::Machine, code: &[u8]) -> bool {
    match machine {
        abi::EM_AARCH64 => last_word(code) & 0xffbf_fc1f == 0xd61f_0000,
        _ => matches!(code, [.., 0xff, 0xe0..=0xe7]),
    }
}

fn last_word(code: &[u8]) -> u32 {
    code.last_chunk().map_or(0, |&word| u32::from_le_bytes(word))
}

fn ends_with_x86_call(code: &[u8]) -> bool {
    (0..code.len()).any(|start| match code[start..] {
        [0xe8, _, _, _, _] => true,
        [0xff, operand, ref rest @ ..] if operand >> 3 & 7 == 2 => {
            let (mode, register) = (operand >> 6, operand & 7);
            let has_index = mode != 3 && register == 4;
            let base = if has_index { rest.first().map_or(0, |index| index & 7) } else { register };
            let displacement = match (mode, base) {
                (1, _) => 1,
                (2, _) | (0, 5) => 4,
                _ => 0,
            };
            rest.len() == usize::from(has_index) + displacement
        }
        _ => false,
    })
}

/// `bl`, or `blr` with or without pointer authentication.
fn ends_with_aarch64_call(code: &[u8]) -> bool {
    let word = last_word(code);
    word >> 26 == 0b10_0101 || word & 0xfeff_f000 == 0xd63f_0000
}
