//! Samples the threads of a live process wherever they happen to be, in proportion to the CPU time that they use.

mod cpu_clocks;
mod perf;

pub use {cpu_clocks::CpuClocks, perf::PerfSampler};

use super::{Memory, Pause, Tid};
use crate::arch::Registers;
use crate::{Error, Result};

/// How much of a stack is copied for each sample. The kernel's limit is just under 64 KiB.
pub const STACK_BYTES: usize = 60 << 10;

pub struct Sample<'a> {
    pub tid: Tid,
    pub registers: Registers,
    /// From the stack pointer up.
    pub stack: &'a [u8],
    /// How many periods of CPU time it stands for.
    pub weight: u64,
}

/// Copies the top of a stopped thread's stack, and gives its registers.
pub fn copy_stack(memory: &dyn Memory, pause: &Pause<'_>, tid: Tid, stack: &mut Vec<u8>) -> Result<Option<Registers>> {
    let Some(registers) = pause.registers(tid) else { return Ok(None) };
    stack.resize(STACK_BYTES, 0);
    match memory.read(registers.sp, stack) {
        // Most stacks end sooner, at another thread's guard page.
        Err(Error::Fault { addr, .. }) => stack.truncate(addr.since(registers.sp) as usize),
        result => result?,
    }
    pause.check().map(|()| Some(registers))
}
