//! Records which bytes of some ranges are read, so that a snapshot can keep just those.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Addr;
use crate::base::budget::lock;

#[derive(Default)]
pub struct Tap {
    is_open: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ranges: Vec<Range<Addr>>,
    /// In the order they were made.
    reads: Vec<(Addr, Vec<u8>)>,
}

impl Tap {
    /// Starts afresh on `ranges`.
    pub fn open(&self, ranges: Vec<Range<Addr>>) {
        *lock(&self.state) = State { ranges, reads: Vec::new() };
        self.is_open.store(true, Relaxed);
    }

    pub fn covers(&self, addr: Addr) -> bool {
        self.is_open.load(Relaxed) && lock(&self.state).ranges.iter().any(|range| range.contains(&addr))
    }

    pub fn note(&self, addr: Addr, bytes: &[u8]) {
        if self.covers(addr) && !bytes.is_empty() {
            lock(&self.state).reads.push((addr, bytes.to_vec()));
        }
    }

    /// What was read, as runs that do not touch. Of a byte that was read twice, the later value stands.
    pub fn close(&self) -> BTreeMap<Addr, Vec<u8>> {
        self.is_open.store(false, Relaxed);
        let reads = std::mem::take(&mut lock(&self.state).reads);
        let mut extents: Vec<_> = reads.iter().map(|(addr, bytes)| *addr..addr.plus(bytes.len() as u64)).collect();
        super::coalesce(&mut extents);
        let mut runs: BTreeMap<_, _> =
            extents.iter().map(|it| (it.start, vec![0; it.end.since(it.start) as usize])).collect();
        for (addr, bytes) in reads {
            let run = runs.range_mut(..=addr).next_back();
            if let Some(place) =
                run.and_then(|(start, run)| run.get_mut(addr.since(*start) as usize..)?.get_mut(..bytes.len()))
            {
                place.copy_from_slice(&bytes);
            }
        }
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_read_is_kept_and_the_latest_wins() {
        let tap = Tap::default();
        tap.open(vec![Addr(10)..Addr(100)]);
        for (addr, bytes) in [(12, &[1, 1, 1][..]), (11, &[2, 2]), (50, &[3]), (200, &[4])] {
            tap.note(Addr(addr), bytes);
        }
        assert_eq!(tap.close(), BTreeMap::from([(Addr(11), vec![2, 2, 1, 1]), (Addr(50), vec![3])]));
    }
}
