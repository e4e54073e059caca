//! Explains a JVM's resident memory, by joining the kernel's pages to the VM's ranges and malloc's. Nothing is stopped.

pub mod errors;
mod ledger;
mod places;
pub mod tracking;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use self::ledger::Ledger;
pub use self::places::in_metaspace;
use super::Probe;
use super::capture::plan::heap_ranges;
use super::collectors::spaces;
use super::collectors::survey::Collector;
use crate::analysis::library::buffers;
use crate::process::malloc::{self, Arena};
use crate::process::{Amount, Footprint, Region};
use crate::report::{MallocArena, MappedFile, MemoryKind, MemoryPart, ResidentMemory};
use crate::{Addr, Result};

use MemoryKind::*;

const KINDS: [MemoryKind; 11] = [Heap, Gc, Metaspace, Code, Stacks, Direct, Malloc, MallocFree, Files, Other, Unknown];

pub fn read(probe: &Probe<'_>) -> Result<ResidentMemory> {
    let (target, footprint) = (probe.target(), &probe.target().footprint(probe.budget)?);
    let (mut ledger, other_allocator) = (Ledger::new(footprint), malloc::other_allocator(footprint));
    let heap = heap_ranges(probe, &target.mappings()?)?;
    heap.iter().for_each(|range| ledger.claim(Heap, range.clone()));
    let files = whole_regions(probe, footprint, &heap, &mut ledger)?;
    let mut landmarks = Vec::new();
    for (name, find) in [
        ("code", places::code as fn(_, &mut Ledger<'_>) -> _),
        ("stacks", places::stacks),
        ("metaspace", places::metaspace),
    ] {
        landmarks.extend(probe.account.or_warning("part", name, find(probe, &mut ledger))?.unwrap_or_default());
    }
    let (mut arenas, mut large_blocks) = (Vec::new(), Vec::new());
    if other_allocator.is_none() {
        arenas = claim_arenas(probe, footprint, &mut ledger)?;
        // Pages of metaspace do sometimes start like a block.
        let mut foreign: Vec<_> = landmarks.iter().map(|landmark| landmark.addr).collect();
        foreign.sort_unstable();
        for gap in ledger.gaps() {
            large_blocks.extend(malloc::large_blocks(probe.memory(), footprint, &gap, &foreign, probe.budget)?);
        }
        large_blocks.iter().for_each(|block| ledger.claim(Malloc, block.clone()));
    }
    // Another allocator's mappings cannot be told from the tables before them. No table is larger than two bits a word.
    let reserved = heap.iter().map(|range| range.end.since(range.start)).fold(0, u64::saturating_add);
    let largest_table = if other_allocator.is_some() { (reserved / 32).next_multiple_of(1 << 16) } else { u64::MAX };
    let tables = places::collector_tables(probe, footprint, &ledger, largest_table);
    landmarks.extend(probe.account.or_warning("part", "gc", tables)?.unwrap_or_default());
    // A stack's landmark is near its end, so a table just below it would take the rest.
    let (stacks, others) = landmarks.into_iter().partition(|landmark| landmark.kind == Stacks);
    ledger.claim_around(stacks);
    ledger.claim_around(others);
    claim_variables(footprint, &mut ledger);
    ledger.claim(if other_allocator.is_some() { Malloc } else { Unknown }, Addr::NULL..Addr(u64::MAX));

    let direct = probe.account.or_warning("part", "direct", probe.between_collections(|| buffers::direct(probe)))?;
    if let Some((counted, pooled)) = &direct {
        // The JDK clears each buffer, which makes it resident.
        let cleared = Amount { committed: counted.capacity, resident: counted.capacity, swapped: 0 };
        ledger.transfer(Malloc, Direct, pooled.iter().map(|chunk| footprint.amount(chunk)).fold(cleared, Amount::plus));
    }
    let (tracked, limits) = (tracking::by_kind(probe)?, target.limits());
    let parts = KINDS.map(|kind| {
        let Amount { committed, resident, swapped } = ledger.parts.get(&kind).copied().unwrap_or_default();
        MemoryPart { kind, resident, committed, swapped, tracked: tracked.get(&kind).copied() }
    });
    let sum = |of: fn(&MemoryPart) -> u64| parts.iter().map(of).fold(0, u64::saturating_add);
    Ok(ResidentMemory {
        resident: sum(|part| part.resident),
        kernel_resident: footprint.kernel_resident,
        swapped: sum(|part| part.swapped),
        is_estimate: footprint.is_estimate,
        limit: limits.as_ref().and_then(|limits| limits.memory.as_ref()?.limit),
        limits,
        allocator: other_allocator.unwrap_or("glibc"),
        parts: parts.into(),
        arenas,
        large_blocks: large_blocks.len() as u64,
        large_block_bytes: large_blocks.iter().map(|block| block.end.since(block.start)).fold(0, u64::saturating_add),
        direct: direct.map(|(counted, _)| counted),
        files,
        owners: None,
    })
}

/// Books the mappings that are not shared out page by page, and lists the files among them.
fn whole_regions(
    probe: &Probe<'_>,
    footprint: &Footprint,
    heap: &[Range<Addr>],
    ledger: &mut Ledger<'_>,
) -> Result<Vec<MappedFile>> {
    let (mut files, mut views) = (BTreeMap::<&str, Amount>::new(), Amount::default());
    for region in &footprint.regions {
        let (amount, is_heap) = (region.amount(), heap.iter().any(|range| range.contains(&region.range().start)));
        match region.path.as_deref().filter(|_| !region.is_anonymous()) {
            Some(path) if is_heap && path.starts_with("/memfd:") => {
                views = views.plus(Amount { resident: region.proportional, ..amount })
            }
            _ if is_heap && !region.is_anonymous() => ledger.add(Heap, amount),
            Some(path) if path.starts_with('/') => {
                let file = files.entry(path).or_default();
                *file = file.plus(amount);
                ledger.add(Files, amount);
            }
            None if region.path.as_deref() == Some("[stack]") => ledger.claim(Stacks, region.range()),
            // Pages that it shares with a child of its own are resident, and `pagemap` does not say so.
            None if region.is_accessible => {
                let missed = amount.resident.saturating_sub(footprint.amount(&region.range()).resident);
                ledger.add(Unknown, Amount { resident: missed, ..Amount::default() });
            }
            _ => ledger.add(Other, amount),
        }
    }
    if Collector::of(probe)? == Collector::Z {
        // This design maps each page at three addresses.
        views.committed /= 3;
        views.resident = views.resident.min(views.committed);
    }
    ledger.add(Heap, views);
    if footprint.is_estimate && probe.require_heap().is_err() {
        let used = spaces::read(probe)?.used;
        ledger.parts.entry(Heap).or_default().resident = used;
    }
    let file = |(path, amount): (&str, Amount)| MappedFile {
        path: path.to_owned(),
        resident: amount.resident,
        mapped: amount.committed,
    };
    let mut files: Vec<_> = files.into_iter().map(file).collect();
    files.sort_by_key(|file| Reverse(file.resident));
    Ok(files)
}

fn claim_arenas(probe: &Probe<'_>, footprint: &Footprint, ledger: &mut Ledger<'_>) -> Result<Vec<MallocArena>> {
    let mut rows = Vec::new();
    for arena in probe.row("part", "malloc", || Arena::all(probe, footprint))?.unwrap_or_default() {
        let taken =
            arena.heaps.iter().map(|heap| ledger.take(heap.space.clone())).fold(Amount::default(), Amount::plus);
        ledger.add(Malloc, Amount { committed: arena.size(), ..taken });
        let free = probe.account.or_warning(
            "free lists of the arena",
            arena.addr,
            arena.free(probe, footprint, probe.budget),
        )?;
        let free = free.unwrap_or_default().with(taken, u64::min);
        ledger.transfer(Malloc, MallocFree, free);
        rows.push(MallocArena {
            address: arena.addr,
            size: arena.size(),
            free: free.committed,
            free_resident: free.resident,
        });
    }
    rows.sort_by_key(|arena| Reverse(arena.free_resident));
    Ok(rows)
}

/// A library's variables that start as zeros follow its file, in an anonymous mapping.
fn claim_variables(footprint: &Footprint, ledger: &mut Ledger<'_>) {
    const LARGEST: u64 = 2 << 20;
    let is_library = |region: &Region| region.path.as_ref().is_some_and(|path| path.contains(".so"));
    for [library, next] in footprint.regions.array_windows() {
        let Range { start, end } = next.range();
        if is_library(library) && library.range().end == start && end.since(start) <= LARGEST {
            ledger.claim(Other, start..end);
        }
    }
}
