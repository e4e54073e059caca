//! The frame that Linux pushes for a signal handler.

use crate::Addr;
use crate::process::arch::{Arch, Registers};

/// What a signal interrupted.
#[derive(Clone, Copy, Debug)]
pub struct SignalFrame {
    pub registers: Registers,
    /// Where its `siginfo_t` is.
    pub info: Addr,
}

impl SignalFrame {
    /// Whether `code` starts with the call of `rt_sigreturn` that every handler returns to.
    pub fn is_trampoline(arch: Arch, code: &[u8]) -> bool {
        code.starts_with(match arch {
            Arch::X86_64 => b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05",
            Arch::AArch64 => b"\x68\x11\x80\xd2\x01\x00\x00\xd4",
        })
    }

    /// `sp` is the trampoline's.
    pub fn read(arch: Arch, sp: Addr, word: impl Fn(Addr) -> Option<u64>) -> Option<Self> {
        let (context, info, by_dwarf_number, pc) = match arch {
            Arch::X86_64 => (sp.plus(40), sp.plus(304), vec![13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7], 16),
            Arch::AArch64 => (sp.plus(312), sp, (0..32).collect(), 32),
        };
        let mut general = [0; 32];
        for (register, index) in general.iter_mut().zip(by_dwarf_number) {
            *register = word(context.words(index))?;
        }
        let (sp, fp) = arch.sp_and_fp();
        let (pc, sp, fp) = (Addr(word(context.words(pc))?), Addr(*general.get(sp)?), Addr(*general.get(fp)?));
        Some(Self { registers: Registers { pc, sp, fp, general }, info })
    }
}
