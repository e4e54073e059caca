//! Copies stacks: of a thread that is held, and of many that wait by themselves.

use types_db::layout::threads as layouts;

use super::{JavaThread, Stack, Trace, Walker, continuation};
use crate::arch::Registers;
use crate::hotspot::Probe;
use crate::report::VmState;
use crate::{Addr, Error, Result};

/// Larger stacks are copied one at a time, which bounds the buffer of a batch.
const LARGEST_IN_BATCH: u64 = 512 << 10;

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
        let start = registers.map(|it| it.sp).into_iter().chain(first_byte(&thread)).min().unwrap_or(thread.stack_base);
        let mut bytes = vec![0; thread.stack_base.since(start) as usize];
        probe.memory().read(start, &mut bytes)?;
        let mut stack = Stack::new(start, bytes);
        if let Some(entry) = thread.continuation_entry {
            let mounted = continuation::mounted_at(probe, entry)?.ok_or(Error::corrupt("a continuation", entry))?;
            stack.chunks = continuation::chunks(probe, mounted)?;
        }
        Ok(Sample { thread, registers, stack })
    }

    /// With `is_mixed`, the C and C++ frames between the Java frames are found too.
    pub fn trace(&self, probe: &Probe<'_>, is_mixed: bool) -> Result<Trace> {
        Ok(Walker::new(probe, &self.stack, Some(&self.thread))?.mixed(is_mixed).trace(self.registers.as_ref()))
    }
}

/// The anchor may leave its pc in the word below its frame.
fn first_byte(thread: &JavaThread) -> Option<Addr> {
    Some(thread.anchor.sp.words(-1)).filter(|start| thread.stack().contains(start))
}

/// The threads at `addrs`, read past the cache. `None` stands for one that makes no sense, or has ended.
pub fn headers(probe: &Probe<'_>, addrs: &[Addr]) -> Result<Vec<Option<JavaThread>>> {
    let layout = probe.layout::<layouts::JavaThread>()?;
    let range = JavaThread::bytes_needed(&layout);
    let mut bytes = vec![0; range.len() * addrs.len()];
    let starts = addrs.iter().map(|addr| addr.plus(range.start as u64));
    if probe.memory().read_many(&mut starts.zip(bytes.chunks_mut(range.len())).collect::<Vec<_>>()).is_err() {
        return Ok(addrs.iter().map(|addr| JavaThread::read(probe, *addr).ok()).collect());
    }
    Ok(addrs.iter().zip(bytes.chunks(range.len())).map(|(addr, it)| JavaThread::parse(&layout, *addr, it)).collect())
}

/// Copies the stacks of those `threads` that stand still by themselves, with no stop.
///
/// The Java frames of a thread outside Java code do not move. A copy is accepted if a second one is equal to it, and
/// between the two the thread was still where it had been.
pub fn standing<'b>(
    probe: &Probe<'_>,
    threads: &[Option<JavaThread>],
    buffer: &'b mut Vec<u8>,
) -> Result<Vec<Option<Sample<'b>>>> {
    let layout = probe.layout::<layouts::JavaThread>()?;
    let header = JavaThread::bytes_needed(&layout);
    let span = |thread: &Option<JavaThread>| {
        let thread = thread.filter(|it| it.state != VmState::Java && it.continuation_entry.is_none())?;
        let start = if thread.anchor.sp.is_null() { thread.stack_base } else { first_byte(&thread)? };
        Some(thread.stack_base.since(start)).filter(|it| *it <= LARGEST_IN_BATCH).map(|it| (thread, start, it as usize))
    };
    let spans: Vec<_> = threads.iter().map(span).collect();
    let needed = spans.iter().flatten().map(|(.., length)| 2 * length + header.len()).sum();
    buffer.resize(buffer.len().max(needed), 0);

    let (mut rest, mut requests) = (buffer.as_mut_slice(), Vec::new());
    for (thread, start, length) in spans.iter().flatten().filter(|(.., length)| *length > 0) {
        let between = (thread.addr.plus(header.start as u64), header.len());
        for (addr, length) in [(*start, *length), between, (*start, *length)] {
            requests.extend(rest.split_off_mut(..length).map(|bytes| (addr, bytes)));
        }
    }
    let is_read = probe.memory().read_many(&mut requests).is_ok();

    let mut rest = buffer.as_slice();
    let mut accept = |(thread, start, length): (JavaThread, Addr, usize)| {
        let mut stack = Stack::new(start, &[][..]);
        if length > 0 {
            let [first, between, second] = [length, header.len(), length].map(|length| rest.split_off(..length));
            let is_still = first == second && JavaThread::parse(&layout, thread.addr, between?) == Some(thread);
            stack.bytes = first.filter(|_| is_read && is_still)?.into();
        }
        Some(Sample { thread, registers: None, stack })
    };
    Ok(spans.into_iter().map(|span| span.and_then(&mut accept)).collect())
}
