//! The VM waits for a thread that does not stop.

use super::{Evidence, whereabouts};
use crate::report::{Finding, FindingKind, SafepointState, ThreadDump, ThreadName};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.both_looks().and_then(|(earlier, dump)| stuck(earlier, dump)).into_iter().collect()
}

pub fn laggards(dump: &ThreadDump) -> &[ThreadName] {
    let pending = dump.safepoint.as_ref().filter(|safepoint| safepoint.state == SafepointState::Synchronizing);
    pending.map_or(&[], |safepoint| &safepoint.waiting_for)
}

fn stuck(earlier: &ThreadDump, dump: &ThreadDump) -> Option<Finding> {
    let late = laggards(dump).iter().filter(|thread| laggards(earlier).contains(thread));
    let evidence: Vec<_> = late.map(|thread| format!("{} has not reached it", whereabouts(dump, thread))).collect();
    let operation = dump.safepoint.as_ref()?.operation.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
    let summary = format!("The VM cannot reach a safepoint{operation}, and holds every thread that has stopped");
    (!evidence.is_empty()).then(|| Finding::new(FindingKind::StuckSafepoint, summary, evidence, "threads"))
}
