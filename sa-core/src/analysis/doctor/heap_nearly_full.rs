//! The collector cannot free much.

use super::{Evidence, GcActivity, megabytes, percent};
use crate::report::{Finding, FindingKind, Heap};

const FULL_PERCENT: u64 = 85;
/// ZGC and Shenandoah let garbage fill most of a healthy heap.
const CONCURRENT_FULL_PERCENT: u64 = 95;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let found = evidence
        .heap
        .as_ref()
        .and_then(|heap| nearly_full(heap, evidence.gc.as_ref().unwrap_or(&GcActivity::default())));
    // A file of text has no histogram to go on to.
    let next =
        |finding: Finding| if evidence.file.is_some() { Finding { next: "heap".into(), ..finding } } else { finding };
    found.map(next).into_iter().collect()
}

/// Use that is mostly garbage says nothing, so each collector is judged by what it has failed to free.
fn nearly_full(heap: &Heap, activity: &GcActivity) -> Option<Finding> {
    let used_in = |name: &str| {
        heap.spaces.iter().filter(|space| space.name.contains(name)).fold(0u64, |sum, it| sum.saturating_add(it.used))
    };
    let max = heap.max?;
    let (what, used, room, limit) = match (heap.collector.as_str(), activity.old_max) {
        ("Serial" | "Parallel" | "CMS", Some(old_max)) if activity.was_last_collection_full => {
            ("after a full collection, the old generation", used_in("old"), old_max, FULL_PERCENT)
        }
        ("G1", _) => ("outside eden, the heap", heap.used.saturating_sub(used_in("eden")), max, FULL_PERCENT),
        ("Epsilon", _) => ("the heap", heap.used, max, FULL_PERCENT),
        _ => ("the heap", heap.used, max, CONCURRENT_FULL_PERCENT),
    };
    let evidence = vec![format!("{what} holds {} of at most {}", megabytes(used), megabytes(room))];
    // Objects die between collections, and large ones may have met none yet. Epsilon frees nothing.
    let (doubt, next) =
        if heap.collector == "Epsilon" { ("", "histo") } else { (", though some may be garbage", "histo --live") };
    let summary = format!("The heap is nearly full: {} of {} are in use{doubt}", megabytes(heap.used), megabytes(max));
    (percent(used, room) >= limit).then(|| Finding::new(FindingKind::HeapNearlyFull, summary, evidence, next))
}
