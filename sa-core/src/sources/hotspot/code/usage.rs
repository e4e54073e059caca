//! How full each code heap is (`memory/heap.hpp`). This follows the lists of holes, and so visits no blob.

use std::sync::Arc;

use types_db::layout::jit::CodeHeapAccounts;

use super::{CodeCache, CodeHeap};
use crate::sources::hotspot::Probe;
use crate::{Error, Result, report};

pub fn heaps(probe: &Probe<'_>) -> Result<Vec<report::CodeHeap>> {
    let mut heaps = Vec::new();
    for index in 0..probe.code_cache()?.heaps.len() {
        let read = |accounts: &Arc<CodeHeapAccounts>| {
            let cache = probe.code_cache()?;
            cache.heaps.get(index).map(|heap| usage(probe, &cache, heap, accounts)).transpose()
        };
        heaps.extend(probe.row("code heap", index, || probe.with_checked(read))?.flatten());
    }
    heaps.sort_by_key(|heap| heap.address);
    Ok(heaps)
}

fn usage(
    probe: &Probe<'_>,
    cache: &CodeCache,
    heap: &CodeHeap,
    accounts: &CodeHeapAccounts,
) -> Result<report::CodeHeap> {
    let damaged = || Error::corrupt("a code heap", heap.addr);
    let top = heap.segment_start(probe.get(heap.addr, accounts.first_unused_segment)?);
    if top > heap.committed.end || top < heap.committed.start {
        return Err(damaged());
    }
    let mut holes = Vec::new();
    for hole in probe.list("a code heap's holes", probe.get_ptr(heap.addr, accounts.free_list)?, accounts.next_free) {
        let hole = Some(hole?).filter(|hole| heap.committed.contains(*hole)).ok_or_else(damaged)?;
        let block = heap.block_at(probe, &cache.layout, hole)?;
        if block.blob.is_some() || block.span.end > top {
            return Err(damaged());
        }
        holes.push(block.span.len());
    }
    let name = accounts.name.map_or(Ok("CodeCache".into()), |name| probe.c_string(probe.get_ptr(heap.addr, name)?))?;
    if !name.starts_with("Code") {
        return Err(damaged());
    }
    let (hole_bytes, untouched) = (holes.iter().sum(), heap.reserved.end.since(top));
    Ok(report::CodeHeap {
        name,
        address: heap.reserved.start,
        reserved: heap.reserved.len(),
        committed: heap.committed.len(),
        used: top.since(heap.reserved.start).saturating_sub(hole_bytes),
        free: untouched + hole_bytes,
        largest_free: holes.iter().copied().fold(untouched, u64::max),
        holes: holes.len() as u64,
        hole_bytes,
        times_full: accounts.times_full.map(|field| probe.get(heap.addr, field)).transpose()?,
    })
}
