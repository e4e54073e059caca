//! Samples the threads of a live process wherever they happen to be, in proportion to the CPU time that they use.

mod cpu_clocks;
mod perf;

#[allow(unused_imports)]
pub use {cpu_clocks::CpuClocks, perf::PerfSampler};

use super::Tid;
use crate::arch::Registers;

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
