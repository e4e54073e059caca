//! Where each architecture keeps the parts of a stack frame.

pub mod aarch64;
mod exit;
mod signal;

pub use exit::{Code, Exit, follow};
pub use signal::SignalFrame;
use types_db::layout::threads::InterpreterFrame;

use super::{Arch, Registers};
use crate::Addr;

/// Words from the frame pointer of an interpreted frame, or for `call_wrapper` of the call stub's.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub sender_sp: i64,
    pub last_sp: i64,
    pub method: i64,
    pub locals: i64,
    pub bcp: i64,
    /// Holds the top of the frame's lock records, which end at this slot.
    pub monitors: i64,
    pub call_wrapper: i64,
}

/// What the template interpreter keeps in registers.
#[derive(Clone, Copy, Debug)]
pub struct InterpreterRegisters {
    pub bcp: Addr,
    pub locals: Addr,
    /// Only between a call and the callee's finished frame.
    pub sender_sp: Addr,
    /// The return address, while an adapter or a method's entry has it off the stack.
    pub link: Addr,
    /// The sp and pc that a returning method is about to go to.
    pub returning: (Addr, Addr),
}

impl Arch {
    pub fn frame_slots(self, interpreter: InterpreterFrame) -> Slots {
        let (locals, call_wrapper) = match (self, interpreter) {
            (Self::X86_64, InterpreterFrame::Plain) => (-6, -6),
            (Self::X86_64, InterpreterFrame::WithMirror) => (-7, -6),
            (Self::AArch64, InterpreterFrame::Plain) => (-6, -8),
            (Self::AArch64, InterpreterFrame::WithMirror) => (-8, -8),
        };
        Slots { sender_sp: -1, last_sp: -2, method: -3, locals, bcp: locals - 1, monitors: locals - 2, call_wrapper }
    }

    pub fn interpreter_registers(self, registers: &Registers) -> InterpreterRegisters {
        let [bcp, locals, sender_sp, link, return_sp, return_pc] = match self {
            Self::X86_64 => [13, 14, 13, 0, 3, 13],
            Self::AArch64 => [22, 24, 19, 30, 31, 30],
        }
        .map(|number| Addr(registers.general.get(number).copied().unwrap_or_default()));
        InterpreterRegisters { bcp, locals, sender_sp, link, returning: (return_sp, return_pc) }
    }

    /// The DWARF numbers of the stack pointer and the frame pointer.
    pub fn sp_and_fp(self) -> (usize, usize) {
        match self {
            Self::X86_64 => (7, 6),
            Self::AArch64 => (31, 29),
        }
    }

    /// The DWARF number of a general register as the compilers number it.
    pub fn dwarf_number(self, vm_register: u32) -> Option<usize> {
        const X86_64: [usize; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
        let index = vm_register as usize / 2;
        match self {
            Self::X86_64 => X86_64.get(index).copied(),
            Self::AArch64 => (index < 32).then_some(index),
        }
    }

    /// Each general register with its name, and then the pc.
    pub fn named_registers(self, registers: &Registers) -> Vec<(String, u64)> {
        const X86_64: [&str; 8] = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"];
        let (count, pc) = if self == Self::X86_64 { (16, "rip") } else { (32, "pc") };
        let name = |number: usize| match self {
            Self::X86_64 => X86_64.get(number).map_or_else(|| format!("r{number}"), |name| (*name).to_owned()),
            Self::AArch64 if number == 31 => "sp".to_owned(),
            Self::AArch64 => format!("x{number}"),
        };
        (0..count).map(name).zip(registers.general).chain([(pc.to_owned(), registers.pc.0)]).collect()
    }

    /// Registers of which only these three are known.
    pub fn frame_registers(self, pc: Addr, sp: Addr, fp: Addr) -> Registers {
        let (sp_number, fp_number) = self.sp_and_fp();
        let general = std::array::from_fn(|number| match number {
            _ if number == sp_number => sp.0,
            _ if number == fp_number => fp.0,
            _ => 0,
        });
        Registers { pc, sp, fp, general }
    }
}
