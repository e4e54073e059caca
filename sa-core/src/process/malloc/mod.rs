//! glibc's allocator (`malloc/malloc.c`, `malloc/arena.c`). Nothing exports its structures, so they are found by their shape.
//!
//! No page is read that is not in RAM, since that would bring it in.

mod arena;

use std::ops::Range;

pub use self::arena::Arena;
use super::reader::Reader;
use super::{BLOCK, Footprint, Memory};
use crate::{Addr, Budget, Error, Result};

/// Each heap of a secondary arena has so much address space, and is aligned to it.
const HEAP_SPACE: u64 = 64 << 20;
/// A chunk starts with the size of the one before it, if that is free, and its own. The low bits of that are flags.
const HEADER: u64 = 16;
const FLAGS: u64 = 7;
const PREVIOUS_IN_USE: u64 = 1;
const IS_MAPPED: u64 = 2;

/// The starts of libraries' names, and the allocators that they bring.
const OTHER_ALLOCATORS: [(&str, &str); 6] = [
    ("libjemalloc", "jemalloc"),
    ("libtcmalloc", "tcmalloc"),
    ("libmimalloc", "mimalloc"),
    ("libsnmalloc", "snmalloc"),
    ("ld-musl", "musl"),
    ("libc.musl", "musl"),
];

pub fn other_allocator(footprint: &Footprint) -> Option<&'static str> {
    let is_loaded = |start| footprint.regions.iter().any(|region| file_name(region).starts_with(start));
    OTHER_ALLOCATORS.iter().find(|(library, _)| is_loaded(library)).map(|(_, name)| *name)
}

fn file_name(region: &super::Region) -> &str {
    region.path.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// One stretch of chunks.
#[derive(Clone, Debug)]
pub struct Heap {
    pub arena: Addr,
    pub chunks: Range<Addr>,
    /// With its header, and what it has shrunk from.
    pub space: Range<Addr>,
}

pub struct Chunk {
    pub range: Range<Addr>,
    pub is_free: bool,
}

impl Chunk {
    /// What `malloc` returned.
    pub fn block(&self) -> Addr {
        self.range.start.plus(HEADER)
    }
}

impl Heap {
    /// Walks from the first chunk. One in a thread's cache or a fast bin counts as in use, as it does for glibc.
    pub fn chunk_at(
        &self,
        reader: &Reader<'_>,
        footprint: &Footprint,
        addr: Addr,
        budget: &Budget,
    ) -> Result<Option<Chunk>> {
        let mut start = self.chunks.start;
        while self.chunks.contains(&start) && start <= addr && !footprint.is_swapped(start) {
            budget.check()?;
            let end = start.plus(reader.u64(start.plus(8))? & !FLAGS);
            if end <= start || end > self.chunks.end {
                return Err(Error::corrupt("a chunk of malloc", start));
            }
            if addr < end {
                let is_free = end == self.chunks.end || reader.u64(end.plus(8))? & PREVIOUS_IN_USE == 0;
                return Ok(Some(Chunk { range: start..end, is_free }));
            }
            start = end;
        }
        Ok(None)
    }
}

/// The blocks within `gap` that were mapped one by one. Each starts a page with a header that few other words look like.
/// `foreign` has addresses, in order, that no block can hold.
pub fn large_blocks(
    memory: &dyn Memory,
    footprint: &Footprint,
    gap: &Range<Addr>,
    foreign: &[Addr],
    budget: &Budget,
) -> Result<Vec<Range<Addr>>> {
    const MOST_PAGES_AT_ONCE: usize = 512;
    let (mut blocks, mut from, mut at_once) = (Vec::new(), gap.start, 1);
    loop {
        budget.check()?;
        let rest = from..gap.end;
        let runs = footprint.resident_runs(&rest);
        let pages = runs.flat_map(|run| (run.start.0..run.end.0).step_by(BLOCK as usize)).map(Addr);
        let mut headers: Vec<_> = pages.take(at_once).map(|page| (page, [[0; 8]; 2])).collect();
        let Some(&(last, _)) = headers.last() else { return Ok(blocks) };
        let mut requests: Vec<_> = headers.iter_mut().map(|(page, words)| (*page, words.as_flattened_mut())).collect();
        match memory.read_many(&mut requests) {
            Err(error) if error.is_fatal() => return Err(error),
            // What was unmapped since is no block, but the pages after it may be.
            Err(_) => requests.iter_mut().for_each(|(page, header)| _ = memory.read(*page, header)),
            Ok(()) => {}
        }
        let block = headers.iter().find_map(|(page, words)| {
            let [before, size] = words.map(u64::from_le_bytes);
            let end = Addr(page.0.checked_add((size & !FLAGS).checked_next_multiple_of(BLOCK)?)?);
            // From 2.43 on, the size leaves out the header.
            let is_size = [IS_MAPPED, BLOCK - HEADER + IS_MAPPED].contains(&(size % BLOCK));
            let is_clear = || foreign.get(foreign.partition_point(|it| it < page)).is_none_or(|it| *it >= end);
            (before == 0 && is_size && size > BLOCK && end <= gap.end && is_clear()).then_some(*page..end)
        });
        // Blocks mostly follow each other.
        (from, at_once) =
            block.as_ref().map_or((last.plus(BLOCK), (at_once * 8).min(MOST_PAGES_AT_ONCE)), |it| (it.end, 1));
        blocks.extend(block);
        // The last page ended the address space, so `from` has wrapped.
        if from <= last && at_once > 1 {
            return Ok(blocks);
        }
    }
}
