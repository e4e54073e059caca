//! Samples the threads of a live process wherever they happen to be, in proportion to the CPU time that they use.

mod cpu_clocks;
mod perf;

pub use {cpu_clocks::CpuClocks, perf::PerfSampler};

use super::{Live, Memory, PauseLimit, Tid};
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

/// Stops a thread to copy the top of its stack, and gives its registers.
pub fn copy_stack(live: &Live, tid: Tid, limit: &PauseLimit, stack: &mut Vec<u8>) -> Result<Option<Registers>> {
    stack.resize(STACK_BYTES, 0);
    live.glimpse(tid, limit, |registers| {
        match live.read(registers.sp, stack) {
            // Most stacks end sooner, at another thread's guard page.
            Err(Error::Fault { addr, .. }) => stack.truncate(addr.since(registers.sp) as usize),
            result => result?,
        }
        Ok(registers)
    })
}
