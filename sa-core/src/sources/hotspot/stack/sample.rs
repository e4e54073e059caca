//! A thread and a copy of its stack.

use super::{Stack, Trace, Walker, continuation};
use crate::process::arch::Registers;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::threads::JavaThread;
use crate::{Addr, Error, Result};

/// A thread and its stack, as they were at one moment.
pub struct Sample<'a> {
    pub thread: JavaThread,
    pub registers: Option<Registers>,
    pub stack: Stack<'a>,
}

impl Sample<'_> {
    /// Copies the thread at `addr`, which must be held. The probe must have no pages from before that.
    pub fn of_held(probe: &Probe<'_>, addr: Addr, registers: Option<Registers>) -> Result<Sample<'static>> {
        let thread = JavaThread::read(probe, addr)?;
        let registers = registers.filter(|registers| thread.stack().contains(&registers.sp));
        let start = registers
            .map(|it| it.sp)
            .into_iter()
            .chain(thread.first_anchored_byte())
            .min()
            .unwrap_or(thread.stack_base);
        let mut bytes = vec![0; thread.stack_base.since(start) as usize];
        probe.memory().read(start, &mut bytes)?;
        let mut stack = Stack { thread: addr, ..Stack::new(start, bytes) };
        if let Some(entry) = thread.continuation_entry {
            let mounted =
                continuation::mounted_at(probe, addr, entry)?.ok_or(Error::corrupt("a continuation", entry))?;
            stack.chunks = continuation::chunks(probe, mounted)?;
        }
        Ok(Sample { thread, registers, stack })
    }

    /// With `is_mixed`, the C and C++ frames between the Java frames are found too.
    pub fn trace(&self, probe: &Probe<'_>, is_mixed: bool) -> Result<Trace> {
        Ok(Walker::new(probe, &self.stack, Some(&self.thread))?.mixed(is_mixed).trace(self.registers.as_ref()))
    }
}
