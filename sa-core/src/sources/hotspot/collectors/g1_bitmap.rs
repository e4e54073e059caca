//! G1's mark bitmap (`gc/g1/g1ConcurrentMarkBitMap.hpp`). No table leads to it, so it is recognised by what it says of
//! the heap.

use std::ops::Range;

use types_db::layout::heap::G1;
use types_db::layout::vm::CollectedHeap;

use crate::sources::hotspot::Probe;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Addr, Error, Result};

/// The bitmaps are among the first members of the concurrent marker.
const MARKER_WORDS: u64 = 64;
/// A bitmap starts with the heap's start and words. Within so many words follow its bits' address and their number.
const DESCRIPTION_WORDS: usize = 9;

/// One bit for each place where an object can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MarkBitmap {
    pub bits: Addr,
    pub heap_start: Addr,
}

/// Where the marker describes its bitmaps.
struct Descriptions {
    all: Vec<(Addr, MarkBitmap)>,
    /// Of two bitmaps, this points to the one that is complete.
    completed: Option<Addr>,
}

impl MarkBitmap {
    /// The whole words that hold the bits of a range, which starts a region.
    pub fn covering(self, range: Range<Addr>, alignment: u64) -> Range<Addr> {
        let word = |addr: Addr| self.bits.index((addr.since(self.heap_start) / alignment).div_ceil(64), 8);
        word(range.start)..word(range.end)
    }

    /// The bitmap of the last marking that finished.
    pub fn completed(probe: &Probe<'_>, layout: &G1, heap: Addr) -> Result<Self> {
        let descriptions = probe.vm.constant(|| find(probe, layout, heap))?;
        let owner = descriptions.completed.map(|slot| probe.pointer(slot)).transpose()?;
        let found = descriptions.all.iter().find(|(at, _)| owner.is_none_or(|owner| is_part_of(*at, owner)));
        Ok(found.ok_or(Error::corrupt("G1's mark bitmap", heap))?.1)
    }
}

/// The bitmap may start with a vtable pointer.
fn is_part_of(description: Addr, bitmap: Addr) -> bool {
    description == bitmap || description == bitmap.words(1)
}

fn find(probe: &Probe<'_>, layout: &G1, heap: Addr) -> Result<Descriptions> {
    let collected = probe.layout::<CollectedHeap>()?;
    let heap_start = probe.get_ptr(heap, collected.reserved.then(collected.region_start))?;
    let words = probe.get(heap, collected.reserved.then(collected.region_words))?;
    let bit_count = words / (ObjectFormat::of(probe)?.alignment / 8);
    let described = |run: &[Addr]| {
        let rest = run.strip_prefix(&[heap_start, Addr(words)])?;
        let pair = rest.array_windows().find(|[bits, count]| !bits.is_null() && count.0 == bit_count);
        pair.map(|[bits, _]| MarkBitmap { bits: *bits, heap_start })
    };
    for marker in probe.pointers(heap, layout.heap_size.0 / 8)? {
        let members = probe.pointers(marker, MARKER_WORDS).unwrap_or_default();
        if !members.iter().take(4).any(|member| *member == heap) {
            continue;
        }
        let runs = members.windows(DESCRIPTION_WORDS).zip(0..);
        let all: Vec<_> = runs.filter_map(|(run, index)| Some((marker.words(index), described(run)?))).collect();
        // The pointer to the completed one comes just before that to the other, and both after the bitmaps.
        let which = |member: &Addr| all.iter().position(|(at, _)| is_part_of(*at, *member));
        let completed = members.array_windows().rposition(|[a, b]| which(a).zip(which(b)).is_some_and(|(a, b)| a != b));
        match (all.len(), completed) {
            (1, _) => return Ok(Descriptions { all, completed: None }),
            (2, Some(index)) => return Ok(Descriptions { all, completed: Some(marker.words(index as i64)) }),
            _ => {}
        }
    }
    Err(Error::Missing("G1's mark bitmap"))
}
