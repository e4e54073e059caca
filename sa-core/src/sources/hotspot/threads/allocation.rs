//! What each thread has allocated (`runtime/thread.hpp`): a counter, which grows as each buffer is given up, and the
//! buffer that it is filling.

use types_db::layout::heap::{AllocatedBytes, Tlab};

use super::list::java_threads;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

/// No buffer is larger.
const LARGEST_BUFFER: u64 = 1 << 34;

#[derive(Clone, Copy, Debug)]
pub struct Allocated {
    pub thread: Addr,
    pub bytes: u64,
    /// The size that its buffers usually have.
    pub buffer: u64,
}

pub fn of_all_threads(probe: &Probe<'_>) -> Result<Vec<Allocated>> {
    of_threads(probe, &java_threads(probe)?)
}

/// Read past the cache. A thread whose memory is gone is left out.
pub fn of_threads(probe: &Probe<'_>, threads: &[Addr]) -> Result<Vec<Allocated>> {
    let (tlab, counts) = (probe.layout::<Tlab>()?, probe.layout::<AllocatedBytes>()?);
    let [start, top, end, usual] =
        [tlab.start, tlab.top, tlab.end, counts.usual_buffer_words].map(|it| tlab.in_thread.then(it));
    let offsets = [start, top, end, usual, counts.of_thread].map(|it| it.offset);
    let (first, last) = (offsets.into_iter().min().unwrap_or(0), offsets.into_iter().max().unwrap_or(0));
    let mut copies = vec![vec![0; (last - first).min(4096) as usize + 8]; threads.len()];
    let mut requests: Vec<_> =
        threads.iter().map(|thread| thread.plus(first)).zip(copies.iter_mut().map(Vec::as_mut_slice)).collect();
    let mut is_read = vec![true; threads.len()];
    if probe.memory().read_many(&mut requests).is_err() {
        is_read = requests.into_iter().map(|(addr, copy)| probe.memory().read(addr, copy).is_ok()).collect();
    }
    let decode = |((thread, copy), is_read): ((&Addr, &Vec<u8>), bool)| {
        let word = |offset: u64| copy.get((offset - first) as usize..)?.first_chunk().copied().map(u64::from_le_bytes);
        let [start, top, end, usual, counted] = offsets.map(word);
        let (start, top, end) = (start?, top?, end?);
        // While the buffer is being replaced, its bounds make no sense.
        let is_sound = 0 < start && start <= top && top <= end && end - start <= LARGEST_BUFFER;
        let (used, buffer) = (if is_sound { top - start } else { 0 }, usual?.saturating_mul(8));
        is_read.then_some(Allocated { thread: *thread, bytes: counted?.saturating_add(used), buffer })
    };
    Ok(threads.iter().zip(&copies).zip(is_read).filter_map(decode).collect())
}
