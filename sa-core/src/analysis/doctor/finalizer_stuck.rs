//! Objects wait for the finalizer thread, which does not keep up.

use super::{Evidence, whereabouts};
use crate::report::{Finding, FindingKind};

pub const FEWEST: u64 = 1000;
const LONGEST_SECONDS: f64 = 60.0;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(((earlier, later), dump)) = evidence.both_backlogs().zip(evidence.threads.as_ref()) else {
        return Vec::new();
    };
    let (done, seconds) =
        (earlier.finalizers.saturating_sub(later.finalizers), (later.read_at - earlier.read_at).as_secs_f64());
    let is_behind = earlier.finalizers.min(later.finalizers) >= FEWEST
        && later.finalizers as f64 * seconds >= done as f64 * LONGEST_SECONDS;
    let finalizer =
        dump.threads.iter().find(|thread| thread.name == "Finalizer").filter(|thread| is_behind && !thread.idle);
    let finding = finalizer.map(|thread| {
        let summary =
            format!("{} objects wait to be finalized, and keep their memory until they are", later.finalizers);
        Finding::new(
            FindingKind::FinalizerStuck,
            summary,
            vec![whereabouts(dump, &thread.reference())],
            "threads Finalizer",
        )
    });
    finding.into_iter().collect()
}
