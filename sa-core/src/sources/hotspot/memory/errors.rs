//! The `OutOfMemoryError`s that the VM has thrown (`utilities/exceptions.cpp`). It counts the commonest kinds for good, and
//! remembers the last exceptions of any class with their times.

use std::collections::BTreeMap;

use crate::Result;
use crate::analysis::doctor::Thrown;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::compiler::events::Follower;

const HEAP: &str = "Java heap space";
/// Despite its name it counts every kind that has no counter of its own, and up to JDK 17 those too.
const COUNTER_OF_THE_REST: &str = "_ZN10Exceptions37_out_of_memory_error_java_heap_errorsE";
const FORGOTTEN: &str = "Java heap space, or a kind that the VM counts with it";
const COUNTERS: [(&str, &str); 2] = [
    ("Metaspace", "_ZN10Exceptions37_out_of_memory_error_metaspace_errorsE"),
    ("Compressed class space", "_ZN10Exceptions43_out_of_memory_error_class_metaspace_errorsE"),
];

pub fn read(probe: &Probe<'_>) -> Result<Vec<Thrown>> {
    let mut kinds = BTreeMap::<String, (u64, Option<f64>)>::new();
    for event in Follower::new(probe, |name, _| name == "Internal exceptions")?.look(probe, true)? {
        if let Some(what) = what_ran_out(&event.text) {
            let (count, time) = kinds.entry(what.to_owned()).or_default();
            (*count, *time) = (*count + 1, Some(event.time));
        }
    }
    let count = |symbol| probe.local_symbol(symbol).and_then(|addr| probe.i32(addr)).ok().filter(|it| *it > 0);
    let counted: Vec<_> = COUNTERS.iter().filter_map(|(what, symbol)| Some((*what, count(symbol)?))).collect();
    // With another kind in the log, the counter may hold nothing but that kind, and says nothing about the heap.
    let has_other_kinds = kinds.keys().any(|kind| kind != HEAP && counted.iter().all(|(what, _)| what != kind));
    let rest = count(COUNTER_OF_THE_REST).filter(|_| !has_other_kinds);
    let rest = rest.map(|count| (if kinds.contains_key(HEAP) { HEAP } else { FORGOTTEN }, count));
    for (what, count) in counted.into_iter().chain(rest) {
        kinds.entry(what.to_owned()).or_default().0 = count as u64;
    }
    Ok(kinds.into_iter().map(|(what, (count, time))| Thrown { what, count, time }).collect())
}

/// An error that the VM has made in advance is logged with no message, but with the source file that throws it.
fn what_ran_out(event: &str) -> Option<&str> {
    let (head, place) = event.strip_prefix("Exception <a 'java/lang/OutOfMemoryError'")?.split_once("> (")?;
    let by_place = [
        ("metaspace.cpp", "Metaspace"),
        ("memAllocator", HEAP),
        ("collectedHeap", HEAP),
        ("ArrayKlass", "Requested array size exceeds VM limit"),
    ];
    let message = head.split_once(": ").map(|(_, message)| message);
    message.or_else(|| by_place.iter().find(|(file, _)| place.contains(file)).map(|(_, what)| *what))
}
