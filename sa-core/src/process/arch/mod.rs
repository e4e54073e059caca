//! Instruction sets. The architecture is a run-time value, so any host reads any dump.

mod aarch64;
pub mod decode;
pub mod frames;
pub mod operand;
mod x86_64_decode;

use goblin::elf::header::{EM_AARCH64, EM_X86_64};

use crate::Addr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    AArch64,
}

impl Arch {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::AArch64 } else { Self::X86_64 };

    pub fn from_elf_machine(machine: u16) -> Option<Self> {
        match machine {
            EM_X86_64 => Some(Self::X86_64),
            EM_AARCH64 => Some(Self::AArch64),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::AArch64 => "aarch64",
        }
    }

    /// Decodes the kernel's `user_regs_struct`, as ptrace and core notes give it.
    pub fn registers(self, user_regs: &[u8]) -> Option<Registers> {
        let words = user_regs.as_chunks::<8>().0;
        let word = |index: usize| words.get(index).copied().map(u64::from_le_bytes);
        let mut general = [0; 32];
        let (pc, sp, fp) = match self {
            Self::X86_64 => {
                const BY_DWARF_NUMBER: [usize; 16] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0];
                for (register, index) in general.iter_mut().zip(BY_DWARF_NUMBER) {
                    *register = word(index)?;
                }
                (16, 19, 4)
            }
            Self::AArch64 => {
                for (index, register) in general.iter_mut().enumerate() {
                    *register = word(index)?;
                }
                (32, 31, 29)
            }
        };
        Some(Registers { pc: Addr(word(pc)?), sp: Addr(word(sp)?), fp: Addr(word(fp)?), general })
    }
}

/// A thread's integer registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub pc: Addr,
    pub sp: Addr,
    pub fp: Addr,
    /// By DWARF number. On x86-64: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15.
    pub general: [u64; 32],
}
