//! Most of the process's memory is `malloc`'s, or nobody's that is known.

use super::{Evidence, megabytes};
use crate::analysis::library::buffers::{DEFLATER_BYTES, INFLATER_BYTES};
use crate::report::{Finding, FindingKind, MemoryKind, ResidentMemory};

/// The compilers alone can leave this much behind.
const LEAST_BYTES: u64 = 192 << 20;
/// This much is high beside any heap.
const HIGH_BYTES: u64 = 1 << 30;
const PARTS: [(MemoryKind, &str); 3] = [
    (MemoryKind::Malloc, "are in use by malloc's callers"),
    (
        MemoryKind::MallocFree,
        "were freed, and malloc has kept them; MALLOC_ARENA_MAX=2 or -XX:TrimNativeHeapInterval helps",
    ),
    (MemoryKind::Unknown, "were mapped by something that rsa does not know"),
];

fn resident(memory: &ResidentMemory, kind: MemoryKind) -> u64 {
    memory.part(kind).map_or(0, |part| part.resident)
}

fn native(memory: &ResidentMemory) -> u64 {
    PARTS.iter().map(|(kind, _)| resident(memory, *kind)).fold(0, u64::saturating_add)
}

pub fn is_native_memory_high(evidence: &Evidence) -> bool {
    let beside_the_heap =
        evidence.heap.as_ref().and_then(|heap| heap.max).map_or(HIGH_BYTES, |max| (max / 2).min(HIGH_BYTES));
    evidence.memory.as_ref().is_some_and(|it| native(it) >= LEAST_BYTES.max(it.resident / 2).max(beside_the_heap))
}

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(memory) = evidence.memory.as_ref().filter(|_| is_native_memory_high(evidence)) else { return Vec::new() };
    let (native, [deflaters, inflaters]) = (native(memory), evidence.open_streams);
    let streams = [(deflaters, DEFLATER_BYTES, "Deflaters"), (inflaters, INFLATER_BYTES, "Inflaters")];
    let streams =
        streams.map(|(count, each, name)| (count * each, format!("are for {count} {name} that were not ended")));
    let next = if streams.iter().any(|(bytes, _)| *bytes >= native / 10) { "memory --owners" } else { "memory" };
    let parts = PARTS.map(|(kind, fact)| (resident(memory, kind), fact.to_owned())).into_iter().chain(streams);
    let facts =
        parts.filter(|(bytes, _)| *bytes >= native / 10).map(|(bytes, fact)| format!("{} {fact}", megabytes(bytes)));
    let summary =
        format!("{} of the {} that are resident are native memory", megabytes(native), megabytes(memory.resident));
    vec![Finding::new(FindingKind::NativeMemoryHigh, summary, facts.collect(), next)]
}
