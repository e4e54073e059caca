//! Native Memory Tracking's summary (`nmt/mallocTracker.hpp`, `nmt/virtualMemoryTracker.hpp`). No table describes it,
//! so its strides come from the sizes of its symbols.

use std::collections::BTreeMap;

use crate::report::{FlagValue, MemoryCategory, MemoryKind, NativeMemory};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// JDK 25 has 28.
const MAX_CATEGORIES: u64 = 64;

pub fn read(probe: &Probe<'_>) -> Result<NativeMemory> {
    let off = NativeMemory { tracking: "off".to_owned(), categories: Vec::new() };
    if matches!(probe.flag("NativeMemoryTracking")?, Some(FlagValue::Text(level)) if level == "off") {
        return Ok(off);
    }
    let tracking = match probe.u32(probe.local_symbol("_ZN10MemTracker15_tracking_levelE")?)? {
        2 => "summary",
        3 => "detail",
        _ => return Ok(off),
    };
    let names = names(probe)?;
    let malloc = Counts::read(probe, "_ZN19MallocMemorySummary9_snapshotE", names.len(), &[8, 4])?;
    let mapped = Counts::read(probe, "_ZN20VirtualMemorySummary9_snapshotE", names.len(), &[3, 2])?;
    let mut categories: Vec<_> = names.into_iter().zip(malloc.rows().zip(mapped.rows())).filter_map(category).collect();
    // Every arena is made of chunks, which have a category of their own as well.
    let in_arenas = categories.iter().map(|category| category.arena).fold(0, u64::saturating_add);
    for category in &mut categories {
        if category.name == "Arena Chunk" {
            category.malloc = category.malloc.saturating_sub(in_arenas);
        }
        let allocated = category.malloc.saturating_add(category.arena);
        category.reserved = allocated.saturating_add(category.mapped_reserved);
        category.committed = category.mapped_committed.map(|mapped| allocated.saturating_add(mapped));
    }
    categories.retain(|category| category.reserved > 0);
    categories.sort_by_key(|category| std::cmp::Reverse(category.committed));
    Ok(NativeMemory { tracking: tracking.to_owned(), categories })
}

/// What is committed for each kind of memory that has categories of its own. Empty if tracking is off.
pub fn by_kind(probe: &Probe<'_>) -> Result<BTreeMap<MemoryKind, u64>> {
    let mut sums = BTreeMap::<_, u64>::new();
    for category in probe.account.or_warning("figures of", "NMT", read(probe))?.into_iter().flat_map(|it| it.categories)
    {
        let mapped = match category.name.as_str() {
            "Java Heap" => Some(MemoryKind::Heap),
            "GC" => Some(MemoryKind::Gc),
            "Class" | "Metaspace" => Some(MemoryKind::Metaspace),
            "Code" => Some(MemoryKind::Code),
            "Thread Stack" => Some(MemoryKind::Stacks),
            _ => None,
        };
        let allocated = if category.name == "Other" { MemoryKind::Direct } else { MemoryKind::Malloc };
        let mapped = mapped.map(|kind| (kind, category.mapped_committed.unwrap_or(category.mapped_reserved)));
        for (kind, bytes) in mapped.into_iter().chain([(allocated, category.malloc.saturating_add(category.arena))]) {
            sums.entry(kind).and_modify(|sum| *sum = sum.saturating_add(bytes)).or_insert(bytes);
        }
    }
    Ok(sums)
}

/// The totals are left to the caller.
fn category((name, (malloc, mapped)): (String, (&[u64], &[u64]))) -> Option<MemoryCategory> {
    let (malloc_count, malloc, malloc_peak, arena) = match *malloc {
        [count, bytes, _, arena] => (count, bytes, None, arena),
        [count, bytes, _, peak, _, arena, _, _] => (count, bytes, Some(peak), arena),
        _ => return None,
    };
    let [mapped_reserved, committed] = *mapped.first_chunk()?;
    // From JDK 11 on, the VM asks the kernel about stacks only when it reports. JDK 8 counts them as whole.
    let is_stale = name == "Thread Stack" && committed < mapped_reserved;
    Some(MemoryCategory {
        name,
        reserved: 0,
        committed: None,
        malloc,
        malloc_count,
        malloc_peak,
        arena,
        mapped_reserved,
        mapped_committed: (!is_stale).then_some(committed),
    })
}

fn names(probe: &Probe<'_>) -> Result<Vec<String>> {
    let symbol = |name| probe.vm.libjvm.local_symbol(probe.target(), name);
    // From JDK 21 on, each label follows the name of its enumerator.
    let ((table, size), words) = match symbol("_ZN7NMTUtil8_stringsE") {
        Ok(pairs) => (pairs, 2),
        Err(_) => (symbol("_ZN7NMTUtil18_memory_type_namesE")?, 1),
    };
    let pointers = probe.pointers(table, (size / 8).min(words * MAX_CATEGORIES))?;
    let names = pointers.chunks(words as usize).filter_map(<[Addr]>::last).map(|name| probe.c_string(*name));
    let names: Vec<_> = names.collect::<Result<_>>()?;
    match names.first().map(String::as_str) {
        Some("Java Heap") => Ok(names),
        _ => Err(Error::corrupt("the names of native memory's categories", table)),
    }
}

/// A row of words for each category, then perhaps a few more words.
struct Counts {
    words: Vec<u64>,
    stride: usize,
}

impl Counts {
    fn read(probe: &Probe<'_>, symbol: &str, rows: usize, known_strides: &[usize]) -> Result<Self> {
        let (start, size) = probe.vm.libjvm.local_symbol(probe.target(), symbol)?;
        let stride = size as usize / 8 / rows;
        if !known_strides.contains(&stride) {
            return Err(Error::Missing("the layout of Native Memory Tracking's summary"));
        }
        Ok(Self { words: probe.pointers(start, (stride * rows) as u64)?.iter().map(|word| word.0).collect(), stride })
    }

    fn rows(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks(self.stride)
    }
}
