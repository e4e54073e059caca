//! An arena (`malloc_state`): its heaps, and its lists of free chunks.
//!
//! Releases differ in what comes before `top`. After it come `last_remainder`, 127 bins of two pointers each, a bitmap of
//! 16 bytes, and the next arena in a ring. An empty bin points at itself, and the last is always empty.

use std::ops::Range;

use super::{FLAGS, HEADER, HEAP_SPACE, Heap, file_name};
use crate::process::reader::Reader;
use crate::process::{Amount, BLOCK, Footprint};
use crate::{Addr, Budget, Error, Result};

const BINS: u64 = 127;
const TOP_TO_BINS: u64 = 16;
const TOP_TO_LAST_BIN: u64 = TOP_TO_BINS + 16 * (BINS - 1);
const TOP_TO_NEXT: u64 = TOP_TO_LAST_BIN + 32;
/// Up to glibc 2.42, these come just before `top`.
const FAST_BINS: u64 = 10;
const FURTHEST_TOP: u64 = 96;
const MOST_ARENAS: usize = 1 << 14;
/// A megabyte of variables, where glibc has some kilobytes.
const LARGEST_DATA: u64 = 1 << 20;
/// A running process changes a list while it is walked.
const ATTEMPTS: u32 = 8;

pub struct Arena {
    pub addr: Addr,
    /// Where its pointer to the last chunk is.
    top_at: Addr,
    pub heaps: Vec<Heap>,
}

fn damaged(addr: Addr) -> Error {
    Error::corrupt("an arena of malloc", addr)
}

impl Arena {
    /// The main arena first.
    pub fn all(reader: &Reader<'_>, footprint: &Footprint) -> Result<Vec<Self>> {
        let libc = footprint
            .regions
            .iter()
            .filter(|it| ["libc.so", "libc-2."].iter().any(|name| file_name(it).starts_with(name)));
        let data = libc.map(|region| region.range()).next_back().ok_or(Error::Missing("the C library's variables"))?;
        let words = reader.pointers(data.start, data.end.since(data.start).min(LARGEST_DATA) / 8)?;
        let is_empty_bin =
            |at: u64, pair: &[Addr]| pair.iter().all(|link| link.plus(HEADER) == data.start.words(at as i64));
        let last_bins = (0..).zip(words.windows(4)).filter(|(at, words)| {
            words.split_at_checked(2).is_some_and(|(bin, after)| is_empty_bin(*at, bin) && !is_empty_bin(at + 2, after))
        });
        let mut tops = last_bins.map(|(at, _)| data.start.words(at as i64).offset(-(TOP_TO_LAST_BIN as i64)));
        let (ring, top_offset) =
            tops.find_map(|top_at| ring(reader, top_at)).ok_or(Error::Missing("the main arena of malloc"))?;
        let mut arenas: Vec<_> =
            ring.iter().map(|addr| Self { addr: *addr, top_at: addr.plus(top_offset), heaps: Vec::new() }).collect();
        if let Some(main) = arenas.first_mut() {
            let top = reader.pointer(main.top_at)?;
            let region = footprint.region_at(top).filter(|region| region.is_anonymous());
            let heap = |space: Range<Addr>| {
                Ok::<_, Error>(Heap {
                    arena: main.addr,
                    chunks: space.start..top.plus(reader.u64(top.plus(8))? & !FLAGS),
                    space,
                })
            };
            main.heaps.extend(region.map(|region| heap(region.range())).transpose()?);
        }
        for arena in arenas.iter_mut().skip(1) {
            arena.find_heaps(reader, footprint)?;
        }
        Ok(arenas)
    }

    /// Each starts with its arena, the heap before it, and its size. The first holds the arena itself.
    fn find_heaps(&mut self, reader: &Reader<'_>, footprint: &Footprint) -> Result<()> {
        let (header, mut next) = (self.addr.0 % HEAP_SPACE, Addr(reader.pointer(self.top_at)?.0 & !(HEAP_SPACE - 1)));
        while let Some(start) = next.non_null() {
            let size = reader.u64(start.plus(16))?;
            let is_new = self.heaps.len() < footprint.regions.len() + MOST_ARENAS
                && !self.heaps.iter().any(|it| it.space.start == start);
            if !is_new || reader.pointer(start)? != self.addr || size > HEAP_SPACE || !size.is_multiple_of(BLOCK) {
                return Err(damaged(self.addr));
            }
            next = reader.pointer(start.plus(8))?;
            // `next_free`, the count of threads, and two sizes end the arena.
            let first = if next.is_null() {
                Addr(self.top_at.plus(TOP_TO_NEXT + 40 + HEADER - 1).0 & !(HEADER - 1))
            } else {
                start.plus(header)
            };
            self.heaps.push(Heap {
                arena: self.addr,
                chunks: first..start.plus(size),
                space: start..start.plus(HEAP_SPACE),
            });
        }
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.heaps.iter().map(|heap| heap.chunks.end.since(heap.space.start)).fold(0, u64::saturating_add)
    }

    /// What `malloc_info` counts as free: the last chunk, and those in bins. A list ends at a page that is in swap.
    pub fn free(&self, reader: &Reader<'_>, footprint: &Footprint, budget: &Budget) -> Result<Amount> {
        let lists = Lists { arena: self, reader, footprint, budget };
        let top = reader.pointer(self.top_at)?;
        let last = self.heaps.iter().find(|heap| heap.space.contains(&top));
        let mut free = last.map(|heap| footprint.amount(&(top..heap.chunks.end))).unwrap_or_default();
        let has_fast_bins = self.top_at.since(self.addr) > 8 * FAST_BINS;
        let fast = (1..=FAST_BINS).filter(|_| has_fast_bins).map(|index| (self.top_at.words(-(index as i64)), true));
        for (head, is_fast) in (0..BINS).map(|index| (self.top_at.plus(TOP_TO_BINS + 16 * index), false)).chain(fast) {
            let mut attempts = (0..ATTEMPTS).map(|attempt| {
                if attempt > 0 {
                    reader.forget();
                }
                lists.sum(head, is_fast)
            });
            let whole = attempts.find(|sum| !sum.as_ref().is_err_and(Error::may_be_torn));
            free = free.plus(whole.unwrap_or(Err(damaged(self.addr)))?);
        }
        Ok(free)
    }
}

/// The arenas in order, and how far into each its `top` is, if `top_at` is that of the main arena.
fn ring(reader: &Reader<'_>, top_at: Addr) -> Option<(Vec<Addr>, u64)> {
    let after_main = reader.pointer(top_at.plus(TOP_TO_NEXT)).ok()?;
    (8..=FURTHEST_TOP).step_by(8).find_map(|offset| {
        let (mut arenas, mut next) = (vec![top_at.offset(-(offset as i64))], after_main);
        while arenas.first() != Some(&next) {
            // A secondary arena follows the header of its first heap, which points to it.
            reader
                .pointer(Addr(next.0 & !(HEAP_SPACE - 1)))
                .ok()
                .filter(|it| *it == next && arenas.len() < MOST_ARENAS)?;
            arenas.push(next);
            next = reader.pointer(next.plus(offset + TOP_TO_NEXT)).ok()?;
        }
        Some((arenas, offset))
    })
}

struct Lists<'a> {
    arena: &'a Arena,
    reader: &'a Reader<'a>,
    footprint: &'a Footprint,
    budget: &'a Budget,
}

impl Lists<'_> {
    /// A bin is a ring in which each chunk points back. A fast bin is a stack, whose links are masked from 2.32 on.
    fn sum(&self, head: Addr, is_fast: bool) -> Result<Amount> {
        let Self { arena, reader, footprint, budget } = *self;
        let is_own =
            |chunk: Addr| chunk.0.is_multiple_of(HEADER) && arena.heaps.iter().any(|heap| heap.space.contains(&chunk));
        let (end, mut sum) = (if is_fast { Addr::NULL } else { head.offset(-(HEADER as i64)) }, Amount::default());
        let (mut previous, mut chunk, most) = (end, reader.pointer(head)?, arena.size());
        // A cycle is met again within twice its length.
        let (mut steps, mut landmark) = (0u64, end);
        while chunk != end && !footprint.is_swapped(chunk) {
            budget.check()?;
            let words = reader.array::<24>(chunk.plus(8))?;
            let word = |index: usize| words.as_chunks().0.get(index).map_or(0, |word| u64::from_le_bytes(*word));
            let (size, link) = (word(0) & !FLAGS, Addr(word(1)));
            if size == 0 || size > most.max(HEAP_SPACE) || chunk == landmark || !is_fast && Addr(word(2)) != previous {
                return Err(damaged(arena.addr));
            }
            // Where `brk` has failed, the main arena has further heaps, which nothing lists.
            sum =
                sum.plus(if is_own(chunk) { footprint.amount(&(chunk..chunk.plus(size))) } else { Amount::default() });
            steps += 1;
            landmark = if steps.is_power_of_two() { chunk } else { landmark };
            let unmasked =
                Some(Addr(link.0 ^ chunk.plus(HEADER).0 >> 12)).filter(|it| is_fast && (it.is_null() || is_own(*it)));
            (previous, chunk) = (chunk, unmasked.unwrap_or(link));
        }
        Ok(sum)
    }
}
