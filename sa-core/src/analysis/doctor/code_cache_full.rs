//! There is no room for compiled code.

use super::{Evidence, megabytes, percent};
use crate::report::{CodeHeap, Finding, FindingKind, Jit, MemorySegments};

const FULL_PERCENT: u64 = 95;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let hotspot = evidence.jit.as_ref().and_then(|jit| of_hotspot(&evidence.code_heaps, jit));
    hotspot.or_else(|| of_openj9(&evidence.segments)).into_iter().collect()
}

fn of_hotspot(heaps: &[CodeHeap], jit: &Jit) -> Option<Finding> {
    let sum = |of: fn(&CodeHeap) -> u64| heaps.iter().map(of).fold(0, u64::saturating_add);
    let (used, reserved, failures) = (sum(|it| it.used), sum(|it| it.reserved), sum(|it| it.times_full.unwrap_or(0)));
    let consequence = jit.restriction.clone().filter(|why| !jit.enabled && why.contains("code cache"));
    if consequence.is_none() && failures == 0 && percent(used, reserved) < FULL_PERCENT {
        return None;
    }
    let usage =
        heaps.iter().map(|heap| format!("{} uses {} of {}", heap.name, megabytes(heap.used), megabytes(heap.reserved)));
    let evidence =
        usage.chain((failures > 0).then(|| format!("it has run out of space {failures} times"))).chain(consequence);
    let summary = format!("The code cache, of {}, has filled up", megabytes(reserved));
    Some(Finding::new(FindingKind::CodeCacheFull, summary, evidence.collect(), "codecache"))
}

fn of_openj9(segments: &[MemorySegments]) -> Option<Finding> {
    let cache = segments.iter().find(|segments| segments.name == "JIT Code Cache")?;
    let (used, limit) = cache.used.zip(cache.limit)?;
    let percent = Some(percent(used, limit)).filter(|percent| *percent >= FULL_PERCENT)?;
    let evidence = vec![format!("{used} of at most {limit} bytes are in use; -Xcodecachetotal sets the limit")];
    Some(Finding::new(FindingKind::CodeCacheFull, format!("The JIT code cache is {percent}% full"), evidence, "heap"))
}
