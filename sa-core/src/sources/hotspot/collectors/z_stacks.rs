//! How stale the addresses on a stack are under generational ZGC (`gc/z/zStackWatermark.hpp`).
//!
//! A stack holds plain addresses, which ZGC updates lazily, from the youngest frame down. A watermark says how far it
//! has come, and which colour the frames beyond would have if they were in the heap.

use types_db::layout::heap::StackWatermark;

use super::survey::Collector;
use super::z_barrier::is_store_colour;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// The pointer to the watermark is among the words after a thread's continuation entry.
const THREAD_WORDS: u64 = 16;
/// The earlier watermarks follow a lock, whose size depends on the C library.
const WATERMARK_WORDS: u64 = 40;
const EARLIER_WATERMARKS: usize = 3;

pub struct StackColours {
    /// That of the thread's handles and registers, and of its youngest frames.
    pub newest: u64,
    /// Colours with the last frame that has each, youngest first. Null stands for all frames.
    bands: Vec<(u64, Addr)>,
}

impl StackColours {
    /// `None` under any other collector, and for a thread that has no watermark yet.
    pub fn of(probe: &Probe<'_>, thread: Addr) -> Result<Option<Self>> {
        if thread.is_null() || Collector::of(probe)? != Collector::GenerationalZ {
            return Ok(None);
        }
        let layout = probe.layout::<StackWatermark>()?;
        let damaged = || Error::corrupt("the watermark of a thread's stack", thread);
        let candidates = probe.pointers(thread.plus(layout.searched_from.offset), THREAD_WORDS)?;
        let is_own = |it: &Addr| !it.is_null() && probe.get_ptr(*it, layout.thread).is_ok_and(|owner| owner == thread);
        let watermark = candidates.into_iter().find(is_own).ok_or_else(damaged)?;
        let state = probe.get(watermark, layout.state)?;
        let (newest, is_done) = (state >> 1, state & 1 != 0);
        if !is_store_colour(newest) {
            return Err(damaged());
        }
        if is_done {
            return Ok(Some(Self { newest, bands: Vec::new() }));
        }
        let progress = probe.get_ptr(watermark, layout.iterator)?.non_null();
        let last_done = progress.map_or(Ok(Addr::NULL), |it| probe.get_ptr(it, layout.last_done))?;
        let words = probe.pointers(watermark.plus(layout.iterator.offset), WATERMARK_WORDS)?;
        let first = words.iter().position(|word| is_store_colour(word.0)).ok_or_else(damaged)?;
        let (earlier, rest) =
            words.get(first..).and_then(|it| it.split_at_checked(2 * EARLIER_WATERMARKS)).ok_or_else(damaged)?;
        let earlier = rest.first().and_then(|newest| earlier.as_chunks().0.get(..=newest.0 as u32 as usize));
        let earlier = earlier.ok_or_else(damaged)?.iter().rev().map(|[colour, last]| (colour.0, *last));
        Ok(Some(Self {
            newest,
            bands: last_done.non_null().map(|last| (newest, last)).into_iter().chain(earlier).collect(),
        }))
    }

    /// That of the frame at `sp`; of the thread itself if there is none.
    pub fn at(&self, sp: Option<Addr>) -> u64 {
        let band = sp.and_then(|sp| self.bands.iter().find(|(_, last)| last.is_null() || sp <= *last));
        band.map_or(self.newest, |(colour, _)| *colour)
    }
}
