//! Reads objects between garbage collections, as the reader of a seqlock does: read, then prove that none ran
//! (`gc/shared/collectedHeap.hpp`).

use std::rc::Rc;
use std::time::{Duration, Instant};

use types_db::layout::vm::CollectedHeap;

use super::in_flight;
use super::shenandoah::recycling_stamp;
use super::survey::Collector;
use super::z_barrier::colour_in_force;
use crate::Result;
use crate::process::{Pause, Selection};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::probe::DEFAULT_MAX_PAUSE;

/// How long a collection is waited for before objects are read in spite of it.
const PATIENCE: Duration = Duration::from_secs(3);
const LONG_PATIENCE: Duration = Duration::from_secs(30);
const SHORT_PATIENCE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(200);
const ATTEMPTS: u32 = 8;
/// How long the JVM is stopped in vain to find no thread in the middle of an allocation. For a collection it is twice that.
const MOST_PAUSE_FOR_ALLOCATIONS: Duration = Duration::from_millis(250);
const MOST_PAUSES: u32 = 100;

/// Where the JVM stands in its sequence of stop-the-world collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GcEpoch {
    pub collections: u64,
    pub is_collecting: bool,
    /// Changes when a concurrent collector makes addresses stale: ZGC's colour, or Shenandoah's recycling of regions.
    pub phase: u64,
}

impl<'vm> Probe<'vm> {
    /// Read past the cache.
    pub fn gc_epoch(&self) -> Result<GcEpoch> {
        if let Some(copied) = self.copied() {
            return Ok(copied.epoch);
        }
        let layout = self.layout::<CollectedHeap>()?;
        let heap = self.global_ptr(layout.instance)?;
        // In this order, a collection that starts or ends between the reads shows in one of them.
        let was_collecting = self.get_fresh(heap, layout.is_collecting)? != 0;
        let collections = self.get_fresh(heap, layout.collections)?;
        let is_collecting = was_collecting || self.get_fresh(heap, layout.is_collecting)? != 0;
        let phase = match Collector::of(self)? {
            Collector::Shenandoah if self.target().live().is_some() => recycling_stamp(self, heap)?,
            _ => colour_in_force(self)?,
        };
        Ok(GcEpoch { collections, is_collecting, phase })
    }

    /// Whether the objects that were read since `before`, and since this was last asked, were where they were read.
    pub fn is_undisturbed_since(&self, before: GcEpoch) -> Result<bool> {
        Ok(self.stale_loads.still_hold(self)? & (self.gc_epoch()? == before))
    }

    /// Waits a while for a running collection to end. The result says whether it did.
    pub fn await_collection_end(&self) -> Result<GcEpoch> {
        let start = Instant::now();
        loop {
            let epoch = self.gc_epoch()?;
            if !epoch.is_collecting || self.is_still() || start.elapsed() > PATIENCE {
                return Ok(epoch);
            }
            self.budget.check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// As [`await_collection_end`](Self::await_collection_end), for work that is worth waiting out a full collection.
    pub fn await_long_collection(&self) -> Result<GcEpoch> {
        let start = Instant::now();
        loop {
            let epoch = self.await_collection_end()?;
            if !epoch.is_collecting || self.is_still() || start.elapsed() > LONG_PATIENCE {
                return Ok(epoch);
            }
            self.budget.begin("Waiting for a collection to end", 0);
        }
    }

    /// Waits a while for the next collection to begin. When that ends, the young generation is at its smallest.
    pub fn await_next_collection(&self) -> Result<()> {
        let (start, before) = (Instant::now(), self.gc_epoch()?);
        while !before.is_collecting && self.gc_epoch()? == before && start.elapsed() < SHORT_PATIENCE {
            self.budget.check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// Keeps the outcome of `read`, and its warnings, only if no collection has run since `before`.
    pub fn if_undisturbed_since<T>(&self, before: GcEpoch, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if before.is_collecting {
            return Ok(None);
        }
        self.tentatively(|| {
            let result = read();
            if self.is_undisturbed_since(before)? { result.map(Some) } else { Ok(None) }
        })
    }

    /// Runs `read` on fresh memory until no collection overlaps it. Where one always does, a warning says so.
    pub fn between_collections<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        if let Some(value) = self.race_collections(&mut read)? {
            return Ok(value);
        }
        self.warn("collection", "a garbage collection was moving objects, so what was read from them may be wrong");
        self.refresh();
        read()
    }

    /// As [`between_collections`](Self::between_collections), but where they keep winning the JVM is held instead.
    pub fn between_collections_or_held<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        if !self.is_still() {
            if let Some(value) = self.race_collections(&mut read)? {
                return Ok(value);
            }
            self.budget
                .announce("stopping the JVM for a moment, since collections keep moving what is read".to_owned());
            return self.frozen_for(DEFAULT_MAX_PAUSE, || self.between_collections(&mut read));
        }
        self.between_collections(read)
    }

    fn race_collections<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<Option<T>> {
        for _ in 0..ATTEMPTS {
            let before = self.await_collection_end()?;
            if before.is_collecting {
                break;
            }
            self.refresh();
            if let Some(value) = self.if_undisturbed_since(before, &mut read)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Stops every thread but the [sleepers](Self::sleepers_to_spare), letting go again while that catches a collection,
    /// or for a while an allocation that would leave a gap in the heap. The last try is kept either way.
    pub fn pause_between_collections(&self, default_limit: Duration) -> Result<Rc<Pause<'vm>>> {
        let sleepers = self.sleepers_to_spare();
        let spare_time = self.budget.max_pause.map_or(MOST_PAUSE_FOR_ALLOCATIONS, |limit| limit / 4);
        let (before, mut attempt, mut lost_in_a_row) = (self.account.paused(), 0, 0);
        let wasted = || self.account.paused().saturating_sub(before);
        loop {
            attempt += 1;
            let is_stuck = self.await_collection_end()?.is_collecting;
            let pause = self.pause_sparing(Selection::All, &sleepers, Some(default_limit))?;
            if self.gc_epoch()?.is_collecting {
                // A heap that is nearly full is collected most of the time, so short stops are tried many times.
                lost_in_a_row += 1;
                let most = if wasted() < 2 * spare_time { MOST_PAUSES } else { ATTEMPTS };
                if is_stuck || lost_in_a_row >= most {
                    return Ok(pause);
                }
                continue;
            }
            let may_try_again = attempt < MOST_PAUSES && wasted() < spare_time;
            if !may_try_again || self.frozen().is_some() || !in_flight::may_be_caught(self, &pause)? {
                return Ok(pause);
            }
            drop(pause);
            lost_in_a_row = 0;
            // The thread may be waiting for a CPU.
            std::thread::sleep(POLL_INTERVAL * attempt.min(25));
        }
    }
}
