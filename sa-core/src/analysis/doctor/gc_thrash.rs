//! Collections take most of the time.

use super::{Evidence, heap_nearly_full, percent};
use crate::report::{Finding, FindingKind};

pub const THRASHING_PERCENT: u64 = 50;
const LIFETIME_THRASHING_PERCENT: u64 = 33;
const FEWEST_LIFETIME_COLLECTIONS: u64 = 20;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let (gc, is_full) = (&evidence.gc, !heap_nearly_full::check(evidence).is_empty());
    // One long pause can fill the whole watch of a healthy JVM.
    let now = gc.watched.filter(|it| it.paused_percent >= THRASHING_PERCENT && (it.collections >= 3 || is_full));
    let now = now
        .map(|it| (it.paused_percent, format!("{} collections began in {} ms", it.collections, it.length.as_millis())));
    let share = percent(gc.paused_ticks, gc.uptime_ticks).min(100);
    let is_chronic = gc.collections >= FEWEST_LIFETIME_COLLECTIONS && share >= LIFETIME_THRASHING_PERCENT;
    let chronic = is_chronic.then(|| (share, format!("{} collections since the JVM started", gc.collections)));
    let finding = |(share, fact)| {
        let summary = format!("Garbage collection holds the application still for {share}% of the time");
        Finding::new(FindingKind::GcThrash, summary, vec![fact], "heap")
    };
    now.or(chronic).map(finding).into_iter().collect()
}
