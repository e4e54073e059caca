//! Copies the stacks of threads that wait, many at a time and with no stop.
//!
//! The Java frames of a thread outside Java code do not move. A copy is accepted if a second one is equal to it, and
//! between the two the thread was still where it had been.

#[cfg(test)]
mod tests;

use types_db::layout::threads as layouts;

use super::JavaThread;
use super::thread::OsThread;
use crate::process::Memory;
use crate::report::VmState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::stack::{Sample, Stack};
use crate::{Addr, Result};

/// Larger stacks are copied one at a time, which bounds the buffer of a batch.
const LARGEST_IN_BATCH: u64 = 512 << 10;

/// The threads at `addrs`, read past the cache. `None` stands for one that makes no sense, or has ended.
pub fn headers(probe: &Probe<'_>, addrs: &[Addr]) -> Result<Vec<Option<JavaThread>>> {
    let (layout, mut buffer) = (probe.layout::<layouts::JavaThread>()?, Vec::new());
    let range = JavaThread::bytes_needed(&layout);
    let ranges: Vec<_> = addrs.iter().map(|addr| (addr.plus(range.start as u64), range.len())).collect();
    Ok(match read_all(probe.memory(), &ranges, &mut buffer) {
        Some(copies) => addrs.iter().zip(copies).map(|(addr, it)| JavaThread::parse(&layout, *addr, it)).collect(),
        None => addrs.iter().map(|addr| JavaThread::read(probe, *addr).ok()).collect(),
    })
}

/// The first copy of those `threads` that may be waiting. It leaves out the oldest `unused` bytes of each stack.
pub fn copy<'b>(
    (memory, layout): (&dyn Memory, &layouts::JavaThread),
    threads: &[Option<JavaThread>],
    unused: u64,
    buffer: &'b mut Vec<u8>,
) -> Vec<Option<(Sample<'b>, OsThread)>> {
    let os = OsThread::bytes_needed(layout);
    let span = |thread: &Option<JavaThread>| {
        // In the VM, a carrier may be moving its virtual thread's frames to or from the heap.
        let is_at_rest = |it: &JavaThread| matches!(it.state, VmState::Blocked | VmState::Native);
        let thread =
            thread.filter(|it| is_at_rest(it) || (it.state != VmState::Java && it.continuation_entry.is_none()))?;
        let start = if thread.anchor.sp.is_null() { thread.stack_base } else { thread.first_anchored_byte()? };
        let whole = Some(thread.stack_base.since(start)).filter(|whole| *whole <= LARGEST_IN_BATCH)?;
        Some((thread, start, if whole > unused { whole - unused } else { whole } as usize))
    };
    let spans: Vec<_> = threads.iter().map(span).collect();
    let ranges = spans
        .iter()
        .flatten()
        .flat_map(|(thread, start, length)| [(thread.os_thread.plus(os.start as u64), os.len()), (*start, *length)]);
    let mut copies = read_all(memory, &Vec::from_iter(ranges), buffer).unwrap_or_default().into_iter();
    let mut sample = |(thread, start, _): (JavaThread, Addr, usize)| {
        let (os_thread, stack) = (copies.next()?, Stack { thread: thread.addr, ..Stack::new(start, copies.next()?) });
        Some((Sample { thread, registers: None, stack }, OsThread::parse(layout, os_thread)?))
    };
    spans.into_iter().map(|span| span.and_then(&mut sample)).collect()
}

/// Whether each thread is still as it was copied, up to the address where its frames end.
pub fn are_unmoved(
    (memory, layout): (&dyn Memory, &layouts::JavaThread),
    samples: &[(&Sample<'_>, Addr)],
    buffer: &mut Vec<u8>,
) -> Vec<bool> {
    let header = JavaThread::bytes_needed(layout);
    let ranges = samples.iter().flat_map(|(Sample { thread, stack, .. }, end)| {
        let length = stack.end().min(*end).since(stack.start) as usize;
        [(thread.addr.plus(header.start as u64), header.len()), (stack.start, length)]
    });
    let mut copies = read_all(memory, &Vec::from_iter(ranges), buffer).unwrap_or_default().into_iter();
    let is_unmoved = |(Sample { thread, stack, .. }, _): &(&Sample<'_>, Addr)| {
        copies.next().zip(copies.next()).is_some_and(|(header, frames)| {
            let Some(later) = JavaThread::parse(layout, thread.addr, header) else { return false };
            // A header read in mid-call can pair the empty anchor of Java code with the state of native code. A thread
            // that really has no Java frames may change its state, as a compiler's does, but never to that of Java.
            let has_no_frames = later.anchor.sp.is_null() && later.state != VmState::Java;
            if stack.bytes.is_empty() { has_no_frames } else { later == *thread && stack.bytes.starts_with(frames) }
        })
    };
    samples.iter().map(is_unmoved).collect()
}

/// Reads the ranges in their order. `None` if any is absent, as the stack of a thread that has ended is.
fn read_all<'b>(memory: &dyn Memory, ranges: &[(Addr, usize)], buffer: &'b mut Vec<u8>) -> Option<Vec<&'b [u8]>> {
    buffer.resize(buffer.len().max(ranges.iter().map(|(_, length)| length).sum()), 0);
    let mut rest = buffer.as_mut_slice();
    let place = |(addr, length): &(Addr, usize)| Some((*addr, rest.split_off_mut(..*length)?));
    let mut requests: Vec<_> = ranges.iter().filter(|(_, length)| *length > 0).map_while(place).collect();
    memory.read_many(&mut requests).ok()?;
    let mut rest = buffer.as_slice();
    ranges.iter().map(|(_, length)| rest.split_off(..*length)).collect()
}
