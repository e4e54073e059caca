//! A collection waits for native code to leave a JNI critical region.

use super::{Evidence, whereabouts};
use crate::report::{Finding, FindingKind};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some((earlier, dump)) = evidence.both_looks() else { return Vec::new() };
    let lasting: Vec<_> =
        dump.blocking_collection.iter().filter(|it| earlier.blocking_collection.contains(it)).collect();
    let finding = lasting.first().map(|first| {
        let summary = format!(
            "A collection waits for \"{}\" to leave a JNI critical region, and so do all who allocate",
            first.name
        );
        let next = first.id.map_or("threads --native".to_owned(), |id| format!("threads --native --id {id}"));
        Finding::new(FindingKind::GcBlocked, summary, lasting.iter().map(|it| whereabouts(dump, it)).collect(), next)
    });
    finding.into_iter().collect()
}
