//! Something asks for full collections again and again.

use super::Evidence;
use crate::report::{Collection, CollectionKind, Finding, FindingKind};

/// The cause of a collection that Java code or a tool has asked for, where the VM no longer remembers which.
pub const EXPLICIT_REQUEST: &str = "explicit request";
const FEWEST: usize = 4;
/// RMI asks for one each hour, which does no harm.
const LEAST_PERCENT: u64 = 1;

pub(super) fn is_explicit(collection: &Collection) -> bool {
    collection
        .cause
        .as_deref()
        .is_some_and(|cause| ["System.gc()", "Diagnostic Command", EXPLICIT_REQUEST].contains(&cause))
}

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let finding = evidence.gc.as_ref().and_then(|gc| {
        let asked: Vec<_> = gc.recent.iter().filter(|it| it.kind == CollectionKind::Full && is_explicit(it)).collect();
        let (seconds, percent) = gc.paused_since(asked.first()?.time, asked.iter().copied());
        let summary = format!("Requested full collections hold the application still for {percent}% of the time");
        let facts = vec![
            format!("{} in the last {seconds:.1} s, the latest for {}", asked.len(), asked.last()?.cause.as_ref()?),
            "the JDK asks too, when direct buffers run out; -XX:+ExplicitGCInvokesConcurrent shortens the pauses"
                .to_owned(),
        ];
        let finding = Finding::new(FindingKind::ExplicitGc, summary, facts, "uses java.lang.System::gc");
        (asked.len() >= FEWEST && percent >= LEAST_PERCENT).then_some(finding)
    });
    finding.into_iter().collect()
}
