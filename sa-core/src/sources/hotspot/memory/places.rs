//! Where the VM keeps what: exactly where its tables say, and otherwise by addresses that must lie within.

use rustc_hash::FxHashSet;
use types_db::layout::classes::metaspace::{Allocator, LoaderMetaspace};
use types_db::layout::vm::CollectedHeap;

use super::ledger::{Landmark, Ledger};
use crate::process::{BLOCK, Footprint};
use crate::report::MemoryKind;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::cds;
use crate::sources::hotspot::meta::{Klass, all_classes};
use crate::sources::hotspot::threads::JavaThread;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Result};

/// From JDK 16 on, metaspace is made of aligned chunks of this size or a multiple (`memory/metaspace/chunklevel.hpp`).
const ROOT_CHUNK: u64 = 4 << 20;
/// Before that, its mappings are 2 MiB or more, and are filled from below in pieces of at most 64 KiB.
const OLDER_NODE: u64 = 2 << 20;
/// The C library keeps a thread's own variables above its first frame.
const ABOVE_A_STACK: u64 = 16 << 10;
/// How much is searched of the heap's object, of what that points to, and of what those do.
const SEARCHED_BYTES: [u64; 3] = [16 << 10, 2 << 10, 256];
const MOST_STRUCTURES: usize = 4000;
/// The tables of the full collection are static there.
const PARALLEL_TABLES: [&str; 2] = ["_ZN17PSParallelCompact12_mark_bitmapE", "_ZN17PSParallelCompact13_summary_dataE"];

pub fn code(probe: &Probe<'_>, ledger: &mut Ledger<'_>) -> Result<Vec<Landmark>> {
    let cache = probe.code_cache()?;
    for heap in &cache.heaps {
        ledger.claim(MemoryKind::Code, heap.reserved.start..heap.reserved.end);
        ledger.claim(MemoryKind::Code, heap.segment_map_range());
    }
    Ok(Vec::new())
}

pub fn stacks(probe: &Probe<'_>, ledger: &mut Ledger<'_>) -> Result<Vec<Landmark>> {
    let mut others: FxHashSet<_> = probe.target().tids()?.into_iter().collect();
    // One that cannot be read is ending.
    for thread in java_threads(probe)?.into_iter().filter_map(|addr| JavaThread::read(probe, addr).ok()) {
        ledger.claim(MemoryKind::Stacks, thread.stack());
        thread.tid(probe).into_iter().for_each(|tid| _ = others.remove(&tid));
    }
    let size = (probe.flag_number("VMThreadStackSize")?.unwrap_or(0) as u64).saturating_mul(1024);
    let landmark =
        |addr| Landmark { addr, kind: MemoryKind::Stacks, below: size.saturating_sub(BLOCK), above: ABOVE_A_STACK };
    Ok(others.into_iter().filter_map(|tid| probe.target().stack_pointer(tid)).map(landmark).collect())
}

/// In order. A class lies in class space, and its constant pool and its methods in the rest.
pub fn in_metaspace(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    let pool = |klass: Klass| klass.is_array(probe).is_ok_and(|it| !it).then(|| klass.pool(probe).ok()).flatten();
    let places = all_classes(probe)?.into_iter().flat_map(|klass| [Some(klass.0), pool(klass).map(|pool| pool.0)]);
    let mut places: Vec<_> = places.flatten().collect();
    places.sort_unstable();
    Ok(places)
}

pub fn metaspace(probe: &Probe<'_>, ledger: &mut Ledger<'_>) -> Result<Vec<Landmark>> {
    cds::exported_range(probe)?.into_iter().for_each(|archives| ledger.claim(MemoryKind::Metaspace, archives));
    let mut places = in_metaspace(probe)?;
    places.retain(|addr| ledger.gap_at(*addr).is_some());
    if matches!(probe.layout::<LoaderMetaspace>()?.allocator, Allocator::SpaceManagers(_)) {
        let landmark = |addr| Landmark { addr, kind: MemoryKind::Metaspace, below: OLDER_NODE, above: OLDER_NODE };
        return Ok(places.into_iter().map(landmark).collect());
    }
    let chunks: FxHashSet<_> = places.into_iter().map(|addr| Addr(addr.0 & !(ROOT_CHUNK - 1))).collect();
    chunks.into_iter().for_each(|start| ledger.claim(MemoryKind::Metaspace, start..start.plus(ROOT_CHUNK)));
    Ok(Vec::new())
}

/// No table lists a collector's mappings. They are the unclaimed ones to whose pages its structures point.
pub fn collector_tables(
    probe: &Probe<'_>,
    footprint: &Footprint,
    ledger: &Ledger<'_>,
    largest: u64,
) -> Result<Vec<Landmark>> {
    let heap = probe.global_ptr(probe.layout::<CollectedHeap>()?.instance)?;
    let mut next: Vec<_> = PARALLEL_TABLES.iter().filter_map(|name| probe.local_symbol(name).ok()).collect();
    let (mut landmarks, mut seen, mut level) = (Vec::new(), FxHashSet::default(), vec![heap]);
    for bytes in SEARCHED_BYTES {
        for structure in level {
            probe.budget.check()?;
            let pages = (structure.0..structure.plus(bytes).0).step_by(BLOCK as usize).skip(1);
            let length =
                (pages.take_while(|at| footprint.is_in_ram(Addr(*at))).count() as u64 * BLOCK + BLOCK).min(bytes);
            for addr in probe.pointers(structure, length / 8).unwrap_or_default() {
                match ledger.gap_at(addr) {
                    Some(_) if addr.0.is_multiple_of(BLOCK) => {
                        landmarks.push(Landmark { addr, kind: MemoryKind::Gc, below: 0, above: largest })
                    }
                    _ if seen.len() < MOST_STRUCTURES
                        && addr.0 >> 32 != 0
                        && footprint.is_in_ram(addr)
                        && seen.insert(addr) =>
                    {
                        next.push(addr)
                    }
                    _ => {}
                }
            }
        }
        level = std::mem::take(&mut next);
    }
    Ok(landmarks)
}
