//! Samples the threads of a live process wherever they happen to be, in proportion to the CPU time that they use.

mod cpu_clocks;
mod perf;
mod ring;
mod watchpoints;

pub use {
    cpu_clocks::{CpuClock, CpuClocks},
    perf::PerfSampler,
    watchpoints::Watchpoints,
};

use super::arch::Registers;
use super::{Live, PauseLimit, Tid, read_prefix};
use crate::Result;

/// How much of a stack is copied for each sample. The kernel's limit is just under 64 KiB.
pub const STACK_BYTES: usize = 60 << 10;

pub struct Sample<'a> {
    pub pid: i32,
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
        // Most stacks end sooner, at another thread's guard page.
        let length = read_prefix(live, registers.sp, stack)?;
        stack.truncate(length);
        Ok(registers)
    })
}
