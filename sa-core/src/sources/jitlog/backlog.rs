//! A lower bound of HotSpot's queue size, from a log that has none.
//!
//! Compile ids are given out as requests are queued. So a request whose compilation starts after one with a higher id
//! was waiting from then until its own start.

use std::collections::VecDeque;

use super::Place;

/// A request that more than this many others overtake is not counted.
const WINDOW: usize = 1 << 16;
const LONGEST_LEAP: u64 = 1 << 13;

struct Request {
    /// When an id at least as high first showed.
    known_at: Place,
    /// How the number waiting changes at that moment.
    change: i64,
}

#[derive(Default)]
pub struct Backlog {
    /// The latest ids, up to `highest`.
    requests: VecDeque<Request>,
    highest: u64,
    /// Overtaken requests that have started since `highest` did.
    caught_up: i64,
    waiting: i64,
}

impl Backlog {
    /// `sample` gets the size at moments that no later line can change.
    pub fn started(&mut self, id: u64, at: Place, sample: &mut impl FnMut(Place, u64)) {
        if let Some(behind) = self.highest.checked_sub(id) {
            let index = self.requests.len().checked_sub((behind as usize).saturating_add(1));
            if let Some(request) = index.and_then(|index| self.requests.get_mut(index)) {
                request.change += 1;
                self.caught_up += 1;
            }
            return;
        }
        // A leap this far is a gap in the log, such as its missing start.
        if id - self.highest > LONGEST_LEAP {
            self.flush(sample);
            self.highest = id - 1;
        }
        for _ in self.highest..id {
            self.requests.push_back(Request { known_at: at, change: -std::mem::take(&mut self.caught_up) });
        }
        self.highest = id;
        self.settle(WINDOW, sample);
    }

    pub fn flush(&mut self, sample: &mut impl FnMut(Place, u64)) {
        self.settle(0, sample);
        (self.highest, self.caught_up, self.waiting) = (0, 0, 0);
    }

    fn settle(&mut self, keep: usize, sample: &mut impl FnMut(Place, u64)) {
        while self.requests.len() > keep
            && let Some(request) = self.requests.pop_front()
        {
            self.waiting += request.change;
            sample(request.known_at, self.waiting.max(0) as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_peak_is_the_most_requests_ever_overtaken(ids in Just((1..40).collect::<Vec<u64>>()).prop_shuffle()) {
            let ids = &ids[..30];
            let (mut backlog, mut peak) = (Backlog::default(), 0);
            let mut sample = |_, size: u64| peak = size.max(peak);
            ids.iter().for_each(|&id| backlog.started(id, Place::default(), &mut sample));
            backlog.flush(&mut sample);
            let overtaken = |now: usize| ids[now..].iter().filter(|id| Some(*id) < ids[..now].iter().max()).count();
            prop_assert_eq!(Some(peak as usize), (0..ids.len()).map(overtaken).max());
        }
    }
}
